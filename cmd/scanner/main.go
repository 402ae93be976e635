// Command scanner writes the SBOM of an image or a directory. It takes mikebom's command line.
package main

import (
	"os"
	"runtime/debug"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/cli"
)

func main() {
	if os.Getenv("GOGC") == "" { // the heap is small and the process short-lived; in a Job, GOMEMLIMIT bounds it
		debug.SetGCPercent(200)
	}
	cli.Command().Main()
}
