package track

import (
	"slices"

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

// Cache watches only our own Jobs, pods and Secrets, and drops what the dispatcher does not read.
func Cache(config service.Config) map[client.Object]cache.ByObject {
	ours, _ := labels.Parse(stocktake.ScanUIDLabel) // a constant
	narrow := func() cache.ByObject {
		return cache.ByObject{Namespaces: map[string]cache.Config{config.Namespace: {}}, Label: ours, Transform: trim}
	}
	return map[client.Object]cache.ByObject{&batchv1.Job{}: narrow(), &corev1.Pod{}: narrow(), &corev1.Secret{}: narrow(), &stocktake.ImageScan{}: {Transform: trim}}
}

func trim(item any) (any, error) {
	switch object := item.(type) {
	case *batchv1.Job:
		trimMeta(&object.ObjectMeta)
		object.OwnerReferences = nil
		object.Spec = batchv1.JobSpec{ActiveDeadlineSeconds: object.Spec.ActiveDeadlineSeconds, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Annotations: only(object.Spec.Template.Annotations, task.Annotation)},
		}}
	case *corev1.Pod:
		trimMeta(&object.ObjectMeta)
		object.Annotations = nil
		trimPod(object)
	case *corev1.Secret:
		object.ManagedFields, object.Data = nil, nil
	case *stocktake.ImageScan:
		object.ManagedFields, object.Labels, object.Spec.Workloads, object.Spec.Namespaces = nil, nil, nil, nil
	}
	return item, nil
}

func trimMeta(meta *metav1.ObjectMeta) {
	meta.ManagedFields, meta.Labels = nil, only(meta.Labels, stocktake.ScanUIDLabel)
}

func only(all map[string]string, key string) map[string]string {
	return map[string]string{key: all[key]}
}

func trimPod(pod *corev1.Pod) {
	status := pod.Status
	unscheduled := slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type != corev1.PodScheduled || c.Status == corev1.ConditionTrue
	})
	pod.Status = corev1.PodStatus{
		Phase: status.Phase, Reason: status.Reason, Message: status.Message, Conditions: append([]corev1.PodCondition(nil), unscheduled...),
		InitContainerStatuses: states(status.InitContainerStatuses), ContainerStatuses: states(status.ContainerStatuses),
	}
	spec := pod.Spec
	if pod.Spec = (corev1.PodSpec{}); status.Phase != corev1.PodSucceeded { // only a failure's message gives a limit
		pod.Spec.InitContainers, pod.Spec.Containers = limits(spec.InitContainers), limits(spec.Containers)
	}
}

func states(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	for i, s := range statuses {
		statuses[i] = corev1.ContainerStatus{Name: s.Name, State: s.State}
	}
	return statuses
}

func limits(containers []corev1.Container) []corev1.Container {
	for i, c := range containers {
		containers[i] = corev1.Container{Name: c.Name, Resources: corev1.ResourceRequirements{Limits: c.Resources.Limits}}
	}
	return containers
}
