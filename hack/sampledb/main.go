// Command sampledb builds a vulnerability database of a few advisories, for a demo that cannot reach the published
// one. It writes a mirror of Grype's listing into a directory, and prints the path of the database's archive.
package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
)

func main() {
	withLog4Shell := pflag.Bool("log4shell", true, "include Log4Shell; without it, the demo's workloads have no finding")
	pflag.Parse()
	if pflag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: sampledb [--log4shell=false] DIRECTORY")
		os.Exit(2)
	}

	// With the unrelated advisories, the demo's other images count as matched.
	records := append(grypedb.Unrelated(), grypedb.Sample())
	if *withLog4Shell {
		records = append(records, grypedb.Log4Shell()...)
	}
	archive, err := grypedb.Publish(pflag.Arg(0), time.Now(), records...)
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	fmt.Println(archive)
}
