package integration

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

func TestEachFailureHasItsOwnReasonEventAndMetric(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	reasons := map[string]stocktake.Reason{
		"reg.test/private:1": stocktake.ReasonUnauthorized,
		"reg.test/absent:1":  stocktake.ReasonNotFound,
	}
	cluster.runImages(t, namespace, "reg.test/app:1", "reg.test/private:1", "reg.test/absent:1")
	cluster.Node.Script(namespace, func(_ context.Context, _ *batchv1.Job, jobTask *task.Task) standin.Outcome {
		if reason, fails := reasons[jobTask.Image.Refs[0]]; fails {
			return standin.Outcome{Failure: report.Permanent(reason, "refused")}
		}
		return standin.Outcome{}
	})
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed, Scanned: 1, Failed: 2, Message: "1 of 3"})

	for ref, reason := range reasons {
		cluster.AwaitEvent(t, scan, string(reason), ref)
		imageScan := cluster.AwaitImageScan(t, scan, ref, stocktake.PhaseFailed)
		expectEqual(t, "the reason of "+ref, reason, imageScan.Status.Reason)
		if cluster.Services["aggregator"].Metric("stocktake_images_failed_total", "reason", string(reason)) == 0 {
			t.Errorf("the aggregator has counted no failure with the reason %s", reason)
		}
	}
}

func TestAFailedImageIsRetriedAlone(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/good:1", "reg.test/bad:1")
	var fixed atomic.Bool
	notFound := report.Permanent(stocktake.ReasonNotFound, "no such tag")
	cluster.Node.Script(namespace, failWhen(notFound, func(jobTask *task.Task) bool {
		return jobTask.Image.Refs[0] == "reg.test/bad:1" && !fixed.Load()
	}))
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{
		Reason:  kusari.ReasonScanFailed,
		Scanned: 1,
		Failed:  1,
		Message: "reg.test/bad:1: NotFound: no such tag",
	})
	status := scan.Status
	if status.LastScanCompletedAt != nil || status.NextScheduledScanAt == nil || len(status.ScannedImages) != 1 {
		t.Errorf("want one scanned image, a next run and no completed run; got %+v", status)
	}

	fixed.Store(true)
	cluster.Await(t, scan, harness.Completed(1, 2))
	retried := cluster.AwaitImageScan(t, scan, "reg.test/bad:1", stocktake.PhaseScanned)
	cluster.ExpectCreated(t, scan, 1+int(retried.Status.Attempts))
}

func TestALostReportCostsOneMoreJob(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	cluster.Node.Script(namespace, func(_ context.Context, _ *batchv1.Job, jobTask *task.Task) standin.Outcome {
		return standin.Outcome{ReportLost: isFirstAttempt(jobTask)}
	})
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.ExpectCreated(t, scan, 2)
}

func TestARateLimitPausesItsRegistryForEveryScanAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "slow.test/a:1", "slow.test/b:1", "reg.test/c:1")
	limited := &report.Failure{
		Reason:     stocktake.ReasonRateLimited,
		Message:    "429",
		Registry:   "slow.test",
		RetryAfter: 3600,
	}
	cluster.Node.Script(namespace, failWhen(limited, func(jobTask *task.Task) bool {
		return strings.HasPrefix(jobTask.Image.Refs[0], "slow.test/")
	}))
	scan.Spec.Job = &kusari.JobSettings{MaxConcurrent: new(int64(1))}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Scanned: 1, Failed: 1})
	cluster.AwaitEvent(t, scan, string(stocktake.ReasonRateLimited), "pause")
	cluster.restartWith(t, "dispatcher")

	otherNamespace, other := cluster.newScan(t)
	cluster.runImages(t, otherNamespace, "slow.test/d:1", "reg.test/e:1")
	cluster.Add(t, other)
	cluster.Await(t, other, harness.State{Scanned: 1})
	cluster.AwaitMessage(t, other, kusari.ReasonScanning, "slow.test", "pause")
	cluster.ExpectCreated(t, scan, 2)
	cluster.ExpectCreated(t, other, 1)
	for _, imageScan := range cluster.ImageScans(t, scan) {
		if status := imageScan.Status; status.Reason != "" && status.Attempts+status.Failures != 0 {
			t.Errorf("the rate limit counted as an attempt: %+v", status)
		}
	}
}

