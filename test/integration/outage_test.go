package integration

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// heldRunImages is more than maxJobs, so that a held run has both active Jobs and queued images.
const heldRunImages = maxJobs + 2

// startHeldRun creates a scan whose Jobs fill every slot, and stay active until release is called.
func (c testCluster) startHeldRun(t *testing.T) (scan *kusari.NamespaceScan, release func()) {
	t.Helper()
	namespace, scan := c.newScan(t)
	c.runImages(t, namespace, distinctImages(heldRunImages)...)
	release = c.Node.Hold(namespace)
	c.Add(t, scan)
	c.AwaitJobs(t, scan, maxJobs)
	return scan, release
}

// awaitOneJobPerImage waits for the run of startHeldRun to complete, and checks that no image was scanned twice.
func (c testCluster) awaitOneJobPerImage(t *testing.T, scan *kusari.NamespaceScan) {
	t.Helper()
	c.Await(t, scan, harness.Completed(1, heldRunImages))
	c.ExpectCreated(t, scan, heldRunImages)
}

func TestKillingAServiceMidRunAddsNoJob(t *testing.T) {
	t.Parallel()
	for _, name := range rig.Names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := exclusiveCluster(t)
			scan, release := cluster.startHeldRun(t)
			cluster.Services[name].Kill()
			release()
			testenv.Check(t, cluster.Services[name].Start())
			cluster.awaitOneJobPerImage(t, scan)
		})
	}
}

func TestAStandbyTakesOverAfterACleanShutdown(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	scan, release := cluster.startHeldRun(t)
	for name, leader := range cluster.Services {
		standby := leader.Standby()
		testenv.Check(t, standby.Start())
		cluster.Services[name] = standby
		testenv.Eventually(t, func() error { return standby.Probe("/readyz") })

		// Metric returns zero if the scrape fails, which must not count as "not the leader".
		testenv.Must(standby.Metrics())(t)
		if standby.Metric("leader_election_master_status", "name", "stocktake-"+name) != 0 {
			t.Errorf("the %s has two leaders", name)
		}
		testenv.Check(t, leader.Stop())
	}
	release()
	cluster.awaitOneJobPerImage(t, scan)
}

func TestANewScanNamesTheServiceThatItWaitsFor(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	testenv.Check(t, errors.Join(cluster.Services["watcher"].Stop(), cluster.Services["scheduler"].Stop()))
	cluster.Add(t, scan)
	for _, name := range []string{"watcher", "scheduler"} {
		cluster.AwaitMessage(t, scan, kusari.ReasonNotYetReconciled, name)
		testenv.Check(t, cluster.Services[name].Start())
	}
	cluster.Await(t, scan, harness.Completed(1, 1))
}

func TestAScanDeletedWhileEverythingIsDownLosesItsJobs(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	scan, _ := cluster.startHeldRun(t)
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

func TestJobsContinueWhileTheOtherServicesAreDown(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	scan, release := cluster.startHeldRun(t)
	for _, name := range []string{"watcher", "scheduler", "aggregator"} {
		cluster.Services[name].Kill()
	}
	release()
	cluster.AwaitJobs(t, scan, heldRunImages)

	// The aggregator, in turn, needs no other service to write the results.
	testenv.Check(t, cluster.Services["dispatcher"].Stop())
	testenv.Check(t, cluster.Services["aggregator"].Start())
	cluster.AwaitImageScan(t, scan, "reg.test/app0:1", stocktake.PhaseScanned)

	for _, service := range cluster.Services {
		testenv.Check(t, service.RestartIfExited())
	}
	cluster.awaitOneJobPerImage(t, scan)
}

func TestRolloutsWhileTheWatcherIsDownLeaveOnlyWhatRuns(t *testing.T) {
	t.Parallel()
	const rollouts, killAt, restartAt = 100, 40, 70
	cluster := exclusiveCluster(t)
	cluster.restartWith(t, "aggregator", "--record-expiry=4s")
	watcher := cluster.restartWith(t, "watcher", "--linger=1s")
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/steady:1")
	cluster.Add(t, scan)
	steadyBefore := cluster.AwaitImageScan(t, scan, "reg.test/steady:1", stocktake.PhaseScanned)

	pod := cluster.runImages(t, namespace, "reg.test/app:0")
	for i := 1; i <= rollouts; i++ {
		switch i {
		case killAt:
			watcher.Kill()
		case restartAt:
			testenv.Check(t, watcher.Start())
		}
		oldPod := pod
		pod = cluster.runImages(t, namespace, fmt.Sprint("reg.test/app:", i))
		cluster.Remove(t, oldPod)
	}
	cluster.AwaitImageScan(t, scan, fmt.Sprint("reg.test/app:", rollouts), stocktake.PhaseScanned)

	// A failed list of pods must not be taken for an empty one.
	restore := cluster.revoke(t, "watcher", "pods")
	testenv.Check(t, watcher.Stop())
	testenv.Check(t, watcher.Start())
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonRBACInsufficient})
	restore()

	cluster.Await(t, scan, harness.Completed(1, 2))
	cluster.AwaitImageScanCount(t, scan, 2)
	steadyAfter := cluster.AwaitImageScan(t, scan, "reg.test/steady:1", stocktake.PhaseScanned)
	if steadyAfter.ResourceVersion != steadyBefore.ResourceVersion {
		t.Errorf("the ImageScan of the unchanged image was written: %+v", steadyAfter)
	}
}
