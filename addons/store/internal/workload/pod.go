package workload

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
)

const (
	metadataDir  = "/var/lib/garage/meta"
	dataDir      = "/var/lib/garage/data"
	configDir    = "/etc/garage"
	configVolume = "config"
)

// Defaults are the settings for Garage pods from the chart's store.garage value.
type Defaults struct {
	Image string `json:"image"`
	// RunAsUser and FSGroup are nil on platforms that assign them, such as OpenShift.
	RunAsUser *int64 `json:"runAsUser"`
	FSGroup   *int64 `json:"fsGroup"`
	// ImagePullSecrets must exist in the namespace of each GarageCluster.
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets"`
}

// ConfigName returns the Config.Name that a pod runs with.
func ConfigName(pod corev1.PodSpec) string {
	for _, volume := range pod.Volumes {
		if volume.Name != configVolume {
			continue
		}
		if volume.Secret != nil {
			return volume.Secret.SecretName
		}
		if volume.ConfigMap != nil {
			return volume.ConfigMap.Name
		}
	}
	return ""
}

// Revision returns the revision of a pod or a pod template.
func Revision(object metav1.ObjectMeta) string { return object.Annotations[RevisionAnnotation] }

// PodTemplate returns the pod template of a member outside a pool. It meets the Pod Security Standard
// "restricted". Any change to the result restarts every node of every cluster.
func (m Member) PodTemplate(
	cluster *v1beta2.GarageCluster,
	defaults Defaults,
	configName string,
) (corev1.PodTemplateSpec, error) {
	template := baseTemplate(cluster, defaults, m.Labels(cluster.Name), m.Spec.Resources)
	pod := &template.Spec
	pod.Affinity = spreadOverHosts(TierLabels(cluster.Name, m.Tier))
	settings := m.Spec.Pod
	pod.TopologySpreadConstraints = settings.TopologySpreadConstraints
	pod.ServiceAccountName = settings.ServiceAccountName
	pod.Containers[0].ImagePullPolicy = settings.ImagePullPolicy
	pod.SecurityContext.RunAsNonRoot = new(true)
	pod.SecurityContext.RunAsUser = cmp.Or(settings.SecurityContext.RunAsUser, defaults.RunAsUser)
	pod.SecurityContext.RunAsGroup = settings.SecurityContext.RunAsGroup
	pod.SecurityContext.FSGroup = cmp.Or(settings.SecurityContext.FSGroup, defaults.FSGroup)
	pod.SecurityContext.FSGroupChangePolicy = new(corev1.FSGroupChangeOnRootMismatch)

	config := &corev1.SecretVolumeSource{
		SecretName: configName,
		Items:      []corev1.KeyToPath{{Key: configFile, Path: configFile}},
	}
	pod.Volumes = []corev1.Volume{{Name: configVolume, VolumeSource: corev1.VolumeSource{Secret: config}}}
	mount(pod, MetadataVolume, metadataDir, m.volumeSource(MetadataVolume, m.Spec.Storage.Metadata))
	if m.Tier == TierStorage {
		mount(pod, DataVolume, dataDir, m.volumeSource(DataVolume, m.Spec.Storage.Data))
	}
	return withRevision(template)
}

// IsEphemeral reports whether a member's pod keeps its identity in an emptyDir.
func IsEphemeral(pod corev1.PodSpec) bool {
	return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool {
		return v.Name == MetadataVolume && v.EmptyDir != nil
	})
}

func (m Member) volumeSource(name string, volume meta.Volume) corev1.VolumeSource {
	if volume.IsEmptyDir() {
		return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: volume.Size}}
	}
	return corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: PVCName(m.Name, name)},
	}
}

// spreadOverHosts prefers to schedule the selected pods on different Kubernetes nodes.
func spreadOverHosts(selector labels.Set) *corev1.Affinity {
	term := corev1.WeightedPodAffinityTerm{
		Weight: 100,
		PodAffinityTerm: corev1.PodAffinityTerm{
			TopologyKey:   corev1.LabelHostname,
			LabelSelector: metav1.SetAsLabelSelector(selector),
		},
	}
	return &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{term},
	}}
}

// baseTemplate returns what the pods of StatefulSets and of pools have in common. It has no volumes.
func baseTemplate(
	cluster *v1beta2.GarageCluster,
	defaults Defaults,
	selector labels.Set,
	resources corev1.ResourceRequirements,
) corev1.PodTemplateSpec {
	appLabels := labels.Set{"app.kubernetes.io/name": "garage", "app.kubernetes.io/instance": cluster.Name}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels.Merge(selector, appLabels)},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false),
			EnableServiceLinks:           new(false),
			ImagePullSecrets:             defaults.ImagePullSecrets,
			NodeSelector:                 map[string]string{corev1.LabelOSStable: "linux"},
			SecurityContext: &corev1.PodSecurityContext{
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{container(cluster.Spec, defaults, resources)},
		},
	}
}

func withRevision(template corev1.PodTemplateSpec) (corev1.PodTemplateSpec, error) {
	text, err := json.Marshal(template)
	template.Annotations = map[string]string{RevisionAnnotation: names.Hash(string(text))}
	return template, err
}

func mount(pod *corev1.PodSpec, volume, dir string, source corev1.VolumeSource) {
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: volume, VolumeSource: source})
	garage := &pod.Containers[0]
	garage.VolumeMounts = append(garage.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: dir})
}

func containerPorts(spec v1beta2.GarageClusterSpec) []corev1.ContainerPort {
	ports := []corev1.ContainerPort{
		{Name: S3Port, ContainerPort: spec.S3API.BindPort},
		{Name: RPCPort, ContainerPort: spec.Network.RPCBindPort},
		{Name: AdminPort, ContainerPort: spec.Admin.BindPort},
	}
	if port := spec.WebPort(); port != 0 {
		ports = append(ports, corev1.ContainerPort{Name: WebPort, ContainerPort: port})
	}
	return ports
}

func container(
	spec v1beta2.GarageClusterSpec,
	defaults Defaults,
	resources corev1.ResourceRequirements,
) corev1.Container {
	return corev1.Container{
		Name:      "garage",
		Image:     cmp.Or(spec.Image, defaults.Image),
		Command:   []string{"/garage", "server"},
		Resources: resources,
		Env: []corev1.EnvVar{
			{Name: "GARAGE_CONFIG_FILE", Value: configDir + "/" + configFile},
			{Name: "NO_COLOR", Value: "1"},
		},
		Ports:        containerPorts(spec),
		VolumeMounts: []corev1.VolumeMount{{Name: configVolume, MountPath: configDir, ReadOnly: true}},
		// /health fails without a quorum. A restart would not restore the quorum, so there is no liveness probe.
		ReadinessProbe: &corev1.Probe{
			ProbeHandler: corev1.ProbeHandler{
				HTTPGet: &corev1.HTTPGetAction{Path: "/health", Port: intstr.FromString(AdminPort)},
			},
			PeriodSeconds:  2,
			TimeoutSeconds: 2,
		},
		// A stopping pod keeps serving until the Services no longer route requests to it.
		Lifecycle: &corev1.Lifecycle{
			PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 3}},
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}