func TestAnImageIsScannedWhenItsRegistrysPauseEnds(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "brief.test/a:1")
	limited := &report.Failure{Reason: stocktake.ReasonRateLimited, Message: "429", Registry: "brief.test", RetryAfter: 2}
	cluster.Node.Script(namespace, failWhen(limited, isFirstAttempt))
	cluster.Add(t, scan)

	status := cluster.AwaitImageScan(t, scan, "brief.test/a:1", stocktake.PhaseScanned).Status
	expectEqual(t, "attempts", 1, status.Attempts)
	expectEqual(t, "deferrals", 1, status.Deferrals)
}

func TestMemoryDoublesUpToItsLimitAndIsRemembered(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/large:1")
	var (
		mu     sync.Mutex
		limits []string
	)
	cluster.Node.Script(namespace, func(_ context.Context, job *batchv1.Job, _ *task.Task) standin.Outcome {
		mu.Lock()
		defer mu.Unlock()
		limit := job.Spec.Template.Spec.InitContainers[0].Resources.Limits.Memory()
		limits = append(limits, limit.String())
		return standin.Outcome{OOMKilled: limit.Value() < 5<<30}
	})
	cluster.Add(t, scan)
	cluster.AwaitMessage(t, scan, kusari.ReasonScanFailed, "OOMKilled", "mikebom-scan", "at 4Gi", "job.maxMemory")
	cluster.AwaitEvent(t, scan, "MemoryRaised", "with 2Gi")

	cluster.Edit(t, scan, func() { scan.Spec.Job = &kusari.JobSettings{MaxMemory: "6Gi"} })
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.Rescan(t, scan)
	cluster.Await(t, scan, harness.Completed(2, 1))

	mu.Lock()
	defer mu.Unlock()
	expectEqual(t, "the memory limits", []string{"1Gi", "2Gi", "4Gi", "6Gi"}, slices.Compact(limits))
}

func TestAPodThatNeverStartsFailsWithItsCause(t *testing.T) {
	t.Parallel()
	const cause = `persistentvolumeclaim "sboms" not found`
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	cluster.Node.Script(namespace, standin.Always(standin.Outcome{Unschedulable: cause}))
	cluster.Add(t, scan)
	cluster.AwaitMessage(t, scan, kusari.ReasonScanFailed, cause)
	expectEqual(t, "the reason", stocktake.ReasonPodNotStarted, cluster.ImageScans(t, scan)[0].Status.Reason)
}

func TestAShortTimeoutKeepsTheCauseOfAPodThatNeverStarted(t *testing.T) {
	t.Parallel()
	const cause = "no node fits"
	cluster := exclusiveCluster(t)
	cluster.restartWith(t, "dispatcher", "--job-start-timeout=1h")
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	cluster.Node.Script(namespace, standin.Always(standin.Outcome{Unschedulable: cause}))
	scan.Spec.Job = &kusari.JobSettings{Timeout: "5s"}
	cluster.Add(t, scan)
	cluster.AwaitMessage(t, scan, kusari.ReasonScanFailed, cause)
}

func TestAJobWhosePodIsRejectedFailsWithTheCauseFromItsEvents(t *testing.T) {
	t.Parallel()
	const cause = "exceeded quota: pods"
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	cluster.Node.Script(namespace, standin.Always(standin.Outcome{Refused: cause}))
	cluster.Add(t, scan)
	cluster.AwaitMessage(t, scan, kusari.ReasonScanFailed, cause)
	cluster.AwaitEvent(t, scan, string(stocktake.ReasonPodNotStarted), cause)
}
