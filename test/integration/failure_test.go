package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// restart replaces a service with one that has more flags, until the test ends.
func restart(t *testing.T, name string, flags ...string) *rig.Service {
	original, changed := cluster.Services[name], cluster.Services[name].Standby(flags...)
	testenv.Check(t, original.Stop())
	testenv.Check(t, changed.Start())
	t.Cleanup(func() {
		testenv.Check(t, changed.Stop())
		testenv.Check(t, original.Start())
	})
	return changed
}

func TestEachFailureHasItsOwnReasonEventAndMetric(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	reasons := map[string]stocktake.Reason{"reg.test/private:1": stocktake.ReasonUnauthorized, "reg.test/absent:1": stocktake.ReasonNotFound}
	run(t, namespace, "reg.test/app:1", "reg.test/private:1", "reg.test/absent:1")
	cluster.Node.Script(namespace, func(_ context.Context, _ *batchv1.Job, job *task.Task) standin.Outcome {
		if reason, fails := reasons[job.Image.Refs[0]]; fails {
			return standin.Outcome{Failure: report.Permanent(reason, "refused")}
		}
		return standin.Outcome{}
	})
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed, Failed: 2, Message: "1 of 3 images scanned"})
	for ref, reason := range reasons {
		cluster.AwaitEvent(t, scan, string(reason), ref)
		if status := cluster.AwaitImageScan(t, scan, ref, stocktake.PhaseFailed).Status; status.Reason != reason {
			t.Errorf("%s is %+v", ref, status)
		}
		if metric := fmt.Sprintf("stocktake_images_failed_total{reason=%q}", reason); cluster.Services["aggregator"].Metric(metric) == 0 {
			t.Errorf("there is no %s", metric)
		}
	}
}

func TestARateLimitPausesItsRegistryForEveryScanAndOutlastsARestart(t *testing.T) {
	namespace, scan := newScan(t)
	run(t, namespace, "slow.test/a:1", "slow.test/b:1", "reg.test/c:1")
	cluster.Node.Script(namespace, func(_ context.Context, _ *batchv1.Job, job *task.Task) standin.Outcome {
		if strings.HasPrefix(job.Image.Refs[0], "slow.test/") {
			return standin.Outcome{Failure: &report.Failure{Reason: stocktake.ReasonRateLimited, Message: "429", Registry: "slow.test", RetryAfter: 3600}}
		}
		return standin.Outcome{}
	})
	scan.Spec.Job = &kusari.JobSettings{MaxConcurrent: new(int64(1))}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Scanned: 1, Failed: 1})
	cluster.AwaitEvent(t, scan, "RateLimited", "The registry is paused")
	restart(t, "dispatcher")

	elsewhere, other := newScan(t)
	run(t, elsewhere, "slow.test/d:1", "reg.test/e:1")
	cluster.Add(t, other)
	cluster.Await(t, other, harness.State{Scanned: 1, Message: "slow.test has asked for a pause until"})
	cluster.ExpectCreated(t, scan, 2)
	cluster.ExpectCreated(t, other, 1)
	for _, record := range cluster.ImageScans(t, scan) {
		if status := record.Status; status.Reason != "" && status.Attempts+status.Failures != 0 {
			t.Errorf("an attempt was spent: %+v", status)
		}
	}
}

func TestAnImageIsScannedWhenItsPauseEnds(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "brief.test/a:1")
	cluster.Node.Script(namespace, func(_ context.Context, _ *batchv1.Job, job *task.Task) standin.Outcome {
		if job.Attempt == 1 {
			return standin.Outcome{Failure: &report.Failure{Reason: stocktake.ReasonRateLimited, Message: "429", Registry: "brief.test", RetryAfter: 2}}
		}
		return standin.Outcome{}
	})
	cluster.Add(t, scan)
	if status := cluster.AwaitImageScan(t, scan, "brief.test/a:1", stocktake.PhaseScanned).Status; status.Attempts != 1 || status.Deferrals != 1 {
		t.Errorf("got %+v", status)
	}
}

func TestMemoryDoublesUpToItsLimitAndIsRemembered(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/large:1")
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
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed, Message: "OOMKilled: mikebom-scan ran out of memory at 4Gi. Raise job.maxMemory."})
	cluster.AwaitEvent(t, scan, "MemoryRaised", "It is tried again with 2Gi")
	cluster.Edit(t, scan, func() { scan.Spec.Job = &kusari.JobSettings{MaxMemory: "6Gi"} })
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.Rescan(t, scan)
	cluster.Await(t, scan, harness.Completed(2, 1))
	mu.Lock()
	defer mu.Unlock()
	if got := fmt.Sprint(slices.Compact(limits)); got != "[1Gi 2Gi 4Gi 6Gi]" {
		t.Errorf("the limits were %s", got)
	}
}

