package integration

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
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

func TestJobsGoOnWhileTheOtherStagesAreDown(t *testing.T) {
	scan, release := midRun(t)
	others := []string{"watcher", "scheduler", "aggregator"}
	for _, name := range others {
		cluster.Services[name].Kill()
	}
	release()
	cluster.AwaitJobs(t, scan, maxJobs+2)
	testenv.Check(t, cluster.Services["dispatcher"].Stop())
	testenv.Check(t, cluster.Services["aggregator"].Start())
	cluster.AwaitImageScan(t, scan, "reg.test/app0:1", stocktake.PhaseScanned)
	for _, service := range cluster.Services {
		testenv.Check(t, service.RestartIfExited())
	}
	expectCleanEnd(t, scan)
}

func TestARolledBackStreamIsNotBelieved(t *testing.T) {
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/first:1")
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	testenv.Check(t, cluster.NATS.Backup())
	release := cluster.Node.Hold(namespace)
	run(t, namespace, "reg.test/second:1")
	cluster.AwaitImageScan(t, scan, "reg.test/second:1", stocktake.PhaseScanning)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanning})

	// The old stream is complete, and of this generation and run.
	testenv.Check(t, errors.Join(cluster.Services["watcher"].Stop(), cluster.NATS.RollBack()))
	release()
	record := cluster.AwaitImageScan(t, scan, "reg.test/second:1", stocktake.PhaseScanned)
	if err := cluster.Check(t, scan, harness.State{Reason: kusari.ReasonScanning}); err != nil || record.Spec.OutOfScopeSince != nil {
		t.Errorf("%v, with %+v", err, record.Spec)
	}
	testenv.Check(t, cluster.Services["watcher"].Start())
	cluster.Await(t, scan, harness.Completed(1, 2))
}

func TestRolloutsWhileTheWatcherIsDownLeaveOnlyWhatRuns(t *testing.T) {
	restart(t, "aggregator", "--record-expiry=4s")
	watcher := restart(t, "watcher", "--linger=1s")
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/steady:1")
	cluster.Add(t, scan)
	steady := cluster.AwaitImageScan(t, scan, "reg.test/steady:1", stocktake.PhaseScanned)
	pod := run(t, namespace, "reg.test/app:0")
	for i := 1; i <= 100; i++ {
		switch i {
		case 40:
			watcher.Kill()
		case 70:
			testenv.Check(t, watcher.Start())
		}
		old := pod
		pod = run(t, namespace, fmt.Sprint("reg.test/app:", i))
		cluster.Remove(t, old)
	}
	cluster.AwaitImageScan(t, scan, "reg.test/app:100", stocktake.PhaseScanned)

	// A listing that fails is not an empty one.
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "stocktake-watcher"}}
	_, restore := withhold(t, role, &role.Rules, "pods")
	defer restore()
	testenv.Check(t, errors.Join(watcher.Stop(), watcher.Start()))
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonRBACInsufficient})
	restore()

	cluster.Await(t, scan, harness.Completed(1, 2))
	testenv.Eventually(t, func() error {
		if records := cluster.ImageScans(t, scan); len(records) != 2 {
			return fmt.Errorf("%d ImageScans are left", len(records))
		}
		return nil
	})
	if kept := cluster.AwaitImageScan(t, scan, "reg.test/steady:1", stocktake.PhaseScanned); kept.ResourceVersion != steady.ResourceVersion {
		t.Errorf("the steady image's record was written: %+v", kept)
	}
}

func TestAResultThatIsDroppedOrRepeatedCountsOnce(t *testing.T) {
	namespace, scan := newScan(t)
	run(t, namespace, images(2)...)
	release := cluster.Node.Hold(namespace)
	cluster.Add(t, scan)
	jobs := cluster.AwaitJobs(t, scan, 2)
	testenv.Check(t, cluster.Services["aggregator"].Stop())
	release()
	js := connect(t, natsd.Admin)
	state := testenv.Must(js.Stream(t.Context(), "STOCKTAKE_STATE"))(t)
	results := make([]*jetstream.RawStreamMsg, len(jobs))
	for i, job := range jobs {
		testenv.Eventually(t, func() (err error) {
			subject := statemsg.Key{Kind: statemsg.KindJob, Scan: string(scan.UID), ID: job.Name}.Subject(messages.DefaultPrefix)
			if results[i], err = state.GetLastMsgForSubject(t.Context(), subject); err == nil && !bytes.Contains(results[i].Data, []byte("Succeeded")) {
				err = errors.New("the Job has no result")
			}
			return err
		})
	}
	testenv.Check(t, state.DeleteMsg(t.Context(), results[0].Sequence))
	testenv.Check(t, cluster.Services["aggregator"].Start())
	cluster.Await(t, scan, harness.Completed(1, 2))
	testenv.Must(js.PublishMsg(t.Context(), &nats.Msg{Subject: results[1].Subject, Header: results[1].Header, Data: results[1].Data}))(t)
	run(t, namespace, "reg.test/later:1")
	cluster.Await(t, scan, harness.Completed(1, 3))
	if cluster.ExpectCreated(t, scan, 3); strings.Count(strings.Join(history(t, scan), " "), "image.scanned") != 3 {
		t.Errorf("the events are %v", history(t, scan))
	}
}
