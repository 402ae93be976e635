package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/validation"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// dropConflictingSlots keeps a new pool member from starting in the directories of another cluster's pool. Two
// nodes there would share an identity, or delete each other's blocks. A member that exists keeps running.
// conflict describes the first slot whose directories are shared.
func (s *scope) dropConflictingSlots(ctx context.Context) (conflict *reasons.ConditionError, err error) {
	if len(s.poolSlots) == 0 {
		return nil, nil
	}
	used, usedErr := s.usedHostPaths(ctx)
	requested, requestedErr := s.requestedHostPaths(ctx)
	if err := errors.Join(usedErr, requestedErr); err != nil {
		return nil, err
	}

	own := map[string]hostPathUse{}
	for name, slot := range s.poolSlots {
		exists := slices.ContainsFunc(s.members, func(m workload.Member) bool { return m.Name == name })
		own[name] = slot.hostPathUse(s.cluster, exists)
	}
	uses := hostPathUses(slices.Concat(used, requested, slices.Collect(maps.Values(own))))
	refused := uses.refusedPools()

	for _, name := range slices.Sorted(maps.Keys(own)) {
		use := own[name]
		other := uses.conflictingCluster(use, refused)
		if other == "" {
			continue
		}
		conflict = cmp.Or(conflict, status.Failed(reasons.HostPathConflict, "On the Kubernetes node %s, the host "+
			"paths of the pool %s overlap with those of the GarageCluster %s. Replace one of the pools with one that "+
			"has other directories.", use.host, use.pool.name, other))
		if !use.exists {
			delete(s.poolSlots, name)
		}
	}
	return conflict, nil
}

func (p poolSlot) hostPathUse(cluster client.Object, exists bool) hostPathUse {
	return hostPathUse{
		pool:   poolKey{cluster: client.ObjectKeyFromObject(cluster), name: p.pool.Name},
		host:   p.host,
		paths:  []string{p.pool.Metadata.HostPath, p.pool.Data.HostPath},
		exists: exists,
	}
}

// usedHostPaths returns the directories of other clusters' DaemonSets and pods. Those outlast a pool's spec.
func (s *scope) usedHostPaths(ctx context.Context) ([]hostPathUse, error) {
	var (
		daemonSets appsv1.DaemonSetList
		pods       corev1.PodList
		uses       []hostPathUse
	)
	inPool := client.HasLabels{workload.PoolLabel}
	err := errors.Join(s.List(ctx, &daemonSets, inPool), s.List(ctx, &pods, inPool))

	add := func(object client.Object, pod corev1.PodSpec) {
		cluster := client.ObjectKey{Namespace: object.GetNamespace(), Name: clusterLabel(object)}
		if cluster == client.ObjectKeyFromObject(s.cluster) {
			return
		}
		pool := poolKey{cluster: cluster, name: poolLabel(object)}
		for _, host := range workload.Hosts(pod) {
			uses = append(uses, hostPathUse{pool: pool, host: host, paths: hostPaths(pod), exists: true})
		}
	}
	for _, set := range daemonSets.Items {
		add(&set, set.Spec.Template.Spec)
	}
	for _, pod := range pods.Items {
		add(&pod, pod.Spec)
	}
	return uses, err
}

// requestedHostPaths returns the directories that the valid specs of other clusters ask for.
func (s *scope) requestedHostPaths(ctx context.Context) ([]hostPathUse, error) {
	others, othersErr := s.otherClusters(ctx)
	hosts, hostsErr := s.listHosts(ctx)

	var uses []hostPathUse
	for _, other := range others {
		if validation.Cluster(&other) != nil {
			continue
		}
		for _, host := range hosts {
			for _, pool := range matchingPools(other.Spec.Pools(), host.Labels) {
				slot := poolSlot{pool: pool, host: host.Name}
				uses = append(uses, slot.hostPathUse(&other, slot.isInStatusOf(&other)))
			}
		}
	}
	return uses, errors.Join(othersErr, hostsErr)
}

// isInStatusOf reports whether another cluster has the slot's member. During a restart, that member has no pod, and
// its DaemonSet does not select its host.
func (p poolSlot) isInStatusOf(cluster *v1beta2.GarageCluster) bool {
	member := workload.PoolMemberName(cluster.Name, p.pool.Name, p.host)
	return slices.ContainsFunc(cluster.Status.Nodes, func(node v1beta2.NodeStatus) bool { return node.Name == member })
}
