package outcome

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Stall is a stretch in which an active Job runs none of its containers.
type Stall struct {
	Since time.Time
	// Cause is what the pod's status says. When it is empty, the Events of Subject may say more.
	Cause   string
	Subject types.UID
	// AfterUpload is set when the work is over, and only an injected container keeps the pod alive.
	AfterUpload bool
}

// Stalled returns nil while a container works, and between a failed pod and its retry.
func Stalled(job *batchv1.Job, pods []*corev1.Pod) *Stall {
	if len(pods) == 0 {
		if status := job.Status; status.Failed+status.Succeeded+status.Active > 0 {
			return nil
		}
		return &Stall{Since: job.CreationTimestamp.Time, Subject: job.UID}
	}
	pod := newestFirst(pods)[0]
	if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded || pod.DeletionTimestamp != nil {
		return nil
	}
	stall := &Stall{Since: pod.CreationTimestamp.Time, Subject: pod.UID, AfterUpload: uploadEnd(pod) != nil}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			stall.Cause = condition.Message
		}
	}
	for _, step := range steps(pod) {
		switch state := step.State; {
		case state.Running != nil:
			return nil
		case state.Terminated != nil && state.Terminated.FinishedAt.After(stall.Since):
			stall.Since = state.Terminated.FinishedAt.Time
		case state.Waiting != nil && state.Waiting.Message != "" && stall.Cause == "":
			stall.Cause = step.Name + ": " + state.Waiting.Message
		}
	}
	return stall
}
