// Package outcome derives a Job's result from the Job and its pods. It does no I/O and reads no clock.
//
// The result comes from the report.Report in a container's termination message or, without a report, from
// the status of the pod or the Job. Package track publishes the result on the state stream.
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

// StopReasonAnnotation holds a Job's StopReason. Stopping a Job deletes its pod, whose status had the cause.
const StopReasonAnnotation = "stocktake.dev/verdict"

// StopReason says why and when the dispatcher stopped a Job.
type StopReason struct {
	report.Failure
	At time.Time `json:"at"`
}

// Read returns the message to publish for a Job. The Job's pods may be in any order.
func Read(job *batchv1.Job, t *task.Task, pods []*corev1.Pod) *statemsg.Job {
	message := &statemsg.Job{
		UID:        string(job.UID),
		Name:       job.Name,
		Run:        t.Run,
		Attempt:    t.Attempt,
		ConfigHash: t.ConfigHash,
		Phase:      statemsg.JobStarted,
		Image:      statemsg.Image{Key: t.Key, Source: t.Image, Since: job.CreationTimestamp.UTC()},
	}

	if t.Check && t.Previous != nil {
		message.Check = &statemsg.Check{SBOM: *t.Previous, Copy: t.Copy}
	}

	// A successful upload counts even while the Job is active, since an injected sidecar may never exit.
	for _, pod := range pods {
		if result, finishedAt := uploadReport(pod, message.Check != nil); result != nil {
			setSuccess(message, t, result)
			message.FinishedAt = finishedAt.UTC()
			return message
		}
	}

	var stopped StopReason
	if err := json.Unmarshal([]byte(job.Annotations[StopReasonAnnotation]), &stopped); err == nil {
		message.FinishedAt = stopped.At.UTC()
		setFailure(message, t, &stopped.Failure)
		return message
	}

	terminal := TerminalCondition(job)
	if terminal == nil {
		return message
	}
	message.FinishedAt = terminal.LastTransitionTime.UTC()

	failure := LastFailure(pods)
	if failure == nil && terminal.Reason == batchv1.JobReasonDeadlineExceeded {
		failure = report.Permanent(stocktake.ReasonTimedOut, "the Job did not finish within %s", Timeout(job))
	}
	if failure == nil { // The pod that had the report has been deleted.
		message.Phase = statemsg.JobLost
		return message
	}
	setFailure(message, t, failure)
	return message
}

// TerminalCondition returns the Job's Complete or Failed condition, or nil while the Job is active.
func TerminalCondition(job *batchv1.Job) *batchv1.JobCondition {
	for i, condition := range job.Status.Conditions {
		terminal := condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed
		if terminal && condition.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// Timeout returns how long the Job may take.
func Timeout(job *batchv1.Job) time.Duration {
	return time.Duration(ptr.Deref(job.Spec.ActiveDeadlineSeconds, math.MaxInt32)) * time.Second
}

// LastFailure returns why the newest failed pod failed, or nil if no pod has failed.
func LastFailure(pods []*corev1.Pod) *report.Failure {
	for _, pod := range newestFirst(pods) {
		if failure := podFailure(pod); failure != nil {
			return failure
		}
	}
	return nil
}

func newestFirst(pods []*corev1.Pod) []*corev1.Pod {
	return slices.SortedFunc(slices.Values(pods), func(a, b *corev1.Pod) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}
