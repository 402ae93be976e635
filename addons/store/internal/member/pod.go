package member

import (
	"cmp"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
)

// Manager is the value of owned.Label.
const Manager = "stocktake-store"

// The labels and annotations of a node's objects.
const (
	ClusterLabel = meta.Group + "/cluster"
	TierLabel    = meta.Group + "/tier"
	NodeLabel    = meta.Group + "/node"
	// ServingLabel is "true" on the pods that the clients' Services lead to.
	ServingLabel = meta.Group + "/serving"
	// RevisionAnnotation is a hash of the rest of the pod's template.
	RevisionAnnotation = meta.Group + "/revision"
	// IDAnnotation is on the metadata claim, or on a pool's GarageNode, from before the node gets a role until it has been drained.
	IDAnnotation = meta.Group + "/node-id"
	// FactorAnnotation is the replication factor that a claim's contents were written under.
	FactorAnnotation = meta.Group + "/replication-factor"
)

// The names of the volumes, which are the ends of the claims' names, and of the ports.
const (
	Metadata  = "metadata"
	Data      = "data"
	S3Port    = "s3"
	RPCPort   = "rpc"
	AdminPort = "admin"
)

const metadataDir, dataDir, configDir, configVolume = "/var/lib/garage/meta", "/var/lib/garage/data", "/etc/garage", "config"

// Defaults are the installation's settings for the nodes' pods.
type Defaults struct {
	Image string `json:"image"`
	// RunAsUser is nil where the cluster assigns it, and so is FSGroup.
	RunAsUser *int64 `json:"runAsUser"`
	FSGroup   *int64 `json:"fsGroup"`
	// ImagePullSecrets have to be in each cluster's namespace.
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets"`
}

// Selector selects a cluster's objects, or those of one tier.
func Selector(cluster, tier string) labels.Set {
	set := labels.Set{owned.Label: Manager, ClusterLabel: cluster}
	if tier != "" {
		set[TierLabel] = tier
	}
	return set
}

// Serving selects those of the Selector's pods that can answer a client.
func Serving(cluster, tier string) labels.Set {
	return labels.Merge(Selector(cluster, tier), labels.Set{ServingLabel: "true"})
}

// Labels select the node's objects.
func (m Member) Labels(cluster string) labels.Set {
	return labels.Merge(Selector(cluster, m.Tier), labels.Set{NodeLabel: m.Name})
}

// Claim names one of a node's claims.
func Claim(node, volume string) string { return node + "-" + volume }

// Service names the Service at which its peers reach a node.
func Service(node string) string { return node + "-rpc" }

// ConfigOf names the Secret that a pod runs with.
func ConfigOf(pod corev1.PodSpec) string {
	for _, volume := range pod.Volumes {
		if volume.Name == configVolume && volume.Secret != nil {
			return volume.Secret.SecretName
		} else if volume.Name == configVolume && volume.ConfigMap != nil { // a pool's has the same name
			return volume.ConfigMap.Name
		}
	}
	return ""
}

// Template returns the node's pod, which passes Pod Security "restricted". Any change to what this
// returns restarts every node of every cluster.
func (m Member) Template(cluster *v1beta2.GarageCluster, defaults Defaults, config string) (corev1.PodTemplateSpec, error) {
	apart := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: metav1.SetAsLabelSelector(Selector(cluster.Name, m.Tier))}
	template := barePod(cluster, defaults, m.Labels(cluster.Name), m.Spec.Resources)
	pod, security := &template.Spec, template.Spec.SecurityContext
	pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: apart}},
	}}
	security.RunAsNonRoot, security.RunAsUser, security.FSGroup, security.FSGroupChangePolicy = new(true), defaults.RunAsUser, defaults.FSGroup, new(corev1.FSGroupChangeOnRootMismatch)
	pod.Volumes = []corev1.Volume{
		{Name: configVolume, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: config, Items: []corev1.KeyToPath{{Key: configFile, Path: configFile}}}}},
	}
	claim := func(volume string) corev1.VolumeSource {
		return corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: Claim(m.Name, volume)}}
	}
	if mount(pod, Metadata, metadataDir, claim(Metadata)); m.Tier == Storage {
		mount(pod, Data, dataDir, claim(Data))
	}
	return revised(template)
}

// barePod has no volumes yet.
func barePod(cluster *v1beta2.GarageCluster, defaults Defaults, own labels.Set, resources corev1.ResourceRequirements) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels.Merge(own, labels.Set{"app.kubernetes.io/name": "garage", "app.kubernetes.io/instance": cluster.Name})},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false), ImagePullSecrets: defaults.ImagePullSecrets,
			NodeSelector:    map[string]string{corev1.LabelOSStable: "linux"},
			SecurityContext: &corev1.PodSecurityContext{SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
			Containers:      []corev1.Container{container(cluster.Spec, defaults, resources)},
		},
	}
}

func revised(template corev1.PodTemplateSpec) (corev1.PodTemplateSpec, error) {
	text, err := json.Marshal(template)
	template.Annotations = map[string]string{RevisionAnnotation: names.Hash(string(text))}
	return template, err
}

func mount(pod *corev1.PodSpec, volume, dir string, source corev1.VolumeSource) {
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: volume, VolumeSource: source})
	pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: dir})
}

func container(spec v1beta2.GarageClusterSpec, defaults Defaults, resources corev1.ResourceRequirements) corev1.Container {
	return corev1.Container{
		Name: "garage", Image: cmp.Or(spec.Image, defaults.Image), Command: []string{"/garage", "server"}, Resources: resources,
		Env: []corev1.EnvVar{{Name: "GARAGE_CONFIG_FILE", Value: configDir + "/" + configFile}, {Name: "NO_COLOR", Value: "1"}},
		Ports: []corev1.ContainerPort{
			{Name: S3Port, ContainerPort: spec.S3API.BindPort}, {Name: RPCPort, ContainerPort: spec.Network.RPCBindPort}, {Name: AdminPort, ContainerPort: spec.Admin.BindPort},
		},
		VolumeMounts: []corev1.VolumeMount{{Name: configVolume, MountPath: configDir, ReadOnly: true}},
		// This fails without a quorum, which a restart would not bring back, so it is no liveness probe.
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/health", Port: intstr.FromString(AdminPort)}},
			PeriodSeconds: 2, TimeoutSeconds: 2,
		},
		// It serves until the Services have stopped sending it requests.
		Lifecycle:                &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 3}}},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}
