package cluster

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// provisionPools maintains a DaemonSet for each pool. The DaemonSet's node affinity lists the hosts of the
// pool's members instead of using the pool's selector, so a pod keeps running until its member is drained.
func (s *scope) provisionPools(ctx context.Context, credentials workload.Credentials) error {
	for _, pool := range s.cluster.Spec.Pools() {
		if err := s.provisionPool(ctx, pool, credentials); err != nil {
			return err
		}
	}
	for pool, set := range s.daemonSets {
		if err := s.syncPoolHosts(ctx, pool, set); err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) provisionPool(ctx context.Context, pool v1beta2.NodeLocalPool, credentials workload.Credentials) error {
	config, err := workload.PoolConfig(s.cluster, pool.Name, credentials, s.services[s.cluster.Name].Spec.ClusterIP)
	if err != nil {
		return err
	}
	template, err := workload.PoolPodTemplate(s.cluster, pool, s.defaults, config.Name)
	if err != nil {
		return err
	}
	if err := s.checkHostPathsUnchanged(pool.Name, template); err != nil {
		return err
	}

	selector := workload.PoolLabels(s.cluster.Name, pool.Name)
	if err := s.syncConfig(ctx, config, selector); err != nil {
		return err
	}
	return s.syncDaemonSet(ctx, pool.Name, selector, template)
}

// checkHostPathsUnchanged catches a pool that was removed from the spec and added again with other paths
// while its members still exist. The CRD's immutability rule cannot see that. It also catches another engine, which
// would move the members to other directories.
func (s *scope) checkHostPathsUnchanged(pool string, template corev1.PodTemplateSpec) error {
	set := s.daemonSets[pool]
	if set == nil || !s.poolHasMembers(pool) {
		return nil
	}

	if err := s.checkEngineUnchanged("DaemonSet", set); err != nil {
		return err
	}

	current := hostPaths(set.Spec.Template.Spec)
	if slices.Equal(current, hostPaths(template.Spec)) {
		return nil
	}
	return status.InvalidSpec("The pool %s still has members with the host paths %v. Remove the pool from the spec. "+
		"Then add it again with those paths, or wait until it is drained.", pool, current)
}

func hostPaths(pod corev1.PodSpec) []string {
	var paths []string
	for _, volume := range pod.Volumes {
		if volume.HostPath != nil {
			paths = append(paths, volume.HostPath.Path)
		}
	}
	return paths
}

func (s *scope) syncDaemonSet(
	ctx context.Context,
	pool string,
	selector labels.Set,
	template corev1.PodTemplateSpec,
) error {
	set := &appsv1.DaemonSet{ObjectMeta: s.objectMeta(workload.DaemonSetName(s.cluster.Name, pool))}
	err := s.CreateOrUpdate(ctx, s.cluster, set, func() {
		if workload.Revision(set.Spec.Template.ObjectMeta) != workload.Revision(template.ObjectMeta) {
			template.Spec.Affinity = workload.HostAffinity(daemonSetHosts(set))
			set.Spec.Template = template
		}
		s.recordEngine(&set.ObjectMeta)
		set.Labels = labels.Merge(set.Labels, selector)
		set.Spec.Selector = metav1.SetAsLabelSelector(selector)
		// Every change of hosts creates a ControllerRevision, and the operator never rolls back.
		set.Spec.RevisionHistoryLimit = new(int32(1))
		set.Spec.UpdateStrategy = appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType}
	})
	if err != nil {
		return err
	}
	s.daemonSets[pool] = set
	return nil
}

// syncPoolHosts makes a DaemonSet run on the hosts of its pool's members. It deletes the DaemonSet once the
// pool is out of the spec and has no members left.
func (s *scope) syncPoolHosts(ctx context.Context, pool string, set *appsv1.DaemonSet) error {
	inSpec := slices.ContainsFunc(s.cluster.Spec.Pools(), func(p v1beta2.NodeLocalPool) bool { return p.Name == pool })
	if !inSpec && !s.poolHasMembers(pool) {
		delete(s.daemonSets, pool)
		return s.DeleteOwned(ctx, s.cluster, set)
	}

	s.markOutdatedPoolMembers(pool)
	return s.setHosts(ctx, set, s.desiredHosts(pool))
}

// restartPoolMember removes the member's host from the DaemonSet, which makes the DaemonSet controller
// delete the pod. The operator itself has no permission to delete pods.
func (s *scope) restartPoolMember(ctx context.Context, m workload.Member) error {
	set := s.daemonSets[m.Pool()]
	otherHosts := slices.DeleteFunc(daemonSetHosts(set), func(host string) bool { return host == m.Host() })
	return s.setHosts(ctx, set, otherHosts)
}

// restorePoolHosts completes restarts: it adds a member's host again once the old pod is gone. It never
// removes a host.
func (s *scope) restorePoolHosts(ctx context.Context) error {
	var err error
	for pool, set := range s.daemonSets {
		s.markOutdatedPoolMembers(pool)
		hosts := append(s.desiredHosts(pool), daemonSetHosts(set)...)
		slices.Sort(hosts)
		err = errors.Join(err, s.setHosts(ctx, set, slices.Compact(hosts)))
	}
	return err
}

func (s *scope) poolHasMembers(pool string) bool {
	return slices.ContainsFunc(s.members, func(m workload.Member) bool { return m.Pool() == pool })
}

// desiredHosts returns the sorted hosts of a pool's members, except for a member whose old pod is still stopping.
func (s *scope) desiredHosts(pool string) []string {
	var hosts []string
	for i, m := range s.members {
		if m.Pool() == pool && !s.state.Nodes[i].Restarting {
			hosts = append(hosts, m.Host())
		}
	}
	slices.Sort(hosts)
	return hosts
}

// markOutdatedPoolMembers sets Outdated on the members whose pod has another revision than the DaemonSet.
func (s *scope) markOutdatedPoolMembers(pool string) {
	revision := workload.Revision(s.daemonSets[pool].Spec.Template.ObjectMeta)
	for i, m := range s.members {
		node := &s.state.Nodes[i]
		if m.Pool() != pool || node.Restarting {
			continue
		}
		pod := s.pods[m.Name]
		node.Outdated = pod != nil && pod.DeletionTimestamp == nil && workload.Revision(pod.ObjectMeta) != revision
	}
}

func daemonSetHosts(set *appsv1.DaemonSet) []string { return workload.Hosts(set.Spec.Template.Spec) }

func (s *scope) setHosts(ctx context.Context, set *appsv1.DaemonSet, hosts []string) error {
	if slices.Equal(daemonSetHosts(set), hosts) {
		return nil
	}
	set.Spec.Template.Spec.Affinity = workload.HostAffinity(hosts)
	return s.Update(ctx, set)
}
