package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

const (
	joinPollInterval = 200 * time.Millisecond
	joinTimeout      = 10 * time.Minute
)

// dependencies are the API server and NATS that a service needs. Processes share the exported fields as JSON.
type dependencies struct {
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// NATS is the NATS server's URL.
	NATS string

	// cleanups stop what this process started. They run in reverse order.
	cleanups []func() error
}

// joinOrStart starts the dependencies, unless another process already has. The process that starts them holds
// a lock on a state file in dir, and writes their addresses to that file when they are ready.
func (d *dependencies) joinOrStart(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	stateFile, err := os.OpenFile(filepath.Join(dir, "dependencies.json"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	d.onStop(stateFile.Close)

	if err := syscall.Flock(int(stateFile.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return d.join(ctx, stateFile.Name())
	}

	// The file may hold the addresses of a process that was killed.
	clearState := func() error { return stateFile.Truncate(0) }
	if err := errors.Join(clearState(), d.start(ctx, dir)); err != nil {
		return err
	}
	d.onStop(clearState)
	return json.NewEncoder(stateFile).Encode(d)
}

// join waits until another process has written the addresses to the state file, and reads them into d.
func (d *dependencies) join(ctx context.Context, statePath string) error {
	log.Print("joining the API server and NATS of another `make run`; they stop when that process exits")
	return wait.PollUntilContextTimeout(ctx, joinPollInterval, joinTimeout, true, func(context.Context) (bool, error) {
		data, err := os.ReadFile(statePath)
		complete := json.Unmarshal(data, d) == nil
		return complete, err
	})
}

func (d *dependencies) start(ctx context.Context, dir string) error {
	natsURL, stopNATS, err := startNATS(ctx, dir)
	if err != nil {
		return err
	}
	d.NATS = natsURL
	d.onStop(stopNATS)

	log.Print("starting an API server, which has no node")
	controlPlane, err := rig.StartControlPlane(dir)
	if err != nil {
		return err
	}
	d.Kubeconfig = controlPlane.Kubeconfig
	d.onStop(controlPlane.Stop)

	return controlPlane.Install(harness.ReleaseNamespace, "--set", "nats.enabled=false,nats.url="+natsURL)
}

func (d *dependencies) onStop(cleanup func() error) {
	d.cleanups = append(d.cleanups, cleanup)
}

func (d *dependencies) stop() error {
	var errs []error
	for _, cleanup := range slices.Backward(d.cleanups) {
		errs = append(errs, cleanup())
	}
	return errors.Join(errs...)
}
