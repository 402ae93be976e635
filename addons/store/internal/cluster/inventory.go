package cluster

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// inventory holds the Kubernetes objects that exist for a cluster.
type inventory struct {
	// These maps are keyed by member name.
	statefulSets map[string]*appsv1.StatefulSet
	pods         map[string]*corev1.Pod
	metadataPVCs map[string]*corev1.PersistentVolumeClaim

	// daemonSets is keyed by pool name.
	daemonSets map[string]*appsv1.DaemonSet
	// poolPods holds all pods of pools, including those that belong to no member or to an earlier DaemonSet.
	poolPods []*corev1.Pod

	// These maps are keyed by object name.
	configSecrets map[string]*corev1.Secret
	services      map[string]*corev1.Service
}

func (s *scope) loadInventory(ctx context.Context) error {
	var (
		statefulSets appsv1.StatefulSetList
		daemonSets   appsv1.DaemonSetList
		pods         corev1.PodList
		pvcs         corev1.PersistentVolumeClaimList
		configs      corev1.SecretList
		services     corev1.ServiceList
		err          error
	)
	selector := client.MatchingLabels(workload.ClusterLabels(s.cluster.Name))
	for _, list := range []client.ObjectList{&statefulSets, &daemonSets, &pods, &pvcs, &configs, &services} {
		err = errors.Join(err, s.List(ctx, list, client.InNamespace(s.cluster.Namespace), selector))
	}

	// This skips the objects of a deleted cluster with the same name, which are being garbage collected.
	isOwned := func(object client.Object) bool { return metav1.IsControlledBy(object, s.cluster) }
	s.statefulSets = index(statefulSets.Items, memberLabel, isOwned)
	s.daemonSets = index(daemonSets.Items, poolLabel, isOwned)
	s.configSecrets = index(configs.Items, client.Object.GetName, isOwned)
	s.services = index(services.Items, client.Object.GetName, isOwned)
	s.metadataPVCs = index(pvcs.Items, memberLabel, isMetadataPVC)
	s.pods = index(pods.Items, memberLabel, s.isStatefulSetPod)
	for i := range pods.Items {
		s.addIfPoolPod(&pods.Items[i])
	}
	return err
}

func memberLabel(object client.Object) string { return object.GetLabels()[workload.NodeLabel] }

func poolLabel(object client.Object) string { return object.GetLabels()[workload.PoolLabel] }

func isMetadataPVC(pvc client.Object) bool {
	return pvc.GetName() == workload.PVCName(memberLabel(pvc), workload.MetadataVolume)
}

func (s *scope) isStatefulSetPod(pod client.Object) bool {
	set := s.statefulSets[memberLabel(pod)]
	return set != nil && metav1.IsControlledBy(pod, set)
}

func (s *scope) addIfPoolPod(pod *corev1.Pod) {
	pool := poolLabel(pod)
	hosts := workload.Hosts(pod.Spec)
	if pool == "" || len(hosts) != 1 {
		return
	}
	s.poolPods = append(s.poolPods, pod)

	set := s.daemonSets[pool]
	if set == nil || !metav1.IsControlledBy(pod, set) {
		return
	}
	// If a member has two pods, the one that is allowed to run counts.
	member := workload.PoolMemberName(s.cluster.Name, pool, hosts[0])
	if s.pods[member] == nil || !isGated(pod) {
		s.pods[member] = pod
	}
}

// objectPointer is a pointer to T that is a Kubernetes object.
type objectPointer[T any] interface {
	*T
	client.Object
}

// index returns the items for which keep is true, by their key.
func index[T any, P objectPointer[T]](
	items []T,
	key func(client.Object) string,
	keep func(client.Object) bool,
) map[string]P {
	byKey := map[string]P{}
	for i := range items {
		item := P(&items[i])
		if keep(item) {
			byKey[key(item)] = item
		}
	}
	return byKey
}

// existingTiers maps the name of each member that runs or may hold data to its tier. That includes members
// whose PVCs were left by an earlier cluster with the same name.
func (v inventory) existingTiers() map[string]string {
	tiers := map[string]string{}
	for name, set := range v.statefulSets {
		tiers[name] = set.Labels[workload.TierLabel]
	}
	for name, pvc := range v.metadataPVCs {
		if pvc.Annotations[workload.IDAnnotation] != "" {
			tiers[name] = pvc.Labels[workload.TierLabel]
		}
	}
	return tiers
}

// podSpecs returns the pod templates of the StatefulSets and DaemonSets, followed by the specs of the pods.
func (v inventory) podSpecs() []corev1.PodSpec {
	var specs []corev1.PodSpec
	for _, set := range v.statefulSets {
		specs = append(specs, set.Spec.Template.Spec)
	}
	for _, set := range v.daemonSets {
		specs = append(specs, set.Spec.Template.Spec)
	}
	for _, pod := range v.pods {
		specs = append(specs, pod.Spec)
	}
	for _, pod := range v.poolPods {
		specs = append(specs, pod.Spec)
	}
	return specs
}
