package workload

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	k8svalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
)

// The labels on a pool's objects, and the scheduling gate on its pods. In this package and in package
// cluster, a "host" is a Kubernetes node, as opposed to a Garage node.
const (
	PoolLabel = meta.Group + "/node-local-pool"
	// HostLabel is also set as an annotation, which holds the full name even if it is too long for a label.
	HostLabel      = meta.Group + "/kubernetes-node"
	ActivationGate = meta.Group + "/node-local-pool-activation"
)

const (
	// poolTier is the TierLabel of a pool's objects. It keeps the pods out of the storage tier's default
	// PodDisruptionBudget, whose maxUnavailable cannot count the pods of a DaemonSet.
	poolTier = "node-local"
	// maxNodeNameLength is the limit that the GarageNode CRD sets for a name.
	maxNodeNameLength = 52
)

// InPool reports whether the member belongs to a node-local pool.
func (m Member) InPool() bool { return m.Pool() != "" }

// Pool returns the name of the member's pool, or "" if it is not in a pool.
func (m Member) Pool() string {
	if m.Node == nil {
		return ""
	}
	return m.Node.Spec.NodeLocalPoolName
}

// Host returns the name of the Kubernetes node that a pool member runs on. The member must be in a pool.
func (m Member) Host() string { return m.Node.Spec.KubernetesNodeName }

// DaemonSetName returns the name of a pool's DaemonSet.
func DaemonSetName(cluster, pool string) string { return cluster + "-" + TierStorage + "-" + pool }

// PoolMemberName returns the name of a pool's member on a host, which is also the name of its GarageNode.
func PoolMemberName(cluster, pool, host string) string {
	suffix := "-" + names.Hash(cluster, pool, host)[:nameHashLength]
	prefix := cluster + "-" + pool
	prefix = prefix[:min(len(prefix), maxNodeNameLength-len(suffix))]
	return strings.TrimRight(prefix, "-") + suffix
}

// PoolLabels returns the labels that select a pool's objects.
func PoolLabels(cluster, pool string) labels.Set {
	return labels.Merge(TierLabels(cluster, poolTier), labels.Set{PoolLabel: pool})
}

// SetHostLabel sets HostLabel on an object, as both a label and an annotation.
func SetHostLabel(object *metav1.ObjectMeta, host string) {
	value := host
	if len(k8svalidation.IsValidLabelValue(host)) > 0 {
		value = "sha256-" + names.Hash(host)
	}
	metav1.SetMetaDataLabel(object, HostLabel, value)
	metav1.SetMetaDataAnnotation(object, HostLabel, host)
}

// HostAffinity returns a node affinity that matches exactly the given hosts.
func HostAffinity(hosts []string) *corev1.Affinity {
	// A term can name only one host. Without hosts, a single empty term matches nothing.
	terms := make([]corev1.NodeSelectorTerm, max(len(hosts), 1))
	for i, host := range hosts {
		terms[i].MatchFields = []corev1.NodeSelectorRequirement{{
			Key:      metav1.ObjectNameField,
			Operator: corev1.NodeSelectorOpIn,
			Values:   []string{host},
		}}
	}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms},
	}}
}

// Hosts returns the hosts in a pod's node affinity, and is the inverse of HostAffinity. The DaemonSet
// controller narrows the affinity of each pod that it creates to that pod's one host.
func Hosts(pod corev1.PodSpec) []string {
	if pod.Affinity == nil || pod.Affinity.NodeAffinity == nil {
		return nil
	}
	required := pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return nil
	}

	var hosts []string
	for _, term := range required.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			hosts = append(hosts, field.Values...)
		}
	}
	return hosts
}

// PoolPodTemplate returns a pool's pod template, without a node affinity. The pod runs as root, because root
// owns the host directories, but it has no capabilities.
func PoolPodTemplate(
	cluster *v1beta2.GarageCluster,
	pool v1beta2.NodeLocalPool,
	defaults Defaults,
	configName string,
) (corev1.PodTemplateSpec, error) {
	resources := ptr.Deref(pool.PodTemplate.Resources, cluster.Spec.Storage.Resources)
	template := baseTemplate(cluster, defaults, PoolLabels(cluster.Name, pool.Name), resources)
	pod := &template.Spec
	pod.PriorityClassName = pool.PodTemplate.PriorityClassName
	pod.SchedulingGates = []corev1.PodSchedulingGate{{Name: ActivationGate}}
	pod.SecurityContext.RunAsUser = new(int64(0))

	config := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configName}}
	pod.Volumes = []corev1.Volume{{Name: configVolume, VolumeSource: corev1.VolumeSource{ConfigMap: config}}}
	mount(pod, MetadataVolume, metadataDir, hostPathSource(pool.Metadata))
	mount(pod, DataVolume, dataDir, hostPathSource(pool.Data))

	pod.Containers[0].Env = append(pod.Containers[0].Env,
		envFromSecret("GARAGE_RPC_SECRET", configName, secrets.RPCSecretKey),
		envFromSecret("GARAGE_ADMIN_TOKEN", configName, secrets.AdminTokenKey),
		envFromSecret("GARAGE_METRICS_TOKEN", configName, secrets.MetricsTokenKey),
	)
	return withRevision(template)
}

func hostPathSource(dir v1beta2.HostPath) corev1.VolumeSource {
	return corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: dir.HostPath, Type: &dir.HostPathType}}
}

func envFromSecret(variable, secret, key string) corev1.EnvVar {
	selector := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key}
	return corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: selector}}
}
