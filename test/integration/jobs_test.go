package integration

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

func TestAScansJobSettingsReachItsJobs(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, distinctImages(3)...)
	release := cluster.Node.Hold(namespace)
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: namespace}}
	cluster.Add(t, account, scan)
	cluster.AwaitJobs(t, scan, 3)

	// A patch can send the quantities as numbers, which the Go types would not.
	testenv.Check(t, cluster.Merge(t, scan, `job: {
		maxConcurrent: 1, timeout: 1 day, backoffLimit: 0, serviceAccountName: `+account.Name+`,
		resources: {limits: {cpu: 2, memory: 4294967296}},
		nodeSelector: {pool: batch}, tolerations: [{key: batch, operator: Exists}],
		podLabels: {team: a}, podAnnotations: {note: b}, scannerArgs: ["$(HOME)"]}`))
	cluster.Await(t, scan, harness.State{Run: 2})

	observed := scan.DeepCopy() // The script runs in another goroutine, while Await writes to scan.
	cluster.Node.Script(namespace, func(context.Context, *batchv1.Job, *task.Task) standin.Outcome {
		jobs := cluster.JobsOf(t, observed)
		active := slices.DeleteFunc(jobs, func(job batchv1.Job) bool { return harness.Finished(&job) })
		if len(active) > 1 {
			t.Errorf("%d Jobs are active, want at most 1", len(active))
		}
		return standin.Outcome{}
	})
	release()
	cluster.Await(t, scan, harness.Completed(2, 3))

	job := cluster.AwaitJobs(t, scan, 3)[0].Spec
	pod := job.Template.Spec
	scanner := pod.InitContainers[0]
	expectEqual(t, "activeDeadlineSeconds", 86400, *job.ActiveDeadlineSeconds)
	expectEqual(t, "backoffLimit", 0, *job.BackoffLimit)
	expectEqual(t, "the CPU limit", "2", scanner.Resources.Limits.Cpu().String())
	expectEqual(t, "the memory limit", 4<<30, scanner.Resources.Limits.Memory().Value())
	expectEqual(t, "serviceAccountName", account.Name, pod.ServiceAccountName)
	expectEqual(t, "nodeSelector", "batch", pod.NodeSelector["pool"])
	expectEqual(t, "the toleration", "batch", pod.Tolerations[0].Key)
	expectEqual(t, "the pod's label", "a", job.Template.Labels["team"])
	expectEqual(t, "the pod's annotation", "b", job.Template.Annotations["note"])
	expectEqual(t, "the escaped argument", "$$(HOME)", scanner.Args[len(scanner.Args)-1])
}

func TestManyImagesPassThroughTheJobLimitAndTheHistoryLimit(t *testing.T) {
	t.Parallel()
	const images, historyLimit = 30, 20
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, distinctImages(images)...)
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, images))
	cluster.AwaitJobs(t, scan, historyLimit)
	cluster.ExpectCreated(t, scan, images)
}

func TestAScanWithAMissingPVCTakesOneSlotAndNamesThePVC(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, distinctImages(maxJobs)...)
	release := cluster.Node.Hold(namespace)
	scan.Spec.Output.PVC.ClaimName = "sbom"
	cluster.Add(t, scan)
	cluster.AwaitMessage(t, scan, kusari.ReasonScanning, "spec.output.pvc.claimName", `"sbom"`, harness.ReleaseNamespace)
	cluster.AwaitJobs(t, scan, 1)

	cluster.Edit(t, scan, func() { scan.Spec.Output.PVC.ClaimName = "sboms" })
	release()
	cluster.Await(t, scan, harness.Completed(2, maxJobs))
}

func TestASidecarThatOutlivesTheUploadLosesItsSlot(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, distinctImages(2)...)
	cluster.Node.Script(namespace, standin.Always(standin.Outcome{Sidecar: true}))
	scan.Spec.Job = &kusari.JobSettings{MaxConcurrent: new(int64(1))}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 2))
	cluster.ExpectCreated(t, scan, 2)
}

func TestJobsThatKeepFailingGiveUpTheirSlotsToOthers(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, distinctImages(maxJobs)...)
	failure := report.Transient(stocktake.ReasonRegistryUnavailable, "connection refused")
	cluster.Node.Script(namespace, standin.Always(standin.Outcome{Failure: failure, Retrying: true}))
	cluster.Add(t, scan)
	cluster.AwaitJobs(t, scan, maxJobs)
	cluster.AwaitMessage(t, scan, kusari.ReasonScanning, string(stocktake.ReasonRegistryUnavailable))

	otherNamespace, other := cluster.newScan(t)
	cluster.runImages(t, otherNamespace, "reg.test/app:1")
	cluster.Add(t, other)
	cluster.Await(t, other, harness.Completed(1, 1))
	cluster.AwaitMessage(t, scan, kusari.ReasonScanFailed, "connection refused")
}

func TestFiveHundredFailuresRespectTheJobLimitTheBackoffAndOtherScans(t *testing.T) {
	t.Parallel()
	const images, limit = 500, 3
	cluster := exclusiveCluster(t)
	cluster.restartWith(t, "aggregator", "--retry-after=1h", "--retry-max=1h")
	leader := cluster.restartWith(t, "dispatcher", fmt.Sprint("--max-jobs=", limit))
	standby := leader.Standby()
	testenv.Check(t, standby.Start())
	defer func() { testenv.Check(t, standby.Stop()) }()

	namespace, scan := cluster.newScan(t)
	for refs := range slices.Chunk(distinctImages(images), 100) {
		cluster.runImages(t, namespace, refs...)
	}
	var started atomic.Int32
	cluster.Node.Script(namespace, func(context.Context, *batchv1.Job, *task.Task) standin.Outcome {
		started.Add(1)
		return standin.Outcome{Failure: report.Permanent(stocktake.ReasonNotFound, "404")}
	})
	peakJobs := cluster.Jobs.WatchPeak()
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed})

	otherNamespace, other := cluster.newScan(t)
	cluster.runImages(t, otherNamespace, "reg.test/app:1")
	cluster.Add(t, other)
	cluster.Await(t, other, harness.Completed(1, 1))
	if started.Load() == images {
		t.Error("the other scan had to wait for all of the failing images")
	}

	// Two active dispatchers would mostly choose the same Jobs, so the peak alone would seldom reveal them.
	const jobsCreated = "stocktake_jobs_created_total"
	byLeader := leader.Metric(jobsCreated)
	byStandby := standby.Metric(jobsCreated)
	if byLeader > 0 && byStandby > 0 {
		t.Fatalf("both replicas created Jobs: %v and %v", byLeader, byStandby)
	}

	leader.Kill()
	testenv.Within(t, 6*testenv.Timeout, func() error { return cluster.Check(t, scan, harness.State{Failed: images}) })
	cluster.Rescan(t, other)
	cluster.Await(t, other, harness.Completed(2, 1))
	cluster.ExpectCreated(t, scan, images)
	if peakJobs() > limit {
		t.Errorf("%d Jobs were active at once, over the limit of %d", peakJobs(), limit)
	}
}
