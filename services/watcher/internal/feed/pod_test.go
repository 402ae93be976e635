package feed

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

func TestAPodKeepsEveryContainerAndHowItIsPulled(t *testing.T) {
	object := fromPod(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod"},
		Spec: corev1.PodSpec{
			InitContainers:   []corev1.Container{{Name: "init", Image: "setup"}},
			Containers:       []corev1.Container{{Name: "main", Image: "loaded", ImagePullPolicy: corev1.PullNever}},
			ImagePullSecrets: []corev1.LocalObjectReference{{Name: "a"}, {Name: "b"}},
		},
		Status: corev1.PodStatus{
			InitContainerStatuses: []corev1.ContainerStatus{{Name: "init", ImageID: "A"}},
			ContainerStatuses:     []corev1.ContainerStatus{{Name: "main", ImageID: "B"}},
		},
	}, nil)
	got := fmt.Sprint(object.Secrets, object.Accounts)
	for _, c := range object.Containers {
		got += fmt.Sprintf(" %s=%s,%t", c.Image, c.ImageID, c.NeverPull)
	}
	if want := "[prod/a prod/b] [prod/default] setup=A,false loaded=B,true"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
