package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

func TestOneDigestUnderTwoTagsIsScannedOnce(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1-a")
	cluster.runImages(t, namespace, "reg.test/app:1-b", "reg.test/app:1-a")
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.ExpectCreated(t, scan, 1)

	digest := standin.Digest("reg.test/app:1")
	file := strings.Replace(digest, ":", "-", 1) + ".cdx.json"
	location := fmt.Sprintf("pvc://sboms/%[1]s/by-digest/default/%[1]s/%[1]s/%[2]s", namespace, file)
	expectEqual(t, "scanned images", []kusari.ScannedImage{
		{ImageRef: "reg.test/app:1-a", ResolvedSha: digest, Platform: "linux/amd64", SBOMLocation: location},
		{ImageRef: "reg.test/app:1-b", ResolvedSha: digest, Platform: "linux/amd64", SBOMLocation: location},
	}, scan.Status.ScannedImages, cmpopts.IgnoreFields(kusari.ScannedImage{}, "CompletedAt"))

	wantNext := scan.Status.LastScanCompletedAt.Add(24*time.Hour + schedule.Jitter(string(scan.UID)))
	expectEqual(t, "nextScheduledScanAt", wantNext, scan.Status.NextScheduledScanAt.Time)

	imageScan := cluster.AwaitImageScan(t, scan, "reg.test/app:1-b", stocktake.PhaseScanned)
	expectEqual(t, "workloadCount", 2, imageScan.Spec.WorkloadCount)
	if !metav1.IsControlledBy(&imageScan, scan) {
		t.Errorf("the scan does not control its ImageScan, whose owners are %+v", imageScan.OwnerReferences)
	}
}

func TestImagesComeAndGoBetweenRuns(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.Add(t, scan)
	cluster.AwaitMessage(t, scan, kusari.ReasonNoImagesInScope, namespace)
	firstPod := cluster.runImages(t, namespace, "reg.test/first:1")
	cluster.Await(t, scan, harness.Completed(1, 1))
	completedAt := scan.Status.LastScanCompletedAt

	release := cluster.Node.Hold(namespace)
	cluster.runImages(t, namespace, "reg.test/second:1")
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanning, Run: 1})
	release()
	cluster.Await(t, scan, harness.Completed(1, 2))

	cluster.Remove(t, firstPod)
	cluster.Await(t, scan, harness.Completed(1, 1))
	first := cluster.AwaitImageScan(t, scan, "reg.test/first:1", stocktake.PhaseScanned)
	if first.Spec.OutOfScopeSince == nil {
		t.Errorf("the image of the deleted pod is still in scope: %+v", first.Spec)
	}
	expectEqual(t, "lastScanCompletedAt", completedAt, scan.Status.LastScanCompletedAt)
	cluster.ExpectCreated(t, scan, 2)
}

func TestANewFormatSupersedesTheRunAndLetsItsJobFinish(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	release := cluster.Node.Hold(namespace)
	cluster.Add(t, scan)
	oldJob := cluster.AwaitJobs(t, scan, 1)[0]

	cluster.Edit(t, scan, func() { scan.Spec.ScanFormat = kusari.FormatSPDX23 })
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanning, Run: 2})
	if jobs := cluster.JobsOf(t, scan); len(jobs) != 1 || jobs[0].UID != oldJob.UID || harness.Finished(&jobs[0]) {
		t.Errorf("want only the old Job, still active; got %+v", jobs)
	}

	release()
	cluster.Await(t, scan, harness.Completed(2, 1))
	expectEqual(t, "the run's cause", kusari.CauseConfigChanged, scan.Status.Run.Cause)
	if location := scan.Status.ScannedImages[0].SBOMLocation; !strings.HasSuffix(location, ".spdx.json") {
		t.Errorf("the SBOM at %s does not have the new format", location)
	}
	if kept := cluster.AwaitJobs(t, scan, 1)[0]; kept.UID == oldJob.UID {
		t.Error("the superseded Job was kept, and the new one was deleted")
	}
}

func TestDeletingAScanRemovesOnlyItsOwnJobs(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	otherNamespace, sameName := cluster.newScan(t)
	sameName.Name = scan.Name
	cluster.runImages(t, namespace, "reg.test/app:1")
	cluster.runImages(t, otherNamespace, "reg.test/app:1")
	cluster.Node.Hold(namespace)
	cluster.Add(t, scan, sameName)
	cluster.AwaitJobs(t, scan, 1)
	cluster.Await(t, sameName, harness.Completed(1, 1))

	cluster.Remove(t, scan)
	cluster.AwaitJobs(t, scan, 0)
	cluster.AwaitJobs(t, sameName, 1)
}

func TestADeletedImageScanIsRestoredFromItsJob(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	cluster.Add(t, scan)
	original := cluster.AwaitImageScan(t, scan, "reg.test/app:1", stocktake.PhaseScanned)

	cluster.Remove(t, &original)
	restored := cluster.AwaitImageScan(t, scan, "reg.test/app:1", stocktake.PhaseScanned)
	expectEqual(t, "the restored status", original.Status, restored.Status)
	cluster.ExpectCreated(t, scan, 1)
}

func TestAnInvalidSpecIsReportedOnceAndCanBeFixed(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	scan.Spec.Schedule.Interval = "30s"
	cluster.Add(t, scan)
	cluster.AwaitMessage(t, scan, kusari.ReasonInvalidSpec, "spec.schedule.interval", `"30s"`)

	// A whole run of another scan leaves enough time for a loop of status writes to show.
	resourceVersion := scan.ResourceVersion
	other := harness.NewScan(namespace)
	other.Name = "other"
	cluster.Add(t, other)
	cluster.Await(t, other, harness.Completed(1, 1))
	testenv.Check(t, cluster.Check(t, scan, harness.State{}))
	if scan.ResourceVersion != resourceVersion {
		t.Errorf("the invalid scan was written again: %+v", scan.Status)
	}

	cluster.Edit(t, scan, func() {
		scan.Spec.Schedule.Interval = "1h"
		scan.Spec.Output.PVC = nil
	})
	cluster.AwaitMessage(t, scan, kusari.ReasonBuildFailed, "spec.output.pvc")
	cluster.ExpectCreated(t, scan, 0)

	cluster.Edit(t, scan, func() { scan.Spec.Output = other.Spec.Output })
	cluster.Await(t, scan, harness.Completed(1, 1))
}
