package jobspec

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/task"
)

// connectStore gives the upload container, and no other, its way into the store.
func (p pod) connectStore(upload *corev1.Container, request Request) {
	p.mount(upload, corev1.VolumeMount{Name: "output", MountPath: task.VolumeDir}, corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: request.Task.Output.Place},
	})
}
