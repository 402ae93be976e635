// Package rig runs the services' real binaries against a real API server, etcd and NATS. Each service gets the
// flags, the RBAC permissions and the NATS user that the chart gives it. Only the node is simulated, by package
// standin.
package rig

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// Names lists the four core services, in the order in which a scan passes through them.
var Names = []string{"watcher", "scheduler", "dispatcher", "aggregator"}

// Binaries is the directory in which hack/rig.sh has built the services. It is empty under a plain `go test`.
var Binaries = os.Getenv("STOCKTAKE_TEST_SERVICES")

// Rig is a test cluster for one release of the chart.
type Rig struct {
	*harness.Cluster
	ControlPlane *ControlPlane
	NATS         natsd.Group
	Node         *standin.Node
	// Services holds the running replicas by Deployment name, without the "stocktake-" prefix. A second replica
	// has the suffix "/2".
	Services map[string]*Service
	// Proxy, if it is set before Install, carries the services' connections to the API server.
	Proxy *FaultProxy
	// UploadAddress takes the place of the catalog's upload Service. The dispatcher finds the catalog down unless
	// one listens there.
	UploadAddress string
	// Env holds the environment variables of every service.
	Env []string
	// Dir holds the logs, the kubeconfigs and the NATS data.
	Dir string

	namespace string
	cancel    context.CancelFunc
}

// New starts the control plane and the stand-in node. The caller must Stop the rig, even after an error.
func New() (*Rig, error) {
	ctx, cancel := context.WithCancel(context.Background())
	r := &Rig{
		Services: map[string]*Service{},
		// A shorter lease would be unsafe on a busy machine. A leader exits if it stalls for two thirds of its
		// lease, and the rig does not restart it.
		Env:    []string{"STOCKTAKE_LEASE_DURATION=10s"},
		cancel: cancel,
	}

	var err error
	r.Dir, err = os.MkdirTemp("", "stocktake-rig")
	if err != nil {
		return r, err
	}
	r.UploadAddress, err = testenv.FreeAddress()
	if err != nil {
		return r, err
	}
	r.ControlPlane, err = StartControlPlane(r.Dir)
	if err != nil {
		return r, err
	}
	r.Cluster, err = harness.Connect(ctx, r.ControlPlane.Config)
	if err != nil {
		return r, err
	}
	r.Node, err = standin.Start(ctx, r.Cluster)
	return r, err
}

// Install installs the chart, passing flags to helm, and then calls Start.
func (r *Rig) Install(namespace string, flags ...string) error {
	if err := r.ControlPlane.Install(namespace, flags...); err != nil {
		return err
	}
	return r.Start(namespace)
}

// Start runs NATS and the core services of a chart that is already applied. It also creates a bound PVC "sboms".
func (r *Rig) Start(namespace string) error {
	r.namespace = namespace
	pvc := harness.NewPVC(namespace, "sboms", corev1.ReadWriteOnce)
	if err := r.Create(context.Background(), pvc); err != nil {
		return err
	}
	pvc.Status.Phase = corev1.ClaimBound
	if err := r.Status().Update(context.Background(), pvc); err != nil {
		return err
	}

	if err := r.startNATS(); err != nil {
		return err
	}
	return r.rollOut()
}

// Upgrade runs helm upgrade with flags, and replaces the services whose arguments change as a result.
func (r *Rig) Upgrade(flags ...string) error {
	if err := r.ControlPlane.Install(r.namespace, append(flags, "--reuse-values")...); err != nil {
		return err
	}
	return r.rollOut()
}

// rollOut does the work of the Deployment controller for the core services. New replicas start before old ones stop.
func (r *Rig) rollOut() error {
	desired, err := r.desiredReplicas()
	if err != nil {
		return err
	}

	outdated := maps.Clone(r.Services)
	for _, name := range slices.Sorted(maps.Keys(desired)) {
		if current := r.Services[name]; current != nil && slices.Equal(current.args, desired[name].args) {
			delete(outdated, name)
			continue
		}
		r.Services[name] = desired[name]
		if err := desired[name].Start(); err != nil {
			return err
		}
	}

	for name, service := range outdated {
		_ = service.Stop() // A removed shard has lost access to its Lease, so it exits with an error.
		if desired[name] == nil {
			delete(r.Services, name)
		}
	}
	return nil
}

// desiredReplicas returns the replicas that the core services' Deployments ask for, keyed like Services.
func (r *Rig) desiredReplicas() (map[string]*Service, error) {
	var deployments appsv1.DeploymentList
	chartLabels := client.MatchingLabels{"app.kubernetes.io/name": "stocktake"}
	if err := r.List(context.Background(), &deployments, client.InNamespace(r.namespace), chartLabels); err != nil {
		return nil, err
	}

	desired := map[string]*Service{}
	for _, deployment := range deployments.Items {
		if !slices.Contains(Names, deployment.Labels[ComponentLabel]) {
			continue // A test that needs the catalog, the matcher or an add-on starts it separately.
		}
		for index := range *deployment.Spec.Replicas {
			service, err := r.newService(&deployment)
			if err != nil {
				return nil, err
			}
			desired[replicaName(deployment.Name, index)] = service
		}
	}
	return desired, nil
}

func replicaName(deployment string, index int32) string {
	name := strings.TrimPrefix(deployment, "stocktake-")
	if index == 0 {
		return name
	}
	return fmt.Sprintf("%s/%d", name, index+1)
}

// getFromRelease reads an object in the release namespace.
func (r *Rig) getFromRelease(name string, object client.Object) error {
	return r.Get(context.Background(), client.ObjectKey{Namespace: r.namespace, Name: name}, object)
}

// Stop shuts everything down, and reports any service that exited with an error or failed CheckLog. In that case,
// or if keepLogs is set, it keeps Dir and returns an error that names it.
func (r *Rig) Stop(keepLogs bool) error {
	var errs []error
	for _, service := range r.Services {
		errs = append(errs, service.Stop(), service.CheckLog())
	}
	r.cancel()
	r.NATS.Stop()
	if r.ControlPlane != nil {
		errs = append(errs, r.ControlPlane.Stop())
	}

	if err := errors.Join(errs...); err != nil || keepLogs {
		return errors.Join(err, fmt.Errorf("the logs are in %s", r.Dir))
	}
	return os.RemoveAll(r.Dir)
}
