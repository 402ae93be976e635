package integration

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	"github.com/stocktake-k8s/stocktake/internal/testenv/schema"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// event holds the fields of a public event that these tests compare. It uses plain strings, because subscribers
// depend on the literal values.
type event struct {
	Type string
	Run  int64

	// These are set for the events of a run.
	Cause, Result string
	Images        *messages.Counts
	Superseded    bool

	// These are set for the events of an image.
	Refs           []string
	Reason, Format string
}

func (c testCluster) jetStream(t *testing.T, user string) jetstream.JetStream {
	t.Helper()
	conn := testenv.Must(c.ConnectNATS(user))(t)
	t.Cleanup(conn.Close)
	return testenv.Must(jetstream.New(conn))(t)
}

// publishedEvents returns a scan's public events so far. It checks the schema and the origin of each.
func (c testCluster) publishedEvents(t *testing.T, scan *kusari.NamespaceScan) (events []event) {
	t.Helper()
	subject := fmt.Sprintf("stocktake.events.*.*.%s.%s", scan.Namespace, strings.ReplaceAll(scan.Name, ".", "_"))
	js := c.jetStream(t, natsauth.SubscriberUser)
	config := jetstream.ConsumerConfig{FilterSubject: subject}
	consumer := testenv.Must(js.CreateConsumer(t.Context(), "STOCKTAKE_EVENTS", config))(t)
	wantScan := messages.ScanRef{Namespace: scan.Namespace, Name: scan.Name, UID: string(scan.UID)}

	for range consumer.CachedInfo().NumPending {
		payload := testenv.Must(consumer.Next())(t).Data()
		var decoded harness.Event
		testenv.Check(t, json.Unmarshal(payload, &decoded))
		data := decoded.Data

		schema.Expect(t, filepath.Join(testenv.Root(), "docs", "schemas", string(decoded.Type)+".json"), payload)
		expectEqual(t, "the event's scan", wantScan, data.Scan)
		expectEqual(t, "the event's cluster", "default", data.Cluster)
		events = append(events, event{
			Type:       string(decoded.Type),
			Run:        data.Run,
			Cause:      data.Cause,
			Result:     data.Result,
			Images:     data.Images,
			Superseded: data.Superseded,
			Refs:       data.Refs,
			Reason:     data.Reason,
			Format:     data.Format,
		})
	}
	return events
}

var (
	appRefs    = []string{"reg.test/app:1"}
	oneScanned = &messages.Counts{Total: 1, Scanned: 1}
	oneFailed  = &messages.Counts{Total: 1, Failed: 1}
	onePending = &messages.Counts{Total: 1, Pending: 1}
)

func TestEventsFollowAScansLifecycle(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	scan.Name = "with.dots"
	pod := cluster.runImages(t, namespace, appRefs...)
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))

	// A new format supersedes run 2 while its Job is active.
	release := cluster.Node.Hold(namespace)
	cluster.Rescan(t, scan)
	cluster.AwaitImageScan(t, scan, appRefs[0], stocktake.PhaseScanning)
	cluster.Edit(t, scan, func() { scan.Spec.ScanFormat = kusari.FormatSPDX3 })
	cluster.Await(t, scan, harness.State{Run: 3})
	release()
	cluster.Await(t, scan, harness.Completed(3, 1))

	for range 2 {
		cluster.Remove(t, pod)
		cluster.Await(t, scan, harness.State{Reason: kusari.ReasonNoImagesInScope})
		pod = cluster.runImages(t, namespace, appRefs...)
		cluster.Await(t, scan, harness.Completed(3, 1))
	}

	expectEqual(t, "events", []event{
		{Type: "scan.started", Run: 1, Cause: "Created"},
		{Type: "image.entered", Run: 1, Refs: appRefs},
		{Type: "image.scanned", Run: 1, Refs: appRefs, Format: "cyclonedx-json"},
		{Type: "scan.completed", Run: 1, Cause: "Created", Result: "Succeeded", Images: oneScanned},
		{Type: "scan.started", Run: 2, Cause: "Requested"},
		{Type: "scan.completed", Run: 2, Cause: "Requested", Result: "Failed", Images: onePending, Superseded: true},
		{Type: "scan.started", Run: 3, Cause: "ConfigChanged"},
		{Type: "image.scanned", Run: 2, Refs: appRefs, Format: "cyclonedx-json"},
		{Type: "image.scanned", Run: 3, Refs: appRefs, Format: "spdx-3-json"},
		{Type: "scan.completed", Run: 3, Cause: "ConfigChanged", Result: "Succeeded", Images: oneScanned},
		{Type: "image.left", Run: 3, Refs: appRefs, Format: "spdx-3-json"},
		{Type: "image.entered", Run: 3, Refs: appRefs, Format: "spdx-3-json"},
		{Type: "image.left", Run: 3, Refs: appRefs, Format: "spdx-3-json"},
		{Type: "image.entered", Run: 3, Refs: appRefs, Format: "spdx-3-json"},
	}, cluster.publishedEvents(t, scan))
}

func TestARunCompletesOnceEvenIfARetrySucceedsLater(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, appRefs...)
	cluster.Node.Script(namespace, failWhen(report.Permanent(stocktake.ReasonNotFound, "no such tag"), isFirstAttempt))
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))

	expectEqual(t, "events", []event{
		{Type: "scan.started", Run: 1, Cause: "Created"},
		{Type: "image.entered", Run: 1, Refs: appRefs},
		{Type: "image.failed", Run: 1, Refs: appRefs, Reason: "NotFound"},
		{Type: "scan.completed", Run: 1, Cause: "Created", Result: "Failed", Images: oneFailed},
		{Type: "image.scanned", Run: 1, Refs: appRefs, Format: "cyclonedx-json"},
	}, cluster.publishedEvents(t, scan))
}

func TestStatusIsNotWrittenUntilItsEventIsPublished(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, appRefs...)
	release := cluster.Node.Hold(namespace)
	cluster.Add(t, scan)
	cluster.AwaitImageScan(t, scan, appRefs[0], stocktake.PhaseScanning)

	testenv.Check(t, cluster.jetStream(t, natsd.Admin).DeleteStream(t.Context(), "STOCKTAKE_EVENTS"))
	release()
	cluster.Await(t, scan, harness.Completed(1, 1))

	expectEqual(t, "events", []event{
		{Type: "image.scanned", Run: 1, Refs: appRefs, Format: "cyclonedx-json"},
		{Type: "scan.completed", Run: 1, Cause: "Created", Result: "Succeeded", Images: oneScanned},
	}, cluster.publishedEvents(t, scan))
}
