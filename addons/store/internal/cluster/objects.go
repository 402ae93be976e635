package cluster

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
)

// objects are what Kubernetes has of a cluster.
type objects struct {
	// sets, pods and identities, which are the metadata claims, are by member.
	sets       map[string]*appsv1.StatefulSet
	pods       map[string]*corev1.Pod
	identities map[string]*corev1.PersistentVolumeClaim
	// daemons are by pool. poolPods also holds those that are of no member, or of an earlier DaemonSet.
	daemons  map[string]*appsv1.DaemonSet
	poolPods []*corev1.Pod
	// configs and services are by their own names.
	configs  map[string]*corev1.Secret
	services map[string]*corev1.Service
}

func (p *pass) list(ctx context.Context) (o objects, err error) {
	var (
		sets     appsv1.StatefulSetList
		daemons  appsv1.DaemonSetList
		pods     corev1.PodList
		claims   corev1.PersistentVolumeClaimList
		secrets  corev1.SecretList
		services corev1.ServiceList
	)
	for _, list := range []client.ObjectList{&sets, &daemons, &pods, &claims, &secrets, &services} {
		err = errors.Join(err, p.List(ctx, list, client.InNamespace(p.cluster.Namespace), client.MatchingLabels(member.Selector(p.cluster.Name, ""))))
	}
	node := func(object client.Object) string { return object.GetLabels()[member.NodeLabel] }
	// Those of a deleted cluster of the same name are on their way out.
	ours := func(object client.Object) bool { return metav1.IsControlledBy(object, p.cluster) }
	o.sets, o.configs, o.services = index(sets.Items, node, ours), index(secrets.Items, client.Object.GetName, ours), index(services.Items, client.Object.GetName, ours)
	o.pods = index(pods.Items, node, func(pod client.Object) bool {
		set := o.sets[node(pod)]
		return set != nil && metav1.IsControlledBy(pod, set)
	})
	o.daemons = index(daemons.Items, func(set client.Object) string { return set.GetLabels()[member.PoolLabel] }, ours)
	for i := range pods.Items {
		pod := &pods.Items[i]
		pool, hosts := pod.Labels[member.PoolLabel], member.Hosts(pod.Spec)
		if pool == "" || len(hosts) != 1 {
			continue
		}
		o.poolPods = append(o.poolPods, pod)
		if name := member.PoolNode(p.cluster.Name, pool, hosts[0]); o.daemons[pool] != nil && metav1.IsControlledBy(pod, o.daemons[pool]) && (o.pods[name] == nil || !gated(pod)) {
			o.pods[name] = pod
		}
	}
	o.identities = index(claims.Items, node, func(claim client.Object) bool { return claim.GetName() == member.Claim(node(claim), member.Metadata) })
	return o, err
}

func index[T any, P interface {
	*T
	client.Object
}](items []T, key func(client.Object) string, keep func(client.Object) bool) map[string]P {
	byKey := map[string]P{}
	for i := range items {
		if item := P(&items[i]); keep(item) {
			byKey[key(item)] = item
		}
	}
	return byKey
}

// existing maps to its tier each member that runs, or that may hold data, as one of an earlier cluster of this name may.
func (o objects) existing() map[string]string {
	tiers := map[string]string{}
	for name, set := range o.sets {
		tiers[name] = set.Labels[member.TierLabel]
	}
	for name, claim := range o.identities {
		if claim.Annotations[member.IDAnnotation] != "" {
			tiers[name] = claim.Labels[member.TierLabel]
		}
	}
	return tiers
}

// lastID is the one on record.
func (o objects) lastID(m member.Member) string {
	if m.Pool() != "" {
		return m.Node.Annotations[member.IDAnnotation]
	}
	if claim := o.identities[m.Name]; claim != nil {
		return claim.Annotations[member.IDAnnotation]
	}
	return ""
}

func (p *pass) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.cluster.Namespace, Name: name}
}

// specs lists the pods that run, and those that the workloads would start.
func (o objects) specs() (all []corev1.PodSpec) {
	for _, set := range o.sets {
		all = append(all, set.Spec.Template.Spec)
	}
	for _, set := range o.daemons {
		all = append(all, set.Spec.Template.Spec)
	}
	for _, pod := range o.pods {
		all = append(all, pod.Spec)
	}
	for _, pod := range o.poolPods {
		all = append(all, pod.Spec)
	}
	return all
}
