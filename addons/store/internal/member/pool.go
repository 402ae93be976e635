package member

import (
	"strings"

	"github.com/pelletier/go-toml/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/reach"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
)

// The labels of a pool's objects, and the gate that each of its pods starts behind.
const (
	PoolLabel = meta.Group + "/node-local-pool"
	// HostLabel is also an annotation, which has the whole of a long name.
	HostLabel      = meta.Group + "/kubernetes-node"
	ActivationGate = meta.Group + "/node-local-pool-activation"
)

// poolTier keeps a pool's pods out of the storage tier's disruption budget, which cannot count a DaemonSet's.
const poolTier = "node-local"

// Pool names the member's, if it is in one.
func (m Member) Pool() string {
	if m.Node == nil {
		return ""
	}
	return m.Node.Spec.NodeLocalPoolName
}

// PoolSet names a pool's DaemonSet.
func PoolSet(cluster, pool string) string { return cluster + "-" + Storage + "-" + pool }

// PoolNode names a pool's member on a Kubernetes node.
func PoolNode(cluster, pool, host string) string {
	readable := cluster + "-" + pool
	return strings.TrimRight(readable[:min(len(readable), 41)], "-") + "-" + names.Hash(cluster, pool, host)[:10]
}

// PoolLabels select a pool's objects.
func PoolLabels(cluster, pool string) labels.Set {
	return labels.Merge(Selector(cluster, poolTier), labels.Set{PoolLabel: pool})
}

// MarkHost says on an object which Kubernetes node it is for.
func MarkHost(object *metav1.ObjectMeta, host string) {
	value := host
	if len(validation.IsValidLabelValue(host)) > 0 {
		value = "sha256-" + names.Hash(host)
	}
	metav1.SetMetaDataLabel(object, HostLabel, value)
	metav1.SetMetaDataAnnotation(object, HostLabel, host)
}

// OnHosts is the affinity to just those Kubernetes nodes. With none it matches no node.
func OnHosts(hosts []string) *corev1.Affinity {
	terms := make([]corev1.NodeSelectorTerm, max(len(hosts), 1))
	for i, host := range hosts { // a term can name only one
		terms[i].MatchFields = []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{host}}}
	}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms}}}
}

// Hosts reverses OnHosts. A DaemonSet's pod has just its own.
func Hosts(pod corev1.PodSpec) (hosts []string) {
	if pod.Affinity == nil || pod.Affinity.NodeAffinity == nil || pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	for _, term := range pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, name := range term.MatchFields {
			hosts = append(hosts, name.Values...)
		}
	}
	return hosts
}

// PoolConfig returns what all of a pool's nodes run with: a ConfigMap's file, and the keys of a Secret of the same name.
func PoolConfig(cluster *v1beta2.GarageCluster, pool string, secrets Secrets, serviceIP string) (config Config, file map[string]string, err error) {
	text, err := toml.Marshal(settings(cluster, serviceIP))
	config = Config{Name: PoolSet(cluster.Name, pool) + "-config-" + names.Hash(string(text), secrets.RPC, secrets.AdminToken)[:10], Data: secrets.data()}
	return config, map[string]string{configFile: string(text)}, err
}

// PoolTemplate returns a pool's pod, for no Kubernetes node yet. It runs as root, which owns the directories, with no capability.
func PoolTemplate(cluster *v1beta2.GarageCluster, pool v1beta2.NodeLocalPool, defaults Defaults, config string) (corev1.PodTemplateSpec, error) {
	template := barePod(cluster, defaults, PoolLabels(cluster.Name, pool.Name), cluster.Spec.Storage.Resources)
	pod, from := &template.Spec, corev1.LocalObjectReference{Name: config}
	pod.SchedulingGates, pod.SecurityContext.RunAsUser = []corev1.PodSchedulingGate{{Name: ActivationGate}}, new(int64(0))
	pod.Volumes = []corev1.Volume{{Name: configVolume, VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: from}}}}
	mount(pod, Metadata, metadataDir, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: pool.Metadata.HostPath, Type: &pool.Metadata.HostPathType}})
	mount(pod, Data, dataDir, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: pool.Data.HostPath, Type: &pool.Data.HostPathType}})
	for _, pair := range [][2]string{{"GARAGE_RPC_SECRET", reach.RPCSecret}, {"GARAGE_ADMIN_TOKEN", reach.AdminToken}} {
		pod.Containers[0].Env = append(pod.Containers[0].Env, corev1.EnvVar{Name: pair[0], ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: from, Key: pair[1]},
		}})
	}
	return revised(template)
}
