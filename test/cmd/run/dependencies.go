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

// dependencies are an API server and a NATS.
type dependencies struct {
	Kubeconfig, NATS string
	// stops end what this process started.
	stops []func() error
}

// joinOrStart starts them, unless another run holds the lock in dir and so has done that.
func (d *dependencies) joinOrStart(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	shared, err := os.OpenFile(filepath.Join(dir, "dependencies.json"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	d.stops = append(d.stops, shared.Close)
	if syscall.Flock(int(shared.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		log.Print("joining the run that is already up; its cluster and NATS end with it")
		return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 10*time.Minute, true, func(context.Context) (bool, error) {
			data, err := os.ReadFile(shared.Name())
			return json.Unmarshal(data, d) == nil, err
		})
	}
	if err := errors.Join(shared.Truncate(0), d.start(ctx, dir)); err != nil {
		return err
	}
	d.stops = append(d.stops, func() error { return shared.Truncate(0) })
	return json.NewEncoder(shared).Encode(d)
}

func (d *dependencies) start(ctx context.Context, dir string) error {
	url, stop, err := startNATS(ctx, dir)
	if err != nil {
		return err
	}
	d.NATS, d.stops = url, append(d.stops, stop)
	log.Print("starting an API server, which has no node")
	plane, err := rig.StartControlPlane(dir)
	if err != nil {
		return err
	}
	d.Kubeconfig, d.stops = plane.Kubeconfig, append(d.stops, plane.Stop)
	return plane.Install(harness.ReleaseNamespace, "--set", "nats.enabled=false,nats.url="+url)
}

func (d *dependencies) stop() error {
	var errs []error
	for _, stop := range slices.Backward(d.stops) {
		errs = append(errs, stop())
	}
	return errors.Join(errs...)
}
