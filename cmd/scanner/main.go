// Command scanner writes the SBOM of an image or a directory. It accepts the same command line as the mikebom scanner.
package main

import (
	"os"
	"runtime/debug"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/cli"
)

func main() {
	// The heap is small and the process is short-lived, so collect garbage less often.
	// In a Job, GOMEMLIMIT caps the heap.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
	preferHugePages()
	cli.Command().Main()
}
