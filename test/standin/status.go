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

// Digest returns the fake digest of an image reference. Tags that differ only after a dash, such as app:1-a
// and app:1-b, get the same digest.
func Digest(ref string) string {
	if dash := strings.LastIndex(ref, "-"); dash > strings.LastIndex(ref, ":") {
		ref = ref[:dash]
	}
	return output.Checksum([]byte(ref))
}

// ManifestOf returns the manifest digest that a successful Job reports for a task.
func ManifestOf(t *task.Task) string { return cmp.Or(t.Image.Digest, Digest(t.Image.Refs[0])) }

// Run marks a pod as running. Each container reports the Digest of its image.
func Run(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	pod.Status.Phase = corev1.PodRunning
	pod.Status.InitContainerStatuses = pulledStatuses(pod.Spec.InitContainers)
	pod.Status.ContainerStatuses = pulledStatuses(pod.Spec.Containers)
	return c.Status().Update(ctx, pod)
}

func pulledStatuses(containers []corev1.Container) []corev1.ContainerStatus {
	var statuses []corev1.ContainerStatus
	for _, container := range containers {
		status := corev1.ContainerStatus{Name: container.Name, Image: container.Image}
		if ref, err := imageref.Parse(container.Image); err == nil {
			status.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.Now()}
			status.ImageID = ref.At(cmp.Or(ref.Digest, Digest(container.Image))).String()
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// podOf returns the pod that the Job controller would create. Its name depends only on the Job.
func podOf(job *batchv1.Job) *corev1.Pod {
	template := job.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace = job.Namespace
	pod.Name = job.Name + "-" + string(job.UID)[:5]
	owner := metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))
	pod.OwnerReferences = []metav1.OwnerReference{*owner}
	return pod
}

func scanningStatus(pod *corev1.Pod) corev1.PodStatus {
	return firstContainerIn(pod, corev1.PodPending, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
}

// firstContainerIn returns a status in which only the pod's first container has started. The pod of a check has no
// init container.
func firstContainerIn(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) corev1.PodStatus {
	status := corev1.PodStatus{Phase: phase}
	if len(pod.Spec.InitContainers) > 0 {
		status.InitContainerStatuses = []corev1.ContainerStatus{{Name: pod.Spec.InitContainers[0].Name, State: state}}
	} else {
		status.ContainerStatuses = []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name, State: state}}
	}
	return status
}

func unschedulableStatus(message string) corev1.PodStatus {
	return corev1.PodStatus{
		Phase: corev1.PodPending,
		Conditions: []corev1.PodCondition{{
			Type:    corev1.PodScheduled,
			Status:  corev1.ConditionFalse,
			Reason:  corev1.PodReasonUnschedulable,
			Message: message,
		}},
	}
}

func failedCreateEvent(job *batchv1.Job, message string) *corev1.Event {
	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: job.Namespace, GenerateName: job.Name + "-"},
		InvolvedObject: corev1.ObjectReference{Kind: "Job", Namespace: job.Namespace, Name: job.Name, UID: job.UID},
		Type:           corev1.EventTypeWarning,
		Reason:         "FailedCreate",
		Message:        message,
	}
}

// sidecarStatus is the status of a pod that keeps running after Stocktake's containers have exited.
func sidecarStatus(pod *corev1.Pod, outcome Outcome, result report.Report) corev1.PodStatus {
	status := terminatedStatus(pod, outcome, result)
	status.Phase = corev1.PodRunning
	return status
}

// terminatedStatus is the status of a pod whose containers have exited. result is the report of a success.
func terminatedStatus(pod *corev1.Pod, outcome Outcome, result report.Report) corev1.PodStatus {
	if outcome.OOMKilled {
		return firstContainerIn(pod, corev1.PodFailed, exited(137, "OOMKilled", report.Report{}))
	}
	if outcome.Failure != nil {
		failure := report.Report{Failure: outcome.Failure}
		return firstContainerIn(pod, corev1.PodFailed, exited(report.ExitPermanent, "Error", failure))
	}
	upload := corev1.ContainerStatus{Name: pod.Spec.Containers[0].Name, State: exited(0, "Completed", result)}
	return corev1.PodStatus{Phase: corev1.PodSucceeded, ContainerStatuses: []corev1.ContainerStatus{upload}}
}

func exited(code int32, reason string, result report.Report) corev1.ContainerState {
	terminated := &corev1.ContainerStateTerminated{
		ExitCode:   code,
		Reason:     reason,
		Message:    string(result.Encode()),
		FinishedAt: metav1.Now(),
	}
	return corev1.ContainerState{Terminated: terminated}
}

func finishedJobStatus(job *batchv1.Job, outcome Outcome, stopped bool) batchv1.JobStatus {
	now := metav1.Now()
	status := batchv1.JobStatus{StartTime: &job.CreationTimestamp}
	setConditions := func(reason string, conditionTypes ...batchv1.JobConditionType) {
		for _, conditionType := range conditionTypes {
			status.Conditions = append(status.Conditions, batchv1.JobCondition{
				Type:               conditionType,
				Status:             corev1.ConditionTrue,
				Reason:             reason,
				LastTransitionTime: now,
			})
		}
	}

	switch {
	case stopped:
		status.Failed = max(job.Status.Failed, 1)
		setConditions(batchv1.JobReasonDeadlineExceeded, batchv1.JobFailureTarget, batchv1.JobFailed)
	case outcome.Failure != nil || outcome.OOMKilled:
		status.Failed = max(job.Status.Failed, 1)
		setConditions(batchv1.JobReasonPodFailurePolicy, batchv1.JobFailureTarget, batchv1.JobFailed)
	default:
		status.Succeeded = 1
		status.CompletionTime = &now
		setConditions(batchv1.JobReasonCompletionsReached, batchv1.JobSuccessCriteriaMet, batchv1.JobComplete)
	}
	return status
}
