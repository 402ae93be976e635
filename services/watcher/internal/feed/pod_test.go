package feed

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAnEditedImageNeverTakesTheOldContainersDigest(t *testing.T) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	refused := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}
	var last *Object
	for _, step := range []struct {
		name, image, container, imageID string
		state                           corev1.ContainerState
		forget                          bool
		want                            string
	}{
		{"it runs", "v1", "1", "A", running, false, "v1=A"},
		{"it crashed, and its registry is down", "v1", "1", "A", refused, false, "v1=A"},
		{"it is edited", "v2", "1", "A", running, false, "v2= v1=A"},
		{"it is slow to stop", "v2", "1", "A", running, false, "v2= v1=A"},
		{"the new image does not exist", "v2", "1", "A", refused, false, "v2="},
		{"the watcher restarts", "v2", "1", "A", refused, true, "v2="},
		{"the new image starts", "v2", "2", "B", running, false, "v2=B"},
	} {
		if step.forget {
			last = nil
		}
		last = fromPod(&corev1.Pod{
			Spec:   corev1.PodSpec{Containers: []corev1.Container{{Image: step.image}}},
			Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{ContainerID: step.container, ImageID: step.imageID, State: step.state}}},
		}, last)
		var got []string
		for _, c := range last.Containers {
			got = append(got, c.Image+"="+c.ImageID)
		}
		if strings.Join(got, " ") != step.want {
			t.Errorf("%s: got %v, want %s", step.name, got, step.want)
		}
	}
}
