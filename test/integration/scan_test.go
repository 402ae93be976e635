package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// newScan returns a scan of a new namespace, not yet created.
func newScan(t *testing.T) (namespace string, scan *kusari.NamespaceScan) {
	namespace = cluster.Namespace(t)
	return namespace, harness.NewScan(namespace)
}

func TestOneDigestUnderTwoTagsIsScannedOnce(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1-a")
	run(t, namespace, "reg.test/app:1-b", "reg.test/app:1-a")
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.ExpectCreated(t, scan, 1)

	digest := standin.Digest("reg.test/app:1")
	location := fmt.Sprintf("pvc://sboms/%[1]s/by-digest/default/%[1]s/%[1]s/%s.cdx.json", namespace, strings.Replace(digest, ":", "-", 1))
	if diff := cmp.Diff([]kusari.ScannedImage{
		{ImageRef: "reg.test/app:1-a", ResolvedSha: digest, Platform: "linux/amd64", SBOMLocation: location},
		{ImageRef: "reg.test/app:1-b", ResolvedSha: digest, Platform: "linux/amd64", SBOMLocation: location},
	}, scan.Status.ScannedImages, cmpopts.IgnoreFields(kusari.ScannedImage{}, "CompletedAt")); diff != "" {
		t.Error(diff)
	}
	next := scan.Status.LastScanCompletedAt.Add(24*time.Hour + schedule.Jitter(string(scan.UID)))
	if !scan.Status.NextScheduledScanAt.Time.Equal(next) {
		t.Errorf("the next scan is at %s, want %s", scan.Status.NextScheduledScanAt, next)
	}
	if record := cluster.AwaitImageScan(t, scan, "reg.test/app:1-b", stocktake.PhaseScanned); record.Spec.WorkloadCount != 2 || !metav1.IsControlledBy(&record, scan) {
		t.Errorf("the record is %+v", record)
	}
}

func TestImagesComeAndGoBetweenRuns(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonNoImagesInScope, Message: namespace})
	first := run(t, namespace, "reg.test/first:1")
	cluster.Await(t, scan, harness.Completed(1, 1))
	completed := scan.Status.LastScanCompletedAt

	release := cluster.Node.Hold(namespace)
	run(t, namespace, "reg.test/second:1")
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanning, Run: 1})
	release()
	cluster.Await(t, scan, harness.Completed(1, 2))
	cluster.Remove(t, first)
	cluster.Await(t, scan, harness.Completed(1, 1))

	if record := cluster.AwaitImageScan(t, scan, "reg.test/first:1", stocktake.PhaseScanned); record.Spec.OutOfScopeSince == nil || !completed.Equal(scan.Status.LastScanCompletedAt) {
		t.Errorf("the record is %+v, and the status %+v", record.Spec, scan.Status)
	}
	cluster.ExpectCreated(t, scan, 2)
}

func TestManyImagesPassThroughTheCapAndTheHistoryLimit(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, images(30)...)
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 30))
	cluster.AwaitJobs(t, scan, 20)
	cluster.ExpectCreated(t, scan, 30)
}

func TestANewOutputSupersedesTheRunAndLetsItsJobFinish(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	release := cluster.Node.Hold(namespace)
	cluster.Add(t, scan)
	running := cluster.AwaitJobs(t, scan, 1)[0]

	cluster.Edit(t, scan, func() { scan.Spec.ScanFormat = kusari.FormatSPDX23 })
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanning, Run: 2})
	if jobs := cluster.JobsOf(t, scan); len(jobs) != 1 || jobs[0].UID != running.UID || harness.Finished(&jobs[0]) {
		t.Errorf("the running Job did not go on alone: %+v", jobs)
	}
	release()
	cluster.Await(t, scan, harness.Completed(2, 1))
	if location := scan.Status.ScannedImages[0].SBOMLocation; !strings.HasSuffix(location, ".spdx.json") || scan.Status.Run.Cause != kusari.CauseConfigChanged {
		t.Errorf("got %s from %+v", location, scan.Status.Run)
	}
	if kept := cluster.AwaitJobs(t, scan, 1)[0]; kept.UID == running.UID {
		t.Error("the superseded Job is the one that was kept")
	}
}

func TestAFailedImageIsRetriedAlone(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/good:1", "reg.test/bad:1")
	var mended atomic.Bool
	cluster.Node.Script(namespace, func(_ context.Context, _ *batchv1.Job, job *task.Task) standin.Outcome {
		if job.Image.Refs[0] == "reg.test/bad:1" && !mended.Load() {
			return standin.Outcome{Failure: report.Permanent(stocktake.ReasonNotFound, "no such tag")}
		}
		return standin.Outcome{}
	})
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed, Scanned: 1, Failed: 1, Message: "reg.test/bad:1: NotFound: no such tag"})
	if status := scan.Status; status.LastScanCompletedAt != nil || status.NextScheduledScanAt == nil || len(status.ScannedImages) != 1 {
		t.Errorf("got %+v", status)
	}
	mended.Store(true)
	cluster.Await(t, scan, harness.Completed(1, 2))
	cluster.ExpectCreated(t, scan, 1+int(cluster.AwaitImageScan(t, scan, "reg.test/bad:1", stocktake.PhaseScanned).Status.Attempts))
}

