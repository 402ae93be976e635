package cluster

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/reach"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// provisionPools keeps each pool's DaemonSet. Its affinity names its members' hosts, and not the
// pool's selector, so a pod runs on until it has been drained. Leaving a host out for a moment
// restarts one pod, which the operator has no right to delete.
func (p *pass) provisionPools(ctx context.Context, secrets member.Secrets) error {
	for _, pool := range p.cluster.Spec.Pools() {
		if err := p.provisionPool(ctx, pool, secrets); err != nil {
			return err
		}
	}
	for name, set := range p.daemons {
		hosts, members := p.hostsOf(name)
		if members == 0 && !slices.ContainsFunc(p.cluster.Spec.Pools(), func(pool v1beta2.NodeLocalPool) bool { return pool.Name == name }) {
			delete(p.daemons, name)
			if err := p.DeleteOwned(ctx, p.cluster, set); err != nil {
				return err
			}
		} else if err := p.runOn(ctx, set, hosts); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) provisionPool(ctx context.Context, pool v1beta2.NodeLocalPool, secrets member.Secrets) error {
	own := member.PoolLabels(p.cluster.Name, pool.Name)
	config, file, err := member.PoolConfig(p.cluster, pool.Name, secrets, p.services[p.cluster.Name].Spec.ClusterIP)
	if err != nil {
		return err
	}
	template, err := member.PoolTemplate(p.cluster, pool, p.defaults, config.Name)
	if err != nil {
		return err
	}
	// The API server cannot compare a pool with one of its name that was taken out, and is still being drained.
	if set := p.daemons[pool.Name]; set != nil && slices.ContainsFunc(p.members, func(m member.Member) bool { return m.Pool() == pool.Name }) {
		if has := hostPaths(set.Spec.Template.Spec); !slices.Equal(has, hostPaths(template.Spec)) {
			return settle.Refuse(settle.ReasonInvalidSpec, "The pool %s still has members with the host paths %v. Take it out of the spec, and then put it back with those or wait until it is drained.", pool.Name, has)
		}
	}
	if err := p.keepConfig(ctx, config, own); err != nil {
		return err
	}
	files := &corev1.ConfigMap{ObjectMeta: p.named(config.Name)}
	if err := p.CreateOrUpdate(ctx, p.cluster, files, func() { files.Labels, files.Data, files.Immutable = labels.Merge(files.Labels, own), file, new(true) }); err != nil {
		return err
	}
	set := &appsv1.DaemonSet{ObjectMeta: p.named(member.PoolSet(p.cluster.Name, pool.Name))}
	err = p.CreateOrUpdate(ctx, p.cluster, set, func() {
		if revision(set.Spec.Template.ObjectMeta) != revision(template.ObjectMeta) {
			template.Spec.Affinity = member.OnHosts(member.Hosts(set.Spec.Template.Spec))
			set.Spec.Template = template
		}
		// Each change of members makes a revision, and none is ever rolled back to.
		set.Labels, set.Spec.Selector, set.Spec.RevisionHistoryLimit = labels.Merge(set.Labels, own), metav1.SetAsLabelSelector(own), new(int32(1))
		set.Spec.UpdateStrategy = appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType}
	})
	if err == nil {
		p.daemons[pool.Name] = set
	}
	return err
}

func hostPaths(pod corev1.PodSpec) (paths []string) {
	for _, volume := range pod.Volumes {
		if volume.HostPath != nil {
			paths = append(paths, volume.HostPath.Path)
		}
	}
	return paths
}

// hostsOf returns where a pool's pods are to run, and notes which are outdated. One that is being restarted comes back once it has gone.
func (p *pass) hostsOf(pool string) (hosts []string, members int) {
	for i, m := range p.members {
		if m.Pool() != pool {
			continue
		}
		members++
		if node, pod := &p.world.Nodes[i], p.pods[m.Name]; !node.Restarting {
			hosts = append(hosts, m.Node.Spec.KubernetesNodeName)
			node.Outdated = pod != nil && pod.DeletionTimestamp == nil && revision(pod.ObjectMeta) != revision(p.daemons[pool].Spec.Template.ObjectMeta)
		}
	}
	slices.Sort(hosts)
	return hosts, members
}

func (p *pass) runOn(ctx context.Context, set *appsv1.DaemonSet, hosts []string) error {
	if slices.Equal(member.Hosts(set.Spec.Template.Spec), hosts) {
		return nil
	}
	set.Spec.Template.Spec.Affinity = member.OnHosts(hosts)
	return p.Update(ctx, set)
}

// restartInPool has the DaemonSet delete a member's pod.
func (p *pass) restartInPool(ctx context.Context, m member.Member) error {
	set := p.daemons[m.Pool()]
	return p.runOn(ctx, set, slices.DeleteFunc(member.Hosts(set.Spec.Template.Spec), func(host string) bool { return host == m.Node.Spec.KubernetesNodeName }))
}

// recall puts back the host of each member whose restart has ended its pod. It takes none away.
func (p *pass) recall(ctx context.Context) (err error) {
	for name, set := range p.daemons {
		hosts, _ := p.hostsOf(name)
		hosts = append(hosts, member.Hosts(set.Spec.Template.Spec)...)
		slices.Sort(hosts)
		err = errors.Join(err, p.runOn(ctx, set, slices.Compact(hosts)))
	}
	return err
}

// activate lets a member's pod be scheduled, once no other pod of the cluster's pools may be using its host's directories.
func (p *pass) activate(ctx context.Context) error {
	for i, m := range p.members {
		pod := p.pods[m.Name]
		if m.Pool() == "" || pod == nil || !gated(pod) || pod.DeletionTimestamp != nil || p.world.Nodes[i].Restarting {
			continue
		}
		host := m.Node.Spec.KubernetesNodeName
		if slices.ContainsFunc(p.poolPods, func(other *corev1.Pod) bool { return !gated(other) && slices.Contains(member.Hosts(other.Spec), host) }) {
			p.world.Nodes[i].Trouble = "an earlier pod still runs on " + host
			continue
		}
		patch := client.MergeFromWithOptions(pod.DeepCopy(), client.MergeFromWithOptimisticLock{})
		pod.Spec.SchedulingGates = slices.DeleteFunc(pod.Spec.SchedulingGates, isActivation)
		member.MarkHost(&pod.ObjectMeta, host)
		if err := client.IgnoreNotFound(p.Patch(ctx, pod, patch)); err != nil {
			return err
		}
	}
	return nil
}

func isActivation(gate corev1.PodSchedulingGate) bool { return gate.Name == member.ActivationGate }

func gated(pod *corev1.Pod) bool { return slices.ContainsFunc(pod.Spec.SchedulingGates, isActivation) }

func revision(object metav1.ObjectMeta) string { return object.Annotations[member.RevisionAnnotation] }

func (p *pass) keepConfig(ctx context.Context, config member.Config, own labels.Set) error {
	secret := reach.Secret(p.cluster.Namespace, config.Name)
	return p.CreateOrUpdate(ctx, p.cluster, secret, func() {
		secret.Labels, secret.Data, secret.Immutable = labels.Merge(secret.Labels, own), config.Data, new(true)
	})
}
