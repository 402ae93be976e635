// Command kubectl-sbom is Stocktake's kubectl plugin. It finds the workloads that run a package, downloads and
// compares SBOMs, and shows the state of scans. The commands are in internal/cli.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // validate must know every time zone, even on a machine without tzdata

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubectl supports OIDC kubeconfigs too

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := cli.Execute(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
