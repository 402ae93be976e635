package informers

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var ignoreUnexported = cmp.Options{
	cmpopts.IgnoreUnexported(Container{}), cmpopts.IgnoreFields(Container{}, "StartedAt"),
}

func TestAnEditedImageNeverGetsTheOldContainersDigest(t *testing.T) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	pullFailed := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}
	oldRunning := corev1.ContainerStatus{ContainerID: "1", ImageID: "A", State: running}
	oldStopped := corev1.ContainerStatus{ContainerID: "1", ImageID: "A", State: pullFailed}
	newRunning := corev1.ContainerStatus{ContainerID: "2", ImageID: "B", State: running}
	oldImage := Container{Image: "v1", ImageID: "A"}

	// The steps are successive updates of one pod.
	steps := []struct {
		name            string
		image           string
		status          corev1.ContainerStatus
		watcherRestarts bool
		want            []Container
	}{
		{name: "the pod runs", image: "v1", status: oldRunning, want: []Container{oldImage}},
		{name: "it crashes while its registry is down", image: "v1", status: oldStopped, want: []Container{oldImage}},
		{name: "its image is edited", image: "v2", status: oldRunning, want: []Container{{Image: "v2"}, oldImage}},
		{name: "it is slow to stop", image: "v2", status: oldRunning, want: []Container{{Image: "v2"}, oldImage}},
		{name: "the new image does not exist", image: "v2", status: oldStopped, want: []Container{{Image: "v2"}}},
		{
			name:            "the watcher restarts",
			image:           "v2",
			status:          oldStopped,
			watcherRestarts: true,
			want:            []Container{{Image: "v2"}},
		},
		{name: "the new image starts", image: "v2", status: newRunning, want: []Container{{Image: "v2", ImageID: "B"}}},
	}
	var object *Object
	for _, step := range steps {
		if step.watcherRestarts {
			object = nil
		}
		object = fromPod(&corev1.Pod{
			Spec:   corev1.PodSpec{Containers: []corev1.Container{{Image: step.image}}},
			Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{step.status}},
		}, object, nil)

		ignoreWait := cmpopts.IgnoreFields(Container{}, "WaitingSince")
		if diff := cmp.Diff(step.want, object.Containers, ignoreUnexported, ignoreWait); diff != "" {
			t.Errorf("%s (-want +got):\n%s", step.name, diff)
		}
	}
}

func TestAPodKeepsEveryContainerAndItsPullSettings(t *testing.T) {
	got := fromPod(&corev1.Pod{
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
	}, nil, nil)

	want := &Object{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod"},
		Kind:       "Pod",
		Started:    true,
		Containers: []Container{
			{Name: "init", Image: "setup", ImageID: "A"},
			{Name: "main", Image: "loaded", ImageID: "B", NeverPull: true},
		},
		PullSecrets:     []string{"prod/a", "prod/b"},
		ServiceAccounts: []string{"prod/default"},
	}
	if diff := cmp.Diff(want, got, ignoreUnexported); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestThePlatformComesFromNodeLabels(t *testing.T) {
	tests := []struct{ name, os, architecture, want string }{
		{name: "both labels", os: "windows", architecture: "amd64", want: "windows/amd64"},
		{name: "the OS defaults to Linux", architecture: "arm64", want: "linux/arm64"},
		{name: "no architecture", os: "linux", want: ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			labels := map[string]string{corev1.LabelOSStable: tt.os, corev1.LabelArchStable: tt.architecture}
			if got := Platform(labels); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestAContainerKeepsItsFirstStartUntilItsDigestChanges(t *testing.T) {
	var object *Object
	for _, step := range []struct {
		imageID         string
		startedAt, want int64
	}{{"a", 100, 100}, {"a", 200, 100}, {"b", 300, 300}} {
		running := &corev1.ContainerStateRunning{StartedAt: metav1.Unix(step.startedAt, 0)}
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "app"}}}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{
			{Name: "main", ImageID: step.imageID, State: corev1.ContainerState{Running: running}},
		}
		if object = fromPod(pod, object, nil); object.Containers[0].StartedAt.Unix() != step.want {
			t.Errorf("after %+v the start is %s", step, object.Containers[0].StartedAt)
		}
	}
}

func TestAPodOnALostNodeEndsWhenItFailsAndNotWhenItWasCreated(t *testing.T) {
	created, disrupted := metav1.Unix(100, 0), metav1.Unix(900, 0)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: created}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{
		{ImageID: "a", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: created}}},
	}
	running := fromPod(pod, nil, nil)
	pod.Status.Phase = corev1.PodFailed
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, LastTransitionTime: disrupted}}

	if watched := fromPod(pod, running, nil).EndedAt; time.Since(watched) > time.Minute {
		t.Errorf("a pod that was running until now ended at %s", watched)
	}
	if listed := fromPod(pod, nil, nil).EndedAt; !listed.Equal(disrupted.Time) {
		t.Errorf("a pod that had failed before the watcher started ended at %s", listed)
	}
}

func TestAContainerKeepsItsImageIDWhenItEnds(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "app"}}}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", ContainerID: "1", ImageID: "app@a"}}
	running := fromPod(pod, nil, nil)
	status := &pod.Status.ContainerStatuses[0]
	status.ImageID, status.State.Terminated = "other@b", &corev1.ContainerStateTerminated{}
	if got := fromPod(pod, running, nil).Containers[0].ImageID; got != "app@a" {
		t.Errorf("got %s", got)
	}
}
