package informers

import (
	"hash/maphash"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxStatusDelay is more than a kubelet takes to report that a pod has ended.
const maxStatusDelay = 30 * time.Second

var seed = maphash.MakeSeed()

// pullFailureReasons are the kubelet's reasons for a container that waits because its image cannot be pulled.
var pullFailureReasons = []string{
	"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable",
}

// fromPod reduces a pod to its images. previous is the pod's last Object, or nil.
func fromPod(pod *corev1.Pod, previous *Object, ownerKeys OwnerKeys) *Object {
	spec := &pod.Spec
	statuses := slices.Concat(
		pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses)

	object := fromMeta(pod, ownerKeys)
	object.Kind = "Pod"
	object.Node = intern(spec.NodeName)
	object.EndedAt = podEndTime(pod, statuses, previous)
	object.Started = slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return s.ImageID != "" })
	object.addCredentials(spec)

	add := func(container *corev1.Container, addedAt time.Time) {
		status := findStatus(statuses, container.Name)
		object.addPodContainer(newContainer(spec, container), status, previous, addedAt)
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		add(&container, pod.CreationTimestamp.Time)
	}
	for _, ephemeral := range spec.EphemeralContainers {
		container := corev1.Container(ephemeral.EphemeralContainerCommon)
		add(&container, time.Now()) // A pod does not say when an ephemeral container was added.
	}
	object.addImageVolumes(spec, statuses)
	return object
}

// podEndTime returns when a finished pod ended, and zero for any other pod. previous may be nil.
func podEndTime(pod *corev1.Pod, statuses []corev1.ContainerStatus, previous *Object) time.Time {
	if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
		return time.Time{}
	}
	if previous != nil && !previous.CreationTimestamp.Equal(&pod.CreationTimestamp) {
		previous = nil // It only had the same name.
	}
	if previous != nil && !previous.EndedAt.IsZero() {
		return previous.EndedAt
	}

	end, isReported := reportedEnd(pod, statuses)
	// A pod that was running a moment ago has not ended long ago, whatever its node's clock says.
	if previous != nil && (!isReported || time.Since(end) > maxStatusDelay) {
		return time.Now().UTC().Truncate(time.Second)
	}
	return end
}

// reportedEnd returns when the pod's last container terminated. If one has no such time, as when its node was lost, it
// returns the time of the pod's last change, and false.
func reportedEnd(pod *corev1.Pod, statuses []corev1.ContainerStatus) (end time.Time, isReported bool) {
	times, isReported := []time.Time{pod.CreationTimestamp.UTC()}, true
	for i := range statuses {
		if terminated := statuses[i].State.Terminated; terminated != nil && terminated.FinishedAt.Unix() > 0 {
			times = append(times, terminated.FinishedAt.UTC())
		} else if statuses[i].ImageID != "" {
			isReported = false
		}
	}
	for i := 0; i < len(pod.Status.Conditions) && !isReported; i++ {
		times = append(times, pod.Status.Conditions[i].LastTransitionTime.UTC())
	}
	return slices.MaxFunc(times, time.Time.Compare), isReported
}

func findStatus(statuses []corev1.ContainerStatus, name string) *corev1.ContainerStatus {
	for i := range statuses {
		if statuses[i].Name == name {
			return &statuses[i]
		}
	}
	return nil
}

// addPodContainer adds a container with the ImageID from its status, which may be nil.
//
// After a pod's image is edited, the status describes the old container until the new one starts. The new
// ref must not get the old ImageID, so it is added without one. The old ref is added too, while it still runs.
func (o *Object) addPodContainer(c Container, status *corev1.ContainerStatus, previous *Object, addedAt time.Time) {
	if status == nil || status.ImageID == "" {
		c.WaitingSince = addedAt
		c.Stuck = isStuck(status)
		o.Containers = append(o.Containers, c)
		return
	}

	if status.ContainerID != "" {
		c.idHash = maphash.String(seed, status.ContainerID)
	}
	earlier, seenBefore := previous.findContainer(c.idHash)
	switch {
	case seenBefore:
		c.startedImage = earlier.startedImage
	case !isPullFailing(status):
		c.startedImage = c.Image
	}

	if c.startedImage == c.Image {
		c.ImageID = intern(status.ImageID)
		// When a container ends, its imageID can change to another repository's name for the same content.
		if status.State.Terminated != nil && earlier.ImageID != "" {
			c.ImageID = earlier.ImageID
		}
		c.StartedAt = previous.startOf(c.Name, c.ImageID, status)
		o.Containers = append(o.Containers, c)
		return
	}

	c.WaitingSince = earlier.WaitingSince
	if justEdited := earlier.Image != c.Image; justEdited {
		c.WaitingSince = time.Now()
	}
	o.Containers = append(o.Containers, c)

	if oldStillRuns := c.startedImage != "" && status.State.Waiting == nil; oldStillRuns {
		o.Containers = append(o.Containers, Container{
			Name:      c.Name,
			Image:     c.startedImage,
			ImageID:   intern(status.ImageID),
			StartedAt: previous.startOf(c.Name, status.ImageID, status),
			Platform:  c.Platform,
			NeverPull: c.NeverPull,
		})
	}
}

// startOf returns when a container first started with an image. It may be called on a nil Object.
func (o *Object) startOf(name, imageID string, status *corev1.ContainerStatus) time.Time {
	if o != nil {
		for i := range o.Containers {
			if c := &o.Containers[i]; c.Name == name && c.ImageID == imageID {
				return c.StartedAt
			}
		}
	}

	var started metav1.Time
	switch state, last := &status.State, status.LastTerminationState.Terminated; {
	case state.Running != nil:
		started = state.Running.StartedAt
	case state.Terminated != nil:
		started = state.Terminated.StartedAt
	case last != nil:
		started = last.StartedAt
	}
	// A container that failed to start has the time 1970.
	if started.Unix() <= 0 {
		return time.Now().UTC().Truncate(time.Second)
	}
	return started.UTC()
}

func isStuck(status *corev1.ContainerStatus) bool {
	if status == nil || status.State.Waiting == nil {
		return false
	}
	return !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, status.State.Waiting.Reason)
}

func isPullFailing(status *corev1.ContainerStatus) bool {
	waiting := status.State.Waiting
	return waiting != nil && slices.Contains(pullFailureReasons, waiting.Reason)
}

// findContainer may be called on a nil Object.
func (o *Object) findContainer(idHash uint64) (Container, bool) {
	if o == nil || idHash == 0 {
		return Container{}, false
	}
	for i := range o.Containers {
		if o.Containers[i].idHash == idHash {
			return o.Containers[i], true
		}
	}
	return Container{}, false
}
