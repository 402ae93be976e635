package feed

import (
	"hash/maphash"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

var seed = maphash.MakeSeed()

// pullFailures are kubelet's reasons for a container whose ref it could not pull.
var pullFailures = []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable"}

// fromPod keeps what decides a pod's images. before is what was last kept of it, or nil.
func fromPod(pod *corev1.Pod, before *Object) *Object {
	object := fromMeta(pod)
	object.Kind, object.Node = "Pod", shared(pod.Spec.NodeName)
	object.addCredentials(&pod.Spec)
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses)
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		object.Ended = pod.CreationTimestamp.UTC()
		for _, status := range statuses {
			if end := status.State.Terminated; end != nil && end.FinishedAt.After(object.Ended) {
				object.Ended = end.FinishedAt.UTC()
			}
		}
	}
	add := func(c corev1.Container, since time.Time) {
		var status corev1.ContainerStatus
		if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == c.Name }); i >= 0 {
			status = statuses[i]
		}
		object.Containers = append(object.Containers, pair(containerOf(&pod.Spec, &c), &status, before, since)...)
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		add(c, pod.CreationTimestamp.Time)
	}
	for _, c := range pod.Spec.EphemeralContainers {
		add(corev1.Container(c.EphemeralContainerCommon), time.Now()) // nothing in a pod says when one was added
	}
	object.Containers = append(object.Containers, imageVolumes(&pod.Spec, statuses)...)
	object.Started = slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return s.ImageID != "" })
	return object
}

// pair gives a container its ImageID. When a pod's image is edited, its status describes the old
// container until the new one starts. The new ref then has no ID yet, and the old one keeps it.
func pair(c Container, status *corev1.ContainerStatus, before *Object, since time.Time) []Container {
	if status.ImageID == "" {
		c.Since = since
		return []Container{c}
	}
	if status.ContainerID != "" {
		c.instance = maphash.String(seed, status.ContainerID)
	}
	earlier, known := before.container(c.instance)
	if waiting := status.State.Waiting; known {
		c.startedAs = earlier.startedAs
	} else if waiting == nil || !slices.Contains(pullFailures, waiting.Reason) {
		c.startedAs = c.Image
	}
	if c.startedAs == c.Image {
		c.ImageID = shared(status.ImageID)
		return []Container{c}
	}
	old := Container{Name: c.Name, Image: c.startedAs, ImageID: shared(status.ImageID), Platform: c.Platform, NeverPull: c.NeverPull}
	if c.Since = earlier.Since; earlier.Image != c.Image {
		c.Since = time.Now()
	}
	if old.Image == "" || status.State.Waiting != nil {
		return []Container{c}
	}
	return []Container{c, old}
}

func (o *Object) container(instance uint64) (Container, bool) {
	if o != nil && instance != 0 {
		if i := slices.IndexFunc(o.Containers, func(c Container) bool { return c.instance == instance }); i >= 0 {
			return o.Containers[i], true
		}
	}
	return Container{}, false
}
