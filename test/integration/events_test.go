package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go/jetstream"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	"github.com/stocktake-k8s/stocktake/internal/testenv/schema"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

func connect(t *testing.T, user string) jetstream.JetStream {
	conn := testenv.Must(cluster.ConnectNATS(user))(t)
	t.Cleanup(conn.Close)
	return testenv.Must(jetstream.New(conn))(t)
}

// history reads a scan's events so far, checks each against its schema, and gives a line for each.
func history(t *testing.T, scan *kusari.NamespaceScan) (lines []string) {
	t.Helper()
	subject := fmt.Sprintf("stocktake.events.*.*.%s.%s", scan.Namespace, strings.ReplaceAll(scan.Name, ".", "_"))
	consumer := testenv.Must(connect(t, natsauth.SubscriberUser).CreateConsumer(t.Context(), "STOCKTAKE_EVENTS", jetstream.ConsumerConfig{FilterSubject: subject}))(t)
	for range consumer.CachedInfo().NumPending {
		data := testenv.Must(consumer.Next())(t).Data()
		var (
			run   messages.ScanEvent
			image messages.ImageEvent
		)
		testenv.Check(t, errors.Join(json.Unmarshal(data, &run), json.Unmarshal(data, &image)))
		schema.Expect(t, filepath.Join(testenv.Root(), "docs", "schemas", string(run.Type)+".json"), data)
		if want := (messages.ScanRef{Namespace: scan.Namespace, Name: scan.Name, UID: string(scan.UID)}); run.Data.Scan != want || run.Data.Cluster != "default" {
			t.Errorf("the event is %s", data)
		}
		words := slices.Concat([]string{string(run.Type), fmt.Sprint(run.Data.Run), run.Data.Cause, run.Data.Result}, image.Data.Refs, []string{image.Data.Reason, image.Data.Format})
		if run.Data.Images != nil {
			words = append(words, fmt.Sprint(*run.Data.Images, run.Data.Superseded))
		}
		lines = append(lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return lines
}

func expectHistory(t *testing.T, scan *kusari.NamespaceScan, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, history(t, scan)); diff != "" {
		t.Error(diff)
	}
}

func TestEventsTellAScansLife(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	scan.Name = "with.dots"
	pod := run(t, namespace, "reg.test/app:1")
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))

	release := cluster.Node.Hold(namespace)
	cluster.Rescan(t, scan)
	cluster.AwaitImageScan(t, scan, "reg.test/app:1", stocktake.PhaseScanning)
	cluster.Edit(t, scan, func() { scan.Spec.ScanFormat = kusari.FormatSPDX3 })
	cluster.Await(t, scan, harness.State{Run: 3})
	release()
	cluster.Await(t, scan, harness.Completed(3, 1))
	for range 2 {
		cluster.Remove(t, pod)
		cluster.Await(t, scan, harness.State{Reason: kusari.ReasonNoImagesInScope})
		pod = run(t, namespace, "reg.test/app:1")
		cluster.Await(t, scan, harness.Completed(3, 1))
	}
	expectHistory(t, scan,
		"scan.started 1 Created",
		"image.entered 1 reg.test/app:1",
		"image.scanned 1 reg.test/app:1 cyclonedx-json",
		"scan.completed 1 Created Succeeded {1 1 0 0} false",
		"scan.started 2 Requested",
		"scan.completed 2 Requested Failed {1 0 0 1} true",
		"scan.started 3 ConfigChanged",
		"image.scanned 2 reg.test/app:1 cyclonedx-json",
		"image.scanned 3 reg.test/app:1 spdx-3-json",
		"scan.completed 3 ConfigChanged Succeeded {1 1 0 0} false",
		"image.left 3 reg.test/app:1 spdx-3-json",
		"image.entered 3 reg.test/app:1 spdx-3-json",
		"image.left 3 reg.test/app:1 spdx-3-json",
		"image.entered 3 reg.test/app:1 spdx-3-json",
	)
}

func TestARunCompletesOnceThoughItsFailureIsMended(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	cluster.Node.Script(namespace, func(_ context.Context, _ *batchv1.Job, job *task.Task) standin.Outcome {
		if job.Attempt == 1 {
			return standin.Outcome{Failure: report.Permanent(stocktake.ReasonNotFound, "no such tag")}
		}
		return standin.Outcome{}
	})
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	expectHistory(t, scan,
		"scan.started 1 Created",
		"image.entered 1 reg.test/app:1",
		"image.failed 1 reg.test/app:1 NotFound",
		"scan.completed 1 Created Failed {1 0 1 0} false",
		"image.scanned 1 reg.test/app:1 cyclonedx-json",
	)
}

func TestNothingIsRecordedUntilItsEventIsStored(t *testing.T) {
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	release := cluster.Node.Hold(namespace)
	cluster.Add(t, scan)
	cluster.AwaitImageScan(t, scan, "reg.test/app:1", stocktake.PhaseScanning)
	testenv.Check(t, connect(t, natsd.Admin).DeleteStream(t.Context(), "STOCKTAKE_EVENTS"))
	release()
	cluster.Await(t, scan, harness.Completed(1, 1))
	expectHistory(t, scan, "image.scanned 1 reg.test/app:1 cyclonedx-json", "scan.completed 1 Created Succeeded {1 1 0 0} false")
}
