// Package rig runs the services' real binaries against a real API server, etcd and NATS, each with
// the flags and the rights that the chart gives it. Only the node is a stand-in.
package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// Names lists the services in the order of the flow.
var Names = []string{"watcher", "scheduler", "dispatcher", "aggregator"}

// Rig is one cluster, with room for one installation.
type Rig struct {
	*harness.Cluster
	Plane    *Plane
	NATS     *natsd.Server
	Node     *standin.Node
	Services map[string]*Service
	// Dir holds the logs.
	Dir string

	cancel context.CancelFunc
}

// New starts everything but Stocktake. The caller must Stop the rig, even after an error.
func New() (r *Rig, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	r = &Rig{Services: map[string]*Service{}, cancel: cancel}
	if r.Dir, err = os.MkdirTemp("", "stocktake-rig"); err != nil {
		return r, err
	}
	if r.NATS, err = natsd.Start(filepath.Join(r.Dir, "nats"), 0); err != nil {
		return r, err
	}
	if r.Plane, err = StartPlane(r.Dir); err != nil {
		return r, err
	}
	if r.Cluster, err = harness.Connect(ctx, r.Plane.Config); err != nil {
		return r, err
	}
	r.Node, err = standin.Start(ctx, r.Cluster)
	return r, err
}

// Install installs the chart with more flags for helm, and starts the services in the directory
// binaries. It adds the claim "sboms".
func (r *Rig) Install(binaries, namespace string, flags ...string) error {
	if err := r.Plane.Install(namespace, r.NATS.URL(), flags...); err != nil {
		return err
	}
	claim := harness.NewClaim(namespace, "sboms", corev1.ReadWriteOnce)
	if err := r.Create(context.Background(), claim); err != nil {
		return err
	}
	claim.Status.Phase = corev1.ClaimBound
	if err := r.Status().Update(context.Background(), claim); err != nil {
		return err
	}
	for _, name := range Names {
		service, err := r.newService(filepath.Join(binaries, name), namespace)
		if err != nil {
			return err
		}
		r.Services[name] = service
		if err := service.Start(); err != nil {
			return err
		}
	}
	return nil
}

// Stop ends everything, and reports any service that misbehaved. With keep, or after such a
// report, the logs stay in Dir.
func (r *Rig) Stop(keep bool) error {
	var errs []error
	for _, service := range r.Services {
		errs = append(errs, service.Stop(), service.CheckLog())
	}
	r.cancel()
	if r.NATS != nil {
		r.NATS.Stop()
	}
	if r.Plane != nil {
		errs = append(errs, r.Plane.Stop())
	}
	if err := errors.Join(errs...); err != nil || keep {
		return errors.Join(err, fmt.Errorf("the logs are in %s", r.Dir))
	}
	return os.RemoveAll(r.Dir)
}
