package jobspec

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/task"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// connectStore gives the upload container, and no other, its way into the store. The variables and
// mounts are those that the specification documents.
func (p pod) connectStore(upload *corev1.Container, request Request) {
	switch store := request.Task.Output; store.Type {
	case kusari.OutputPVC:
		p.mount(upload, corev1.VolumeMount{Name: "output", MountPath: task.VolumeDir}, corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: store.Place},
		})
	case kusari.OutputS3:
		upload.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: store.Secret}}}}
		setEnv(upload, "AWS_REGION", store.Region)
		setEnv(upload, "AWS_DEFAULT_REGION", store.Region)
		setEnv(upload, "S3_BUCKET", store.Place)
		setEnv(upload, "S3_PATH_PREFIX", store.Prefix)
	case kusari.OutputOCI:
		setEnv(upload, "DOCKER_CONFIG", task.DockerConfigDir)
		p.mount(upload, corev1.VolumeMount{Name: "docker-config", MountPath: task.DockerConfigDir, ReadOnly: true}, corev1.VolumeSource{
			Secret: &corev1.SecretVolumeSource{SecretName: store.Secret, Items: []corev1.KeyToPath{{Key: corev1.DockerConfigJsonKey, Path: "config.json"}}},
		})
	}
}
