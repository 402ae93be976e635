package integration

import (
	"errors"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// midRun returns a scan of more images than the cap admits at once, whose Jobs wait for release.
func midRun(t *testing.T) (scan *kusari.NamespaceScan, release func()) {
	namespace, scan := newScan(t)
	run(t, namespace, images(maxJobs+2)...)
	release = cluster.Node.Hold(namespace)
	cluster.Add(t, scan)
	cluster.AwaitJobs(t, scan, maxJobs)
	return scan, release
}

func expectCleanEnd(t *testing.T, scan *kusari.NamespaceScan) {
	t.Helper()
	cluster.Await(t, scan, harness.Completed(1, maxJobs+2))
	cluster.ExpectCreated(t, scan, maxJobs+2)
}

func TestKillingAServiceMidRunAddsNoJob(t *testing.T) {
	for _, name := range rig.Names {
		t.Run(name, func(t *testing.T) {
			scan, release := midRun(t)
			cluster.Services[name].Kill()
			release()
			testenv.Check(t, cluster.Services[name].Start())
			expectCleanEnd(t, scan)
		})
	}
}

func TestWipingNATSMidRunAddsNoJob(t *testing.T) {
	scan, release := midRun(t)
	cluster.NATS.Stop()
	release()
	for _, service := range cluster.Services {
		testenv.Eventually(t, func() error {
			if service.Probe("/readyz") == nil {
				return errors.New("a service is ready without NATS")
			}
			return service.Probe("/healthz")
		})
	}
	testenv.Check(t, cluster.NATS.Wipe())
	expectCleanEnd(t, scan)
	for name, service := range cluster.Services {
		testenv.Eventually(t, func() error { return service.Probe("/readyz") })
		if !strings.Contains(testenv.Must(service.Metrics())(t), "\nstocktake_bus_live 1\n") {
			t.Errorf("the %s's metrics do not show the bus", name)
		}
	}
}

func TestAStandbyTakesOverAfterACleanShutdown(t *testing.T) {
	scan, release := midRun(t)
	for name, leader := range cluster.Services {
		standby := leader.Standby()
		testenv.Check(t, standby.Start())
		cluster.Services[name] = standby
		testenv.Eventually(t, func() error { return standby.Probe("/readyz") })
		if metrics := testenv.Must(standby.Metrics())(t); strings.Contains(metrics, `leader_election_master_status{name="stocktake-`+name+`"} 1`) {
			t.Errorf("the %s has two leaders", name)
		}
		testenv.Check(t, leader.Stop())
	}
	release()
	expectCleanEnd(t, scan)
}

func TestANewScanSaysWhichStageItWaitsFor(t *testing.T) {
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	testenv.Check(t, errors.Join(cluster.Services["watcher"].Stop(), cluster.Services["scheduler"].Stop()))
	cluster.Add(t, scan)
	for _, name := range []string{"watcher", "scheduler"} {
		cluster.Await(t, scan, harness.State{Reason: kusari.ReasonNotYetReconciled, Message: name})
		testenv.Check(t, cluster.Services[name].Start())
	}
	cluster.Await(t, scan, harness.Completed(1, 1))
}

func TestAScanDeletedWhileEverythingIsDownLosesItsJobs(t *testing.T) {
	scan, _ := midRun(t)
	for _, service := range cluster.Services {
		testenv.Check(t, service.Stop())
	}
	cluster.Remove(t, scan)
	testenv.Check(t, cluster.NATS.Wipe())
	for _, service := range cluster.Services {
		testenv.Check(t, service.Start())
	}
	cluster.AwaitJobs(t, scan, 0)
}
