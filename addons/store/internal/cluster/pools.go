package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// poolSlot is a pool member that the spec asks for: a pool, and a host that matches the pool's selector.
type poolSlot struct {
	pool v1beta2.NodeLocalPool
	host string
}

// selectPoolHosts fills in s.hostZones and s.poolSlots, and marks the pool members that have no slot as leaving.
// If it returns an error, it has marked no member.
func (s *scope) selectPoolHosts(ctx context.Context) error {
	hosts, err := s.listHosts(ctx)
	if err != nil {
		return err
	}

	s.hostZones = workload.HostZones(s.cluster, hosts)
	s.poolSlots = map[string]poolSlot{}
	for _, host := range hosts {
		pools := matchingPools(s.cluster.Spec.Pools(), host.Labels)
		if len(pools) == 0 {
			continue
		}
		member := workload.PoolMemberName(s.cluster.Name, pools[0].Name, host.Name)
		s.poolSlots[member] = poolSlot{pool: pools[0], host: host.Name}
		if len(pools) > 1 {
			return status.Failed(reasons.SelectorConflict,
				"The Kubernetes node %s matches the pools %s and %s. Change its labels so that it matches only one.",
				host.Name, pools[0].Name, pools[1].Name)
		}
	}

	for i, m := range s.members {
		if _, ok := s.poolSlots[m.Name]; m.InPool() && !ok {
			s.members[i].Leaving = true
		}
	}
	return nil
}

// listHosts returns the metadata of the Kubernetes nodes, sorted by name. It lists nothing for a cluster that
// does not depend on their labels.
func (s *scope) listHosts(ctx context.Context) ([]metav1.PartialObjectMetadata, error) {
	if !readsHostLabels(s.cluster, nil) {
		return nil, nil
	}
	if !s.clusterWide {
		return nil, status.InvalidSpec("spec.zoneFrom or spec.storage.nodeLocalPools needs permission to read " +
			"Kubernetes nodes, which the operator does not have while the chart's watchNamespaces is set.")
	}

	var hosts metav1.PartialObjectMetadataList
	hosts.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Node"))
	if err := s.List(ctx, &hosts); err != nil {
		return nil, err
	}
	slices.SortFunc(hosts.Items, func(a, b metav1.PartialObjectMetadata) int { return cmp.Compare(a.Name, b.Name) })
	return hosts.Items, nil
}

// matchingPools returns the pools that select a host. It skips invalid selectors, which validation reports.
func matchingPools(pools []v1beta2.NodeLocalPool, hostLabels labels.Set) []v1beta2.NodeLocalPool {
	var matching []v1beta2.NodeLocalPool
	for _, pool := range pools {
		selector, err := metav1.LabelSelectorAsSelector(&pool.Selector)
		if err == nil && selector.Matches(hostLabels) {
			matching = append(matching, pool)
		}
	}
	return matching
}

// syncPoolNodes maintains a GarageNode for each slot. The GarageNode records the member until it is drained.
//
// wait describes a host that has to leave another pool first. If any GarageNode was created or changed, err is
// a Waiting error. That ends the reconcile, so that no layout is planned without the change.
func (s *scope) syncPoolNodes(ctx context.Context) (wait *reasons.ConditionError, err error) {
	var changedErr error
	for _, name := range slices.Sorted(maps.Keys(s.poolSlots)) {
		slot := s.poolSlots[name]
		// The member that is leaving the other pool may use the same directories.
		if other := s.otherPoolOnHost(name, slot.host); other != "" {
			wait = status.Waiting(
				"The Kubernetes node %s joins the pool %s once it has left %s.", slot.host, slot.pool.Name, other)
			continue
		}

		changed, err := s.syncPoolNode(ctx, name, slot)
		if err != nil {
			return nil, err
		}
		if changed {
			changedErr = status.Waiting("Setting up the pool %s on %s.", slot.pool.Name, slot.host)
		}
	}
	return wait, changedErr
}

// otherPoolOnHost returns the pool of a member on the host other than the named one, or "" if there is none.
func (s *scope) otherPoolOnHost(member, host string) string {
	for _, m := range s.members {
		if m.InPool() && m.Name != member && m.Host() == host {
			return m.Pool()
		}
	}
	return ""
}

// syncPoolNode creates or updates a slot's GarageNode, and reports whether its spec changed.
func (s *scope) syncPoolNode(ctx context.Context, name string, slot poolSlot) (bool, error) {
	node := &v1beta1.GarageNode{ObjectMeta: s.objectMeta(name)}
	var previousGeneration int64
	err := s.CreateOrUpdate(ctx, s.cluster, node, func() {
		previousGeneration = node.Generation
		node.Labels = labels.Merge(node.Labels, workload.PoolLabels(s.cluster.Name, slot.pool.Name))
		workload.SetHostLabel(&node.ObjectMeta, slot.host)
		node.Spec = v1beta1.GarageNodeSpec{
			ClusterRef:         v1beta1.Ref{Name: s.cluster.Name},
			Zone:               s.hostZone(slot.host),
			Capacity:           &slot.pool.Capacity,
			Tags:               workload.PoolTags(slot.pool, slot.host),
			Backing:            v1beta1.BackingPool,
			NodeLocalPoolName:  slot.pool.Name,
			KubernetesNodeName: slot.host,
		}
	})
	return node.Generation != previousGeneration, err
}
