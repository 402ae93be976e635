// Package rig runs the services' real binaries against a real API server, etcd and NATS, each with
// the flags, the rights and the NATS user that the chart gives it. Only the node is a stand-in.
package rig

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// Names lists the services in the order of the flow.
var Names = []string{"watcher", "scheduler", "dispatcher", "aggregator"}

// Binaries is the directory that hack/rig.sh has built them in, or empty outside it.
var Binaries = os.Getenv("STOCKTAKE_TEST_SERVICES")

// Rig is one cluster, with room for one installation.
type Rig struct {
	*harness.Cluster
	ControlPlane *ControlPlane
	NATS         natsd.Group
	Node         *standin.Node
	// Services are by Deployment, as in "aggregator-1", with "/2" after a second replica's name.
	Services map[string]*Service
	// Proxy, if it is set before Install, stands between the services and the API server.
	Proxy *FaultProxy
	// Env is every service's.
	Env []string
	// Dir holds the logs.
	Dir string

	namespace string
	cancel    context.CancelFunc
}

// New starts everything but Stocktake. The caller must Stop the rig, even after an error.
func New() (r *Rig, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	// A leader that stalls for two thirds of its lease exits, and nothing here would start it again.
	r = &Rig{Services: map[string]*Service{}, Env: []string{"STOCKTAKE_LEASE_DURATION=10s"}, cancel: cancel}
	if r.Dir, err = os.MkdirTemp("", "stocktake-rig"); err != nil {
		return r, err
	}
	if r.ControlPlane, err = StartControlPlane(r.Dir); err != nil {
		return r, err
	}
	if r.Cluster, err = harness.Connect(ctx, r.ControlPlane.Config); err != nil {
		return r, err
	}
	r.Node, err = standin.Start(ctx, r.Cluster)
	return r, err
}

// Install installs the chart with more flags for helm, and starts it. It adds the claim "sboms".
func (r *Rig) Install(namespace string, flags ...string) error {
	if err := r.ControlPlane.Install(namespace, flags...); err != nil {
		return err
	}
	return r.Start(namespace)
}

// Start is Install for a chart that has been applied some other way.
func (r *Rig) Start(namespace string) error {
	r.namespace = namespace
	claim := harness.NewPVC(namespace, "sboms", corev1.ReadWriteOnce)
	if err := r.Create(context.Background(), claim); err != nil {
		return err
	}
	claim.Status.Phase = corev1.ClaimBound
	if err := r.Status().Update(context.Background(), claim); err != nil {
		return err
	}
	if err := r.startNATS(); err != nil {
		return err
	}
	return r.roll()
}

func (r *Rig) startNATS() (err error) {
	if err = r.InitNATS(); err == nil {
		r.NATS, err = natsd.StartGroup(filepath.Join(r.Dir, "nats"), filepath.Join(r.Dir, "nats.conf"))
	}
	return err
}

// Upgrade changes the chart's values, and replaces the services whose flags that changes.
func (r *Rig) Upgrade(flags ...string) error {
	if err := r.ControlPlane.Install(r.namespace, append(flags, "--reuse-values")...); err != nil {
		return err
	}
	return r.roll()
}

// roll does the work of the Deployments' controller: a new replica starts before the old one stops.
func (r *Rig) roll() error {
	var list appsv1.DeploymentList
	if err := r.List(context.Background(), &list, client.InNamespace(r.namespace), client.MatchingLabels{"app.kubernetes.io/name": "stocktake"}); err != nil {
		return err
	}
	old := maps.Clone(r.Services)
	for _, deployment := range list.Items {
		if !slices.Contains(Names, deployment.Labels[ComponentLabel]) { // the tests that need another start it
			continue
		}
		for replica := range *deployment.Spec.Replicas {
			name := strings.TrimSuffix(fmt.Sprint(strings.TrimPrefix(deployment.Name, "stocktake-"), "/", replica+1), "/1")
			service, err := r.newService(&deployment)
			if err != nil {
				return err
			}
			if old[name] != nil && slices.Equal(old[name].args, service.args) {
				delete(old, name)
				continue
			}
			r.Services[name] = service
			if err := service.Start(); err != nil {
				return err
			}
		}
	}
	for name, service := range old {
		_ = service.Stop() // one whose Lease the chart has taken away exits with an error
		if r.Services[name] == service {
			delete(r.Services, name)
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
	r.NATS.Stop()
	if r.ControlPlane != nil {
		errs = append(errs, r.ControlPlane.Stop())
	}
	if err := errors.Join(errs...); err != nil || keep {
		return errors.Join(err, fmt.Errorf("the logs are in %s", r.Dir))
	}
	return os.RemoveAll(r.Dir)
}

// For returns a rig that lasts as long as the test, with nothing installed.
func For(t testing.TB) *Rig {
	t.Helper()
	if Binaries == "" {
		testenv.SkipOrFail(t, "this needs the services' binaries; run it with make")
	}
	r, err := New()
	t.Cleanup(func() { testenv.Check(t, r.Stop(t.Failed())) })
	testenv.Check(t, err)
	return r
}

// Main is the TestMain of tests that share a rig. It sets shared, calls install, runs the tests and
// then each check, and exits.
func Main(m *testing.M, shared **Rig, install func() error, checks ...func() error) {
	if Binaries == "" {
		fmt.Println("skipped: these tests need the services' binaries; run make test")
		if os.Getenv("CI") == "true" {
			os.Exit(1)
		}
		return
	}
	var err error
	if *shared, err = New(); err == nil {
		err = install()
	}
	if err == nil && m.Run() != 0 {
		err = errors.New("a test failed")
	}
	for _, check := range checks {
		if err == nil {
			err = check()
		}
	}
	if err = errors.Join(err, (*shared).Stop(err != nil)); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}
