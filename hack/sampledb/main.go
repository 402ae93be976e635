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

// spring4Shell affects none of the demo's workloads.
var spring4Shell = []grypedb.Record{
	grypedb.GitHub{
		ID: "GHSA-36p3-wjmg-h94x", CVEs: []string{"CVE-2022-22965"}, Ecosystem: "java",
		Summary:  "Spring4Shell: data binding can let a request run code on the server.",
		Severity: "Critical", Vector: "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H",
		Affected: []grypedb.Affected{
			{Package: "org.springframework:spring-beans", Range: "< 5.2.20", Fixed: "5.2.20"},
			{Package: "org.springframework:spring-beans", Range: ">= 5.3.0 < 5.3.18", Fixed: "5.3.18"},
		},
	},
	grypedb.KEV{CVE: "CVE-2022-22965"},
}

func main() {
	withLog4Shell := pflag.Bool("log4shell", true, "include Log4Shell; without it, the demo's workloads have no finding")
	pflag.Parse()
	if pflag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: sampledb [--log4shell=false] DIRECTORY")
		os.Exit(2)
	}

	records := append(grypedb.Unrelated(), grypedb.Sample())
	records = append(records, spring4Shell...)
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
