package jobspec

import (
	"encoding/json"
	"errors"
	"path"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// JobLabel holds the name of the Job that a Secret is for.
const JobLabel = "stocktake.dev/job"

// SecretSuffixes end the names of a Job's Secrets, which start with its own.
var SecretSuffixes = []string{pullSuffix, storeSuffix}

const pullSuffix, storeSuffix = "-pull", "-store"

// secrets are apart, so that the container that pulls and the one that stores each get only their own.
func secrets(namespace string, request Request, labels map[string]string) (list []*corev1.Secret) {
	add := func(suffix string, data map[string][]byte) {
		meta := metav1.ObjectMeta{
			Namespace: namespace, Name: request.name() + suffix, OwnerReferences: request.Owners,
			Labels: merge(labels, map[string]string{JobLabel: request.name()}),
		}
		list = append(list, &corev1.Secret{ObjectMeta: meta, Data: data, Immutable: new(true)})
	}
	if len(request.Logins) > 0 {
		data, _ := json.Marshal(request.Logins) // strings always encode
		add(pullSuffix, map[string][]byte{path.Base(task.CredentialsFile): data})
	}
	if request.StoreKeys != nil {
		add(storeSuffix, request.StoreKeys)
	}
	return list
}

func (p pod) connectRegistry(puller *corev1.Container, request Request) {
	if len(request.Logins) > 0 {
		p.mount(puller, corev1.VolumeMount{Name: "pull-logins", MountPath: path.Dir(task.CredentialsFile), ReadOnly: true}, corev1.VolumeSource{
			Secret: &corev1.SecretVolumeSource{SecretName: request.name() + pullSuffix},
		})
	}
}

// connectStore uses the variables and mounts that the specification documents.
func (p pod) connectStore(upload *corev1.Container, request Request) {
	store := request.Task.Output
	if request.StoreKeys != nil {
		store.Secret = request.name() + storeSuffix
	}
	switch {
	case store.Type == kusari.OutputPVC:
		p.mount(upload, corev1.VolumeMount{Name: "output", MountPath: task.VolumeDir}, corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: store.Root},
		})
	case store.Type == kusari.OutputS3:
		setEnv(upload, "AWS_REGION", store.Region)
		setEnv(upload, "AWS_DEFAULT_REGION", store.Region)
		setEnv(upload, "S3_BUCKET", store.Root)
		setEnv(upload, "S3_PATH_PREFIX", store.Prefix)
		if store.Secret != "" {
			envFrom(upload, store.Secret)
		}
	case store.Secret != "":
		setEnv(upload, "DOCKER_CONFIG", task.DockerConfigDir)
		p.mount(upload, corev1.VolumeMount{Name: "docker-config", MountPath: task.DockerConfigDir, ReadOnly: true}, corev1.VolumeSource{
			Secret: &corev1.SecretVolumeSource{SecretName: store.Secret, Items: []corev1.KeyToPath{{Key: corev1.DockerConfigJsonKey, Path: "config.json"}}},
		})
	}
}

// askInjector has the injector add-on give the output's credentials to the container that uploads, and to no other.
func askInjector(settings *Settings, vault *kusari.VaultCredentials) error {
	if vault == nil {
		return nil
	} else if !settings.Injector {
		return errors.New("spec.output.vault is set, and needs the chart's injector.enabled and injector.nri.enabled: turn them on, or use credentialsSecretName")
	}
	settings.Pod.Labels[vaultref.Label] = "true"
	for setting, value := range map[string]string{
		vaultref.SettingRole: vault.Role, vaultref.SettingPath: vault.Path, vaultref.SettingMode: vaultref.ModeJSON,
		vaultref.SettingJSONKey: task.VaultEnvVar, vaultref.SettingContainers: UploadContainer,
	} {
		settings.Pod.Annotations[vaultref.Prefix+"output."+setting] = value
	}
	return nil
}

func (p pod) connectCache(scanner *corev1.Container) {
	cache := p.settings.Cache
	if scanner.Args = append(scanner.Args, "--cache-dir="+cacheDir); !cache.Size.IsZero() {
		scanner.Args = append(scanner.Args, "--cache-size="+cache.Size.String())
	}
	p.mount(scanner, corev1.VolumeMount{Name: "layer-cache", MountPath: cacheDir}, corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: cache.ClaimName},
	})
}

func (p pod) connectProxy(c *corev1.Container) {
	if secret := p.settings.Proxy.Secret; secret != "" {
		envFrom(c, secret)
	}
}

func envFrom(c *corev1.Container, secret string) {
	c.EnvFrom = append(c.EnvFrom, corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: secret}}})
}
