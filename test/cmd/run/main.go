// Command run starts one service's binary with the flags that the chart gives it. If necessary, it first starts an
// API server and NATS, which later invocations in other terminals share. `make run-<service>` builds and runs it.
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("==> ")
	if len(os.Args) < 2 {
		log.Fatal("usage: run SERVICE_BINARY [FLAG...]")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1], os.Args[2:])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, binary string, userFlags []string) (err error) {
	// If both variables are set, as they are in the demo's environment, the service uses that cluster and NATS.
	deps := &dependencies{Kubeconfig: os.Getenv("KUBECONFIG"), NATS: os.Getenv("NATS_URL")}
	defer func() { err = errors.Join(err, deps.stop()) }()
	if deps.Kubeconfig == "" || deps.NATS == "" {
		dir := cmp.Or(os.Getenv("STOCKTAKE_RUN_DIR"), filepath.Join(testenv.Root(), ".local", "run"))
		if err := deps.joinOrStart(ctx, dir); err != nil {
			return err
		}
		log.Printf("reach the cluster and NATS with: export KUBECONFIG=%s NATS_URL=%s", deps.Kubeconfig, deps.NATS)
	}

	volumeDir, err := os.MkdirTemp("", "stocktake-run")
	if err != nil {
		return err
	}
	defer os.RemoveAll(volumeDir)

	service := filepath.Base(binary)
	fromChart, err := chartFlags(ctx, deps.Kubeconfig, service, volumeDir)
	if err != nil {
		return err
	}
	overrides, err := localFlags(deps, service, volumeDir)
	if err != nil {
		return err
	}
	if service == "dispatcher" {
		log.Print("a local dispatcher cannot reach the catalog's Service, so only scans with spec.output get Jobs")
	}
	return runService(ctx, binary, slices.Concat(fromChart, overrides, userFlags))
}

// runService runs the binary until it exits or ctx ends. After ctx has ended, the exit status is ignored.
func runService(ctx context.Context, binary string, args []string) error {
	command := exec.CommandContext(ctx, binary, args...)
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	// A separate process group keeps the terminal's Ctrl-C from reaching the service, which therefore gets only
	// this SIGTERM. A second signal would make it skip its graceful shutdown.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }

	err := command.Run()
	if ctx.Err() == nil {
		return err
	}
	return nil
}
