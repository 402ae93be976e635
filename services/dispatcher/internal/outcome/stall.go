package outcome

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Stall is a period in which an active Job runs none of its containers.
type Stall struct {
	Since time.Time
	// Cause comes from the pod's status. If it is empty, the Events of InvolvedObject may have the cause.
	Cause string
	// InvolvedObject is the UID of the pod, or of the Job if it has no pod.
	InvolvedObject types.UID
	// AfterUpload is true if the upload container has terminated, so only an injected container keeps the pod alive.
	AfterUpload bool
}

// Stalled returns the Job's current stall. It returns nil while a container runs, and between a failed pod
// and its retry.
func Stalled(job *batchv1.Job, pods []*corev1.Pod) *Stall {
	if len(pods) == 0 {
		hasHadPods := job.Status.Failed+job.Status.Succeeded+job.Status.Active > 0
		if hasHadPods {
			return nil
		}
		return &Stall{Since: job.CreationTimestamp.Time, InvolvedObject: job.UID}
	}

	pod := newestFirst(pods)[0]
	finished := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	if finished || pod.DeletionTimestamp != nil {
		return nil
	}
	return podStall(pod)
}

func podStall(pod *corev1.Pod) *Stall {
	stall := &Stall{
		Since:          pod.CreationTimestamp.Time,
		InvolvedObject: pod.UID,
		AfterUpload:    uploadState(pod).Terminated != nil,
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			stall.Cause = condition.Message
		}
	}
	for _, container := range jobContainers(pod) {
		state := container.State
		switch {
		case state.Running != nil:
			return nil
		case state.Terminated != nil && state.Terminated.FinishedAt.After(stall.Since):
			stall.Since = state.Terminated.FinishedAt.Time
		case state.Waiting != nil && state.Waiting.Message != "" && stall.Cause == "":
			stall.Cause = container.Name + ": " + state.Waiting.Message
		}
	}
	return stall
}
