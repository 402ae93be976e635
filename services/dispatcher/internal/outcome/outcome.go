// Package outcome reads what became of a Job from it and its pods. It does no I/O and reads no clock.
package outcome

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// VerdictAnnotation holds a Verdict. Stopping a Job deletes its pod, and the cause with it.
const VerdictAnnotation = "stocktake.dev/verdict"

// Verdict is why the dispatcher stopped a Job.
type Verdict struct {
	report.Failure
	At time.Time `json:"at"`
}

// Read returns the Job's message. pods are its own, in any order.
func Read(job *batchv1.Job, t *task.Task, pods []*corev1.Pod) *statemsg.Job {
	message := &statemsg.Job{
		UID: string(job.UID), Name: job.Name, Run: t.Run, Attempt: t.Attempt, ConfigHash: t.ConfigHash, Phase: statemsg.JobStarted,
		Image: statemsg.Image{Key: t.Key, Source: t.Image, Since: job.CreationTimestamp.UTC()},
	}
	// The upload's word counts before the Job's, which an injected sidecar can hold back for ever.
	for _, pod := range pods {
		if sbom, at := stored(pod, t); sbom != nil {
			message.Phase, message.SBOM, message.FinishedAt = statemsg.JobSucceeded, sbom, at.UTC()
			return message
		}
	}
	var verdict Verdict
	if json.Unmarshal([]byte(job.Annotations[VerdictAnnotation]), &verdict) == nil {
		message.FinishedAt = verdict.At.UTC()
		fail(message, t, &verdict.Failure)
		return message
	}
	end := End(job)
	if end == nil {
		return message
	}
	message.Phase, message.FinishedAt = statemsg.JobLost, end.LastTransitionTime.UTC()
	if failure := explain(job, end, LastFailure(pods)); failure != nil {
		fail(message, t, failure)
	}
	return message
}

// End returns the condition that finished the Job, or nil while it is active.
func End(job *batchv1.Job) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// explain returns nil when the pod that knew the cause is gone.
func explain(job *batchv1.Job, end *batchv1.JobCondition, last *report.Failure) *report.Failure {
	if last != nil || end.Reason != batchv1.JobReasonDeadlineExceeded {
		return last
	}
	return report.Permanent(stocktake.ReasonTimedOut, "the Job did not finish within %s", Timeout(job))
}

// Timeout is how long the Job may take.
func Timeout(job *batchv1.Job) time.Duration {
	return time.Duration(ptr.Deref(job.Spec.ActiveDeadlineSeconds, math.MaxInt32)) * time.Second
}

// LastFailure returns why the newest failed pod failed, or nil if none has.
func LastFailure(pods []*corev1.Pod) *report.Failure {
	for _, pod := range newestFirst(pods) {
		if found := failure(pod); found != nil {
			return found
		}
	}
	return nil
}

func newestFirst(pods []*corev1.Pod) []*corev1.Pod {
	return slices.SortedFunc(slices.Values(pods), func(a, b *corev1.Pod) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}
