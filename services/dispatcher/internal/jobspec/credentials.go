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

// JobLabel holds the name of the Job that a Secret belongs to.
const JobLabel = "stocktake.dev/job"

// SecretSuffixes are appended to a Job's name to name its Secrets.
var SecretSuffixes = []string{pullSecretSuffix, outputSecretSuffix, catalogSecretSuffix}

const (
	pullSecretSuffix    = "-pull"
	outputSecretSuffix  = "-store"
	catalogSecretSuffix = "-catalog"
)

// jobSecrets returns separate Secrets for pulling and for uploading, so that each container gets only
// the credentials that it needs.
func jobSecrets(
	namespace string, request Request, catalogData map[string][]byte, jobLabels map[string]string,
) []*corev1.Secret {
	newSecret := func(suffix string, data map[string][]byte) *corev1.Secret {
		return &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace:       namespace,
				Name:            request.jobName() + suffix,
				OwnerReferences: request.Owners,
				Labels:          merge(jobLabels, map[string]string{JobLabel: request.jobName()}),
			},
			Data:      data,
			Immutable: new(true),
		}
	}

	var secrets []*corev1.Secret
	if len(request.PullCredentials) > 0 {
		encoded, _ := json.Marshal(request.PullCredentials) // Encoding strings cannot fail.
		data := map[string][]byte{path.Base(task.CredentialsFile): encoded}
		secrets = append(secrets, newSecret(pullSecretSuffix, data))
	}
	if request.OutputSecretData != nil {
		secrets = append(secrets, newSecret(outputSecretSuffix, request.OutputSecretData))
	}
	if catalogData != nil {
		secrets = append(secrets, newSecret(catalogSecretSuffix, catalogData))
	}
	return secrets
}

func (p podBuilder) addPullCredentials(puller *corev1.Container) {
	if len(p.request.PullCredentials) == 0 {
		return
	}
	mount := corev1.VolumeMount{Name: "pull-logins", MountPath: path.Dir(task.CredentialsFile), ReadOnly: true}
	p.mount(puller, mount, corev1.VolumeSource{
		Secret: &corev1.SecretVolumeSource{SecretName: p.request.jobName() + pullSecretSuffix},
	})
}

// addOutput gives the upload container its token for the catalog, and the output's volume or credentials. The names
// of these variables and mounts are documented, so they must not change.
func (p podBuilder) addOutput(upload *corev1.Container) {
	p.addCatalogToken(upload)
	destination := p.request.Task.Output
	secret := destination.Secret
	if p.request.OutputSecretData != nil {
		secret = p.request.jobName() + outputSecretSuffix
	}

	switch destination.Type {
	case kusari.OutputPVC:
		p.mount(upload, corev1.VolumeMount{Name: "output", MountPath: task.VolumeDir}, corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: destination.Root},
		})
	case kusari.OutputS3:
		setEnv(upload, "AWS_REGION", destination.Region)
		setEnv(upload, "AWS_DEFAULT_REGION", destination.Region)
		setEnv(upload, "S3_BUCKET", destination.Root)
		setEnv(upload, "S3_PATH_PREFIX", destination.Prefix)
		if secret != "" {
			addEnvFromSecret(upload, secret)
		}
	case kusari.OutputOCI:
		if secret != "" {
			p.addDockerConfig(upload, secret)
		}
	}
}

func (p podBuilder) addDockerConfig(upload *corev1.Container, secret string) {
	setEnv(upload, "DOCKER_CONFIG", task.DockerConfigDir)
	mount := corev1.VolumeMount{Name: "docker-config", MountPath: task.DockerConfigDir, ReadOnly: true}
	p.mount(upload, mount, corev1.VolumeSource{
		Secret: &corev1.SecretVolumeSource{
			SecretName: secret,
			Items:      []corev1.KeyToPath{{Key: corev1.DockerConfigJsonKey, Path: "config.json"}},
		},
	})
}

// requestVaultInjection annotates the pod so that the injector add-on gives the output's credentials to
// the upload container, and to no other container.
func requestVaultInjection(settings *Settings, vault *kusari.VaultCredentials) error {
	if vault == nil {
		return nil
	}
	if !settings.Injector {
		return errors.New("spec.output.vault is set, and needs the chart's injector.enabled and injector.nri.enabled: " +
			"turn them on, or use credentialsSecretName")
	}

	const prefix = vaultref.Prefix + "output."
	settings.Pod.Labels[vaultref.Label] = "true"
	settings.Pod.Annotations[prefix+vaultref.SettingRole] = vault.Role
	settings.Pod.Annotations[prefix+vaultref.SettingPath] = vault.Path
	settings.Pod.Annotations[prefix+vaultref.SettingMode] = vaultref.ModeJSON
	settings.Pod.Annotations[prefix+vaultref.SettingJSONKey] = task.VaultEnvVar
	settings.Pod.Annotations[prefix+vaultref.SettingContainers] = UploadContainer
	return nil
}
