package binder

import (
	"maps"
	"path"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// files maps the path of each file to its content.
type files map[string]string

// filesIn returns the files that a Secret's data becomes when it is mounted at a directory.
func filesIn(directory string, data map[string]string) files {
	mounted := files{}
	for key, value := range data {
		mounted[path.Join(directory, key)] = value
	}
	return mounted
}

// mountedFiles stands in for kubelet. It returns the files that the Secret volumes of a Deployment would give to its
// first container.
func (f fixture) mountedFiles(name string) files {
	var deployment appsv1.Deployment
	testenv.Check(f.T, f.Get(f.Context(), client.ObjectKey{Namespace: f.namespace, Name: name}, &deployment))
	pod := deployment.Spec.Template.Spec

	volumes := map[string]corev1.Volume{}
	for _, volume := range pod.Volumes {
		volumes[volume.Name] = volume
	}
	all := files{}
	for _, mount := range pod.Containers[0].VolumeMounts {
		data := f.Secret(f.T, f.namespace, volumes[mount.Name].Secret.SecretName)
		maps.Copy(all, filesIn(mount.MountPath, data))
	}
	return all
}

func (f fixture) awaitFiles(deployment string, want files) {
	f.Helper()
	testenv.Eventually(f.T, func() error { return diffError("files of "+deployment, want, f.mountedFiles(deployment)) })
}
