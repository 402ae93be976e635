package track

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/outcome"
)

// attempt is one Job, with its pods and the state derived from them.
type attempt struct {
	job     *batchv1.Job
	task    *task.Task
	pods    []*corev1.Pod
	message *statemsg.Job
	// recorded is true once the image's ImageScan shows the Job's result.
	recorded bool
	// superseded is true once the scan has started a later run.
	superseded bool
	// deleteBy is set if the image's ImageScan is due to expire. A Job that outlived its ImageScan would
	// look unrecorded, and publishing its result would recreate the ImageScan.
	deleteBy time.Time
}

func (a attempt) hasResult() bool { return a.message.Phase != statemsg.JobStarted }

func (a attempt) succeeded() bool { return a.message.Phase == statemsg.JobSucceeded }

// jobFinished can be false for an attempt that has a result, because a sidecar can keep the Job active.
func (a attempt) jobFinished() bool { return outcome.TerminalCondition(a.job) != nil }

func (r *reconciler) listAttempts(ctx context.Context, uid types.UID, snapshot bus.Snapshot) ([]attempt, error) {
	var jobs batchv1.JobList
	if err := scanindex.List(ctx, r.client, uid, &jobs); err != nil || len(jobs.Items) == 0 {
		return nil, err
	}
	imageScans, err := scanindex.ImageScans(ctx, r.client, uid)
	if err != nil {
		return nil, err
	}
	podsByJob, err := r.listPodsByJob(ctx, uid)
	if err != nil {
		return nil, err
	}

	var attempts []attempt
	for i := range jobs.Items {
		job := &jobs.Items[i]
		jobTask, err := jobspec.TaskOf(job)
		if err != nil {
			log.FromContext(ctx).V(1).Info("Ignoring a Job that has Stocktake's label but no task", "job", job.Name)
			continue
		}
		a := attempt{
			job:        job,
			task:       jobTask,
			pods:       podsByJob[job.UID],
			recorded:   progress.HasResult(imageScans.Status(jobTask.Key), jobTask.Run, jobTask.Attempt),
			superseded: snapshot.Scan != nil && jobTask.Run < snapshot.Scan.Run.Number,
			deleteBy:   halfwayToExpiry(imageScans[jobTask.Key]),
		}
		if err := r.setMessage(ctx, &a, snapshot.Jobs[job.Name]); err != nil {
			return nil, err
		}
		attempts = append(attempts, a)
	}
	return attempts, nil
}

func (r *reconciler) listPodsByJob(ctx context.Context, scanUID types.UID) (map[types.UID][]*corev1.Pod, error) {
	var pods corev1.PodList
	if err := scanindex.List(ctx, r.client, scanUID, &pods); err != nil {
		return nil, err
	}
	byJob := map[types.UID][]*corev1.Pod{}
	for i := range pods.Items {
		pod := &pods.Items[i]
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			byJob[owner.UID] = append(byJob[owner.UID], pod)
		}
	}
	return byJob, nil
}

// halfwayToExpiry returns the zero time unless the ImageScan exists, is out of scope, and is due to expire.
func halfwayToExpiry(imageScan *stocktake.ImageScan) time.Time {
	if imageScan == nil || imageScan.Spec.ExpiresAt == nil || imageScan.Spec.OutOfScopeSince == nil {
		return time.Time{}
	}
	leftScope := imageScan.Spec.OutOfScopeSince.Time
	return leftScope.Add(imageScan.Spec.ExpiresAt.Sub(leftScope) / 2)
}

// setMessage sets a.message. published is the Job's current message on the state stream, or nil.
func (r *reconciler) setMessage(ctx context.Context, a *attempt, published *statemsg.Job) error {
	// A published result is final, even if the pod has since been deleted.
	if published != nil && published.UID == string(a.job.UID) && published.Phase != statemsg.JobStarted {
		a.message = new(*published)
		return nil
	}

	a.message = outcome.Read(a.job, a.task, a.pods)
	if a.recorded || a.succeeded() || !a.jobFinished() {
		return nil
	}

	// The pod informer may lag behind the Job informer. Wrongly reporting a result as lost would cost
	// another scan, so confirm with an uncached read.
	var pods corev1.PodList
	ofJob := client.MatchingLabels{batchv1.ControllerUidLabel: string(a.job.UID)}
	if err := r.apiReader.List(ctx, &pods, client.InNamespace(a.job.Namespace), ofJob); err != nil {
		return err
	}
	a.pods = nil
	for i := range pods.Items {
		a.pods = append(a.pods, &pods.Items[i])
	}
	a.message = outcome.Read(a.job, a.task, a.pods)
	return nil
}
