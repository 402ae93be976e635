package track

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// CacheOptions configures the dispatcher's informer cache. It watches only Stocktake's Jobs, pods and Secrets.
// To save memory, it drops the fields that the dispatcher does not read.
func CacheOptions(config service.Config) map[client.Object]cache.ByObject {
	hasScanUID, _ := labels.Parse(stocktake.ScanUIDLabel) // The selector is a valid constant.
	scanObjects := func() cache.ByObject {
		return cache.ByObject{
			Namespaces: map[string]cache.Config{config.Namespace: {}},
			Label:      hasScanUID,
			Transform:  trim,
		}
	}
	return map[client.Object]cache.ByObject{
		&batchv1.Job{}:         scanObjects(),
		&corev1.Pod{}:          scanObjects(),
		&corev1.Secret{}:       scanObjects(),
		&stocktake.ImageScan{}: {Transform: trim},
	}
}

func trim(item any) (any, error) {
	switch object := item.(type) {
	case *batchv1.Job:
		trimJob(object)
	case *corev1.Pod:
		trimPod(object)
	case *corev1.Secret:
		object.ManagedFields = nil
		object.Data = nil
	case *stocktake.ImageScan:
		object.ManagedFields = nil
		object.Labels = nil
		object.Spec.Workloads = nil
		object.Spec.Namespaces = nil
		object.Spec.PulledIn = nil
	}
	return item, nil
}

func trimJob(job *batchv1.Job) {
	trimMeta(&job.ObjectMeta)
	job.OwnerReferences = nil
	job.Spec = batchv1.JobSpec{
		ActiveDeadlineSeconds: job.Spec.ActiveDeadlineSeconds,
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Annotations: onlyKey(job.Spec.Template.Annotations, task.Annotation)},
		},
	}
}

func trimPod(pod *corev1.Pod) {
	trimMeta(&pod.ObjectMeta)
	pod.Annotations = nil

	pod.Status = corev1.PodStatus{
		Phase:                 pod.Status.Phase,
		Reason:                pod.Status.Reason,
		Message:               pod.Status.Message,
		Conditions:            onlyUnscheduled(pod.Status.Conditions),
		InitContainerStatuses: onlyStates(pod.Status.InitContainerStatuses),
		ContainerStatuses:     onlyStates(pod.Status.ContainerStatuses),
	}

	// The limits are needed only for the message about an OOM kill.
	var spec corev1.PodSpec
	if pod.Status.Phase != corev1.PodSucceeded {
		spec.InitContainers = onlyLimits(pod.Spec.InitContainers)
		spec.Containers = onlyLimits(pod.Spec.Containers)
	}
	pod.Spec = spec
}

func trimMeta(meta *metav1.ObjectMeta) {
	meta.ManagedFields = nil
	meta.Labels = onlyKey(meta.Labels, stocktake.ScanUIDLabel)
}

func onlyKey(all map[string]string, key string) map[string]string {
	return map[string]string{key: all[key]}
}

func onlyUnscheduled(conditions []corev1.PodCondition) []corev1.PodCondition {
	var kept []corev1.PodCondition
	for _, condition := range conditions {
		if condition.Type == corev1.PodScheduled && condition.Status != corev1.ConditionTrue {
			kept = append(kept, condition)
		}
	}
	return kept
}

func onlyStates(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	for i, status := range statuses {
		statuses[i] = corev1.ContainerStatus{Name: status.Name, State: status.State}
	}
	return statuses
}

func onlyLimits(containers []corev1.Container) []corev1.Container {
	for i, container := range containers {
		containers[i] = corev1.Container{
			Name:      container.Name,
			Resources: corev1.ResourceRequirements{Limits: container.Resources.Limits},
		}
	}
	return containers
}
