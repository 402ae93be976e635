package standin

import (
	"cmp"
	"context"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
)

// Digest is the digest of a ref, as the stand-in has it. Tags that differ only after a dash share one.
func Digest(ref string) string {
	if i := strings.LastIndex(ref, "-"); i > strings.LastIndex(ref, ":") {
		ref = ref[:i]
	}
	return output.Checksum([]byte(ref))
}

// ManifestOf is the digest that a task is said to have pulled.
func ManifestOf(t *task.Task) string { return cmp.Or(t.Image.Digest, Digest(t.Image.Refs[0])) }

// Run reports that a pod is running, each container at its image's Digest.
func Run(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	statuses := func(containers []corev1.Container) (list []corev1.ContainerStatus) {
		for _, container := range containers {
			status := corev1.ContainerStatus{Name: container.Name, Image: container.Image}
			if ref, err := imageref.Parse(container.Image); err == nil {
				status.ImageID = ref.At(cmp.Or(ref.Digest, Digest(container.Image))).String()
			}
			list = append(list, status)
		}
		return list
	}
	pod.Status.Phase = corev1.PodRunning
	pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses = statuses(pod.Spec.InitContainers), statuses(pod.Spec.Containers)
	return c.Status().Update(ctx, pod)
}

func scanning(pod *corev1.Pod) corev1.PodStatus {
	return corev1.PodStatus{Phase: corev1.PodPending, InitContainerStatuses: []corev1.ContainerStatus{{
		Name: pod.Spec.InitContainers[0].Name, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
	}}}
}

func unschedulable(message string) corev1.PodStatus {
	return corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message,
	}}}
}

func failedCreate(job *batchv1.Job, message string) *corev1.Event {
	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: job.Namespace, GenerateName: job.Name + "-"},
		InvolvedObject: corev1.ObjectReference{Kind: "Job", Namespace: job.Namespace, Name: job.Name, UID: job.UID},
		Type:           corev1.EventTypeWarning, Reason: "FailedCreate", Message: message,
	}
}

func ended(pod *corev1.Pod, t *task.Task, outcome Outcome) corev1.PodStatus {
	exit := func(container corev1.Container, code int32, reason string, said report.Report) []corev1.ContainerStatus {
		return []corev1.ContainerStatus{{Name: container.Name, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: code, Reason: reason, Message: string(said.Encode()), FinishedAt: metav1.Now(),
		}}}}
	}
	switch first := pod.Spec.InitContainers[0]; {
	case outcome.OOMKilled:
		return corev1.PodStatus{Phase: corev1.PodFailed, InitContainerStatuses: exit(first, 137, "OOMKilled", report.Report{})}
	case outcome.Failure != nil:
		return corev1.PodStatus{Phase: corev1.PodFailed, InitContainerStatuses: exit(first, report.ExitPermanent, "Error", report.Report{Failure: outcome.Failure})}
	}
	digest := ManifestOf(t)
	if outcome.SBOM == nil {
		outcome.SBOM = []byte(pod.Name)
	}
	return corev1.PodStatus{Phase: corev1.PodSucceeded, ContainerStatuses: exit(pod.Spec.Containers[0], 0, "Completed", report.Report{
		Image:  &report.Image{ResolvedDigest: digest, ManifestDigest: digest, Platform: t.Image.Platform},
		Stored: &report.Stored{Checksum: output.Checksum(outcome.SBOM), PackageCount: 7},
	})}
}

func finished(job *batchv1.Job, outcome Outcome, stopped bool) batchv1.JobStatus {
	now := metav1.Now()
	status := batchv1.JobStatus{StartTime: &job.CreationTimestamp, Failed: max(job.Status.Failed, 1)}
	kinds, reason := []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed}, batchv1.JobReasonPodFailurePolicy
	if stopped {
		reason = batchv1.JobReasonDeadlineExceeded
	} else if outcome.Failure == nil && !outcome.OOMKilled {
		kinds, reason = []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete}, batchv1.JobReasonCompletionsReached
		status.Failed, status.Succeeded, status.CompletionTime = 0, 1, &now
	}
	for _, kind := range kinds {
		status.Conditions = append(status.Conditions, batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue, Reason: reason, LastTransitionTime: now})
	}
	return status
}
