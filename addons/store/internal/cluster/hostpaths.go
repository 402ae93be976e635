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

// hostPathUse describes directories on a host that a pool of another cluster uses, or is about to use.
type hostPathUse struct {
	cluster client.ObjectKey
	host    string
	paths   []string
}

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

	for _, name := range slices.Sorted(maps.Keys(s.poolSlots)) {
		slot := s.poolSlots[name]
		if slices.ContainsFunc(s.members, func(m workload.Member) bool { return m.Name == name }) {
			conflict = cmp.Or(conflict, slot.checkHostPaths(used))
			continue
		}
		// The other specs count too, because two clusters can be reconciled at the same time.
		if err := slot.checkHostPaths(slices.Concat(used, requested)); err != nil {
			conflict = cmp.Or(conflict, err)
			delete(s.poolSlots, name)
		}
	}
	return conflict, nil
}

func (p poolSlot) checkHostPaths(uses []hostPathUse) *reasons.ConditionError {
	var others []string
	for _, use := range uses {
		if use.host == p.host && validation.PathsOverlap(poolPaths(p.pool), use.paths) {
			others = append(others, use.cluster.String())
		}
	}
	if len(others) == 0 {
		return nil
	}
	return status.Failed(reasons.HostPathConflict, "On the Kubernetes node %s, the host paths of the pool %s overlap "+
		"with those of the GarageCluster %s. Replace one of the pools with one that has other directories.",
		p.host, p.pool.Name, slices.Min(others))
}

func poolPaths(pool v1beta2.NodeLocalPool) []string {
	return []string{pool.Metadata.HostPath, pool.Data.HostPath}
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
		for _, host := range workload.Hosts(pod) {
			uses = append(uses, hostPathUse{cluster: cluster, host: host, paths: hostPaths(pod)})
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
				use := hostPathUse{cluster: client.ObjectKeyFromObject(&other), host: host.Name, paths: poolPaths(pool)}
				uses = append(uses, use)
			}
		}
	}
	return uses, errors.Join(othersErr, hostsErr)
}
