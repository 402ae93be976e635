package integration

import (
	"bytes"
	"errors"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestWipingNATSMidRunAddsNoJob(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	scan, release := cluster.startHeldRun(t)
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
	cluster.awaitOneJobPerImage(t, scan)
	for name, service := range cluster.Services {
		testenv.Eventually(t, func() error { return service.Probe("/readyz") })
		expectEqual(t, "stocktake_bus_live of the "+name, 1, service.Metric("stocktake_bus_live"))
	}
}

func TestTheAggregatorIgnoresARolledBackStream(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/first:1")
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	testenv.Check(t, cluster.NATS.Backup())

	release := cluster.Node.Hold(namespace)
	cluster.runImages(t, namespace, "reg.test/second:1")
	cluster.AwaitImageScan(t, scan, "reg.test/second:1", stocktake.PhaseScanning)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanning})

	// The restored snapshot is complete and has the current generation and run, but it lacks the second image.
	testenv.Check(t, cluster.Services["watcher"].Stop())
	testenv.Check(t, cluster.NATS.RollBack())
	release()
	second := cluster.AwaitImageScan(t, scan, "reg.test/second:1", stocktake.PhaseScanned)
	if err := cluster.Check(t, scan, harness.State{Reason: kusari.ReasonScanning}); err != nil {
		t.Error(err)
	}
	if second.Spec.OutOfScopeSince != nil {
		t.Errorf("the second image has left the scope: %+v", second.Spec)
	}

	testenv.Check(t, cluster.Services["watcher"].Start())
	cluster.Await(t, scan, harness.Completed(1, 2))
}

func TestAResultThatIsDroppedOrRepeatedCountsOnce(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, distinctImages(2)...)
	release := cluster.Node.Hold(namespace)
	cluster.Add(t, scan)
	jobs := cluster.AwaitJobs(t, scan, 2)
	testenv.Check(t, cluster.Services["aggregator"].Stop())
	release()

	js := cluster.jetStream(t, natsd.Admin)
	stream := testenv.Must(js.Stream(t.Context(), "STOCKTAKE_STATE"))(t)
	dropped := awaitJobResult(t, stream, scan, jobs[0].Name)
	repeated := awaitJobResult(t, stream, scan, jobs[1].Name)

	testenv.Check(t, stream.DeleteMsg(t.Context(), dropped.Sequence))
	testenv.Check(t, cluster.Services["aggregator"].Start())
	cluster.Await(t, scan, harness.Completed(1, 2))

	duplicate := &nats.Msg{Subject: repeated.Subject, Header: repeated.Header, Data: repeated.Data}
	testenv.Must(js.PublishMsg(t.Context(), duplicate))(t)
	cluster.runImages(t, namespace, "reg.test/later:1")
	cluster.Await(t, scan, harness.Completed(1, 3))
	cluster.ExpectCreated(t, scan, 3)

	eventsByType := map[string]int{}
	for _, published := range cluster.publishedEvents(t, scan) {
		eventsByType[published.Type]++
	}
	expectEqual(t, "image.scanned events", 3, eventsByType["image.scanned"])
}

// awaitJobResult waits until the state stream reports that a Job has succeeded, and returns that message.
func awaitJobResult(
	t *testing.T, stream jetstream.Stream, scan *kusari.NamespaceScan, job string,
) (message *jetstream.RawStreamMsg) {
	t.Helper()
	subject := statemsg.Key{Kind: statemsg.KindJob, Scan: string(scan.UID), ID: job}.Subject(messages.DefaultPrefix)
	testenv.Eventually(t, func() (err error) {
		message, err = stream.GetLastMsgForSubject(t.Context(), subject)
		if err == nil && !bytes.Contains(message.Data, []byte("Succeeded")) {
			return errors.New("the Job has no result")
		}
		return err
	})
	return message
}