func TestASidecarThatOutlivesTheUploadLosesItsSlot(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, images(2)...)
	cluster.Node.Script(namespace, func(context.Context, *batchv1.Job, *task.Task) standin.Outcome { return standin.Outcome{Sidecar: true} })
	scan.Spec.Job = &kusari.JobSettings{MaxConcurrent: new(int64(1))}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 2))
	cluster.ExpectCreated(t, scan, 2)
}

func TestJobsThatKeepFailingGiveUpTheirSlotsToOthers(t *testing.T) {
	namespace, scan := newScan(t)
	run(t, namespace, images(maxJobs)...)
	cluster.Node.Script(namespace, func(context.Context, *batchv1.Job, *task.Task) standin.Outcome {
		return standin.Outcome{Failure: report.Transient(stocktake.ReasonRegistryUnavailable, "connection refused"), Retrying: true}
	})
	cluster.Add(t, scan)
	cluster.AwaitJobs(t, scan, maxJobs)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanning, Message: "it is retrying after RegistryUnavailable"})

	elsewhere, other := newScan(t)
	run(t, elsewhere, "reg.test/app:1")
	cluster.Add(t, other)
	cluster.Await(t, other, harness.Completed(1, 1))
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed, Message: "connection refused"})
}

func TestAShortTimeoutKeepsTheCauseOfAPodThatNeverStarted(t *testing.T) {
	restart(t, "dispatcher", "--job-start-timeout=1h")
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	cluster.Node.Script(namespace, func(context.Context, *batchv1.Job, *task.Task) standin.Outcome {
		return standin.Outcome{Unschedulable: "no node fits"}
	})
	scan.Spec.Job = &kusari.JobSettings{Timeout: "5s"}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed, Message: "no node fits"})
}

func TestAJobWhosePodIsRefusedEndsWithTheCauseInItsEvents(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	cluster.Node.Script(namespace, func(context.Context, *batchv1.Job, *task.Task) standin.Outcome {
		return standin.Outcome{Refused: "exceeded quota: pods"}
	})
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed, Message: "exceeded quota: pods"})
	cluster.AwaitEvent(t, scan, string(stocktake.ReasonPodNotStarted), "exceeded quota: pods")
}

func TestFiveHundredFailuresKeepTheCapTheirBackoffAndOthersTurn(t *testing.T) {
	const count, limit = 500, 3
	restart(t, "aggregator", "--retry-after=1h", "--retry-max=1h")
	leader := restart(t, "dispatcher", fmt.Sprint("--max-jobs=", limit))
	standby := leader.Standby()
	testenv.Check(t, standby.Start())
	defer func() { testenv.Check(t, standby.Stop()) }()

	namespace, scan := newScan(t)
	for refs := range slices.Chunk(images(count), 100) {
		run(t, namespace, refs...)
	}
	var started atomic.Int32
	cluster.Node.Script(namespace, func(context.Context, *batchv1.Job, *task.Task) standin.Outcome {
		started.Add(1)
		return standin.Outcome{Failure: report.Permanent(stocktake.ReasonNotFound, "404")}
	})
	peak := cluster.Jobs.WatchPeak()
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed})

	elsewhere, other := newScan(t)
	run(t, elsewhere, "reg.test/app:1")
	cluster.Add(t, other)
	if cluster.Await(t, other, harness.Completed(1, 1)); started.Load() == count {
		t.Error("the other scan waited for all of them")
	}
	// Two that both admit mostly choose the same Jobs, so the peak alone would seldom show it.
	const created = "stocktake_jobs_created_total"
	if first, second := leader.Metric(created), standby.Metric(created); first > 0 && second > 0 {
		t.Fatalf("both replicas created Jobs: %v and %v", first, second)
	}
	leader.Kill()
	testenv.Within(t, 3*testenv.Timeout, func() error { return cluster.Check(t, scan, harness.State{Failed: count}) })
	cluster.Rescan(t, other)
	cluster.Await(t, other, harness.Completed(2, 1))
	if cluster.ExpectCreated(t, scan, count); peak() > limit {
		t.Errorf("%d Jobs were active at once", peak())
	}
}
