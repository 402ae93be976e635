package track

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/outcome"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestTheCacheKeepsWhatExplainsAPod(t *testing.T) {
	limited := corev1.PodSpec{InitContainers: []corev1.Container{{
		Name:      jobspec.ScanContainer,
		Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"memory": resource.MustParse("4Gi")}},
	}}}
	oomKilled := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}}

	tests := []struct {
		name   string
		status corev1.PodStatus
	}{
		{name: "an unschedulable pod", status: unschedulable},
		{name: "an OOM-killed pod", status: scannerIn(corev1.PodFailed, oomKilled)},
		{name: "an evicted pod", status: corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted", Message: "disk"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			pod := &corev1.Pod{Spec: limited, Status: tt.status}
			full := []*corev1.Pod{pod}
			trimmed := []*corev1.Pod{testenv.Must(trim(pod.DeepCopy()))(t).(*corev1.Pod)}

			job := &batchv1.Job{}
			if diff := cmp.Diff(outcome.Stalled(job, full), outcome.Stalled(job, trimmed)); diff != "" {
				t.Errorf("stall (-full +trimmed):\n%s", diff)
			}
			if diff := cmp.Diff(outcome.LastFailure(full), outcome.LastFailure(trimmed)); diff != "" {
				t.Errorf("failure (-full +trimmed):\n%s", diff)
			}
		})
	}
}
