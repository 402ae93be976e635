package outcome

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAJobIsStalledOnlyWhileItWaitsForAContainer(t *testing.T) {
	at := metav1.Date(2026, time.January, 2, 0, 0, 0, 0, time.UTC)
	scanning := corev1.ContainerStatus{Name: scan, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}
	scanned := exited(scan, 0, "")
	scanned.State.Terminated.FinishedAt = at
	uploadWaiting := corev1.ContainerStatus{Name: upload, State: corev1.ContainerState{
		Waiting: &corev1.ContainerStateWaiting{Message: `secret "keys" not found`},
	}}

	tests := []struct {
		name string
		job  *batchv1.Job
		pods []*corev1.Pod
		want *Stall
	}{{
		name: "an init container is running",
		job:  activeJob,
		pods: podWith(scanning),
	}, {
		name: "the Job is between retries",
		job:  &batchv1.Job{Status: batchv1.JobStatus{Failed: 1}},
	}, {
		name: "the Job has never had a pod",
		job:  &batchv1.Job{ObjectMeta: metav1.ObjectMeta{UID: "job", CreationTimestamp: at}},
		want: &Stall{Since: at.Time, InvolvedObject: "job"},
	}, {
		name: "the upload cannot start after the scan",
		job:  activeJob,
		pods: podWith(scanned, uploadWaiting),
		want: &Stall{Since: at.Time, Cause: `output-upload: secret "keys" not found`},
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if diff := cmp.Diff(tt.want, Stalled(tt.job, tt.pods)); diff != "" {
				t.Errorf("stall (-want +got):\n%s", diff)
			}
		})
	}
}