func TestALostReportCostsOneMoreJob(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	cluster.Node.Script(namespace, func(_ context.Context, _ *batchv1.Job, job *task.Task) standin.Outcome {
		return standin.Outcome{ReportLost: job.Attempt == 1}
	})
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.ExpectCreated(t, scan, 2)
}

func TestAPodThatNeverStartsEndsWithItsCause(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	const cause = `persistentvolumeclaim "sboms" not found`
	cluster.Node.Script(namespace, func(context.Context, *batchv1.Job, *task.Task) standin.Outcome {
		return standin.Outcome{Unschedulable: cause}
	})
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed, Message: cause})
	if status := cluster.ImageScans(t, scan)[0].Status; status.Reason != stocktake.ReasonPodNotStarted {
		t.Errorf("got %+v", status)
	}
}

func TestDeletingAScanRemovesOnlyItsOwnJobs(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	elsewhere, namesake := newScan(t)
	namesake.Name = scan.Name
	run(t, namespace, "reg.test/app:1")
	run(t, elsewhere, "reg.test/app:1")
	cluster.Node.Hold(namespace)
	cluster.Add(t, scan, namesake)
	cluster.AwaitJobs(t, scan, 1)
	cluster.Await(t, namesake, harness.Completed(1, 1))

	cluster.Remove(t, scan)
	cluster.AwaitJobs(t, scan, 0)
	cluster.AwaitJobs(t, namesake, 1)
}

func TestADeletedRecordIsRestoredFromItsJob(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	cluster.Add(t, scan)
	before := cluster.AwaitImageScan(t, scan, "reg.test/app:1", stocktake.PhaseScanned)
	cluster.Remove(t, &before)
	if diff := cmp.Diff(before.Status, cluster.AwaitImageScan(t, scan, "reg.test/app:1", stocktake.PhaseScanned).Status); diff != "" {
		t.Error(diff)
	}
	cluster.ExpectCreated(t, scan, 1)
}

func TestASelectorAloneSearchesEveryNamespace(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	scan.Spec.Target = kusari.Target{LabelSelector: "test=" + namespace}
	chosen := harness.NewPod(cluster.Namespace(t), "reg.test/main:1")
	chosen.Labels, chosen.Spec.InitContainers = map[string]string{"test": namespace}, []corev1.Container{{Name: "init", Image: "reg.test/init:1"}}
	start(t, chosen)
	run(t, namespace, "reg.test/unlabelled:1")
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 2))
	if slices.ContainsFunc(scan.Status.ScannedImages, func(image kusari.ScannedImage) bool { return image.ImageRef == "reg.test/unlabelled:1" }) {
		t.Errorf("got %+v", scan.Status.ScannedImages)
	}
}

func TestAnInvalidSpecIsExplainedOnceAndCanBeMended(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	scan.Spec.Schedule.Interval = "30s"
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonInvalidSpec, Message: `spec.schedule.interval is "30s"`})

	// Another scan's whole run is time enough for a loop to show.
	version := scan.ResourceVersion
	other := harness.NewScan(namespace)
	other.Name = "other"
	cluster.Add(t, other)
	cluster.Await(t, other, harness.Completed(1, 1))
	if testenv.Check(t, cluster.Check(t, scan, harness.State{})); scan.ResourceVersion != version {
		t.Errorf("the invalid scan was written again: %+v", scan.Status)
	}

	cluster.Edit(t, scan, func() { scan.Spec.Schedule.Interval, scan.Spec.Output.PVC = "1h", nil })
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonBuildFailed, Message: "spec.output.pvc is missing"})
	cluster.ExpectCreated(t, scan, 0)
	cluster.Edit(t, scan, func() { scan.Spec.Output = other.Spec.Output })
	cluster.Await(t, scan, harness.Completed(1, 1))
}

func TestAMissingClaimTakesOneSlotAndIsNamed(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, images(maxJobs)...)
	release := cluster.Node.Hold(namespace)
	scan.Spec.Output.PVC.ClaimName = "sbom"
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanning, Message: `spec.output.pvc.claimName is "sbom": the namespace stocktake has no such claim`})
	cluster.AwaitJobs(t, scan, 1)
	cluster.Edit(t, scan, func() { scan.Spec.Output.PVC.ClaimName = "sboms" })
	release()
	cluster.Await(t, scan, harness.Completed(2, maxJobs))
}
