// Package rig runs the services' real binaries against a real API server, etcd and NATS, each with
// the flags and the rights that the chart gives it. Only the node is a stand-in.
package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// Names lists the services in the order of the flow.
var Names = []string{"watcher", "scheduler", "dispatcher", "aggregator"}

// Rig is one installation.
type Rig struct {
	*harness.Cluster
	NATS     *natsd.Server
	Node     *standin.Node
	Services map[string]*Service
	// Dir holds the logs.
	Dir string

	plane  *envtest.Environment
	cancel context.CancelFunc
}

// Start installs the chart with flags for `helm template`, and starts the binaries in the directory.
// The caller must Stop the rig, even after an error.
func Start(binaries string, helmFlags ...string) (r *Rig, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	r = &Rig{Services: map[string]*Service{}, cancel: cancel}
	if r.Dir, err = os.MkdirTemp("", "stocktake-rig"); err != nil {
		return r, err
	}
	if r.NATS, err = natsd.Start(filepath.Join(r.Dir, "nats"), 0); err != nil {
		return r, err
	}
	if err := r.startControlPlane(ctx); err != nil {
		return r, err
	}
	if err := r.install(ctx, helmFlags); err != nil {
		return r, err
	}
	if r.Node, err = standin.Start(ctx, r.Cluster); err != nil {
		return r, err
	}
	for _, name := range Names {
		var deployment appsv1.Deployment
		if err := r.Get(ctx, client.ObjectKey{Namespace: harness.Installation, Name: "stocktake-" + name}, &deployment); err != nil {
			return r, err
		}
		if r.Services[name], err = r.newService(ctx, filepath.Join(binaries, name), &deployment.Spec.Template.Spec); err != nil {
			return r, err
		}
		if err := r.Services[name].Start(); err != nil {
			return r, err
		}
	}
	return r, nil
}

func (r *Rig) startControlPlane(ctx context.Context) error {
	server, err := testenv.Tool("kube-apiserver")
	if err != nil {
		return err
	}
	plane := &envtest.Environment{
		BinaryAssetsDirectory: filepath.Dir(server), UseExistingCluster: new(false),
		CRDDirectoryPaths:        []string{filepath.Join(harness.Chart(), "files", "crds")},
		ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute,
	}
	plane.ControlPlane.GetAPIServer().Configure().
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	config, err := plane.Start()
	if err != nil {
		return fmt.Errorf("starting the control plane: %w", err)
	}
	r.plane = plane
	r.Cluster, err = harness.Connect(ctx, config)
	return err
}

// install applies the chart. With no controller manager, its Deployments are only descriptions.
func (r *Rig) install(ctx context.Context, helmFlags []string) error {
	objects, err := harness.Render(append([]string{"--set", "nats.enabled=false,nats.url=" + r.NATS.URL()}, helmFlags...)...)
	if err != nil {
		return err
	}
	restricted := map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
	if err := r.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: harness.Installation, Labels: restricted}}); err != nil {
		return err
	}
	for _, object := range objects {
		if err := r.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("helm"), client.ForceOwnership); err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

// Stop ends everything, and reports any service that misbehaved. With keep, or after such a
// report, the logs stay in Dir.
func (r *Rig) Stop(keep bool) error {
	var errs []error
	for _, service := range r.Services {
		if service != nil {
			errs = append(errs, service.Stop(), service.CheckLog())
		}
	}
	r.cancel()
	if r.NATS != nil {
		r.NATS.Stop()
	}
	if r.plane != nil {
		errs = append(errs, r.plane.Stop())
	}
	if err := errors.Join(errs...); err != nil || keep {
		return errors.Join(err, fmt.Errorf("the logs are in %s", r.Dir))
	}
	return os.RemoveAll(r.Dir)
}
