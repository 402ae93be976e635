package feed

import (
	"maps"
	"slices"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Object is the little that is kept of a pod, an owner or a node. A large cluster's pods would
// not fit in the watcher whole.
type Object struct {
	// ObjectMeta holds the name, namespace, resource version, creation time and labels.
	metav1.ObjectMeta
	// Owner is its controller, if it has one.
	Owner Owner
	Node  string
	// Ended is when a pod succeeded or failed, and otherwise zero.
	Ended      time.Time
	Containers []Container
}

// Owner names a controller in the same namespace.
type Owner struct{ APIVersion, Kind, Name string }

// Container is a regular, init or ephemeral container.
type Container struct {
	Image   string
	ImageID string
	// Since is when the wait for its ImageID began.
	Since time.Time
}

// same reports whether nothing that decides a scope differs.
func (o *Object) same(other *Object) bool {
	return o.Owner == other.Owner && o.Node == other.Node && o.Ended.Equal(other.Ended) &&
		maps.Equal(o.Labels, other.Labels) && slices.Equal(o.Containers, other.Containers)
}

// compact is an informer's transform, so it must accept its own result.
func compact(item any) (any, error) {
	switch typed := item.(type) {
	case *corev1.Pod:
		return FromPod(typed), nil
	case *metav1.PartialObjectMetadata:
		return fromMeta(&typed.ObjectMeta), nil
	}
	return item, nil
}

func fromMeta(meta *metav1.ObjectMeta) *Object {
	object := &Object{ObjectMeta: metav1.ObjectMeta{
		Name:              meta.Name,
		Namespace:         shared(meta.Namespace),
		ResourceVersion:   meta.ResourceVersion,
		CreationTimestamp: meta.CreationTimestamp,
		Labels:            meta.Labels,
	}}
	if owner := metav1.GetControllerOfNoCopy(meta); owner != nil {
		object.Owner = Owner{APIVersion: shared(owner.APIVersion), Kind: shared(owner.Kind), Name: shared(owner.Name)}
	}
	return object
}

// FromPod keeps what decides a pod's images.
func FromPod(pod *corev1.Pod) *Object {
	object := fromMeta(&pod.ObjectMeta)
	object.Node = shared(pod.Spec.NodeName)
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses)
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		object.Ended = pod.CreationTimestamp.UTC()
		for _, status := range statuses {
			if end := status.State.Terminated; end != nil && end.FinishedAt.After(object.Ended) {
				object.Ended = end.FinishedAt.UTC()
			}
		}
	}
	add := func(name, image string, since time.Time) {
		container := Container{Image: shared(image)}
		if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == name }); i >= 0 {
			container.ImageID = shared(statuses[i].ImageID)
		}
		if container.ImageID == "" {
			container.Since = since
		}
		object.Containers = append(object.Containers, container)
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		add(c.Name, c.Image, pod.CreationTimestamp.Time)
	}
	for _, c := range pod.Spec.EphemeralContainers {
		add(c.Name, c.Image, time.Now()) // nothing in a pod says when one was added
	}
	return object
}

// shared lets the replicas of a workload hold one copy of a string.
func shared(text string) string { return unique.Make(text).Value() }
