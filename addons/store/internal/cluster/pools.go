package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	conditions "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// hostKind is the Kubernetes nodes', of which only the labels are read.
var hostKind = corev1.SchemeGroupVersion.WithKind("Node")

// place is a pool's member that the spec asks for.
type place struct {
	pool v1beta2.NodeLocalPool
	host string
}

// choose sets which members the pools should have, and marks the others as leaving. It returns a finding if that is in doubt.
func (p *pass) choose(ctx context.Context) (doubt error) {
	pools, hosts := p.cluster.Spec.Pools(), &metav1.PartialObjectMetadataList{}
	if len(pools) > 0 && p.confined {
		return settle.Refuse(settle.ReasonInvalidSpec, "spec.storage.nodeLocalPools needs the right to read nodes, which the chart's watchNamespaces withholds.")
	} else if hosts.SetGroupVersionKind(hostKind); len(pools) > 0 {
		if err := p.List(ctx, hosts); err != nil {
			return err
		}
	}
	slices.SortFunc(hosts.Items, func(a, b metav1.PartialObjectMetadata) int { return cmp.Compare(a.Name, b.Name) })
	p.places = map[string]place{}
	for _, host := range hosts.Items {
		var taken string
		for _, pool := range pools {
			if selector, err := metav1.LabelSelectorAsSelector(&pool.Selector); err != nil || !selector.Matches(labels.Set(host.Labels)) {
				continue
			} else if taken != "" {
				return settle.Refuse("SelectorConflict", "The Kubernetes node %s matches the pools %s and %s. Let it match one.", host.Name, taken, pool.Name)
			}
			taken, p.places[member.PoolNode(p.cluster.Name, pool.Name, host.Name)] = pool.Name, place{pool, host.Name}
		}
	}
	for i, m := range p.members {
		if _, wanted := p.places[m.Name]; m.Pool() != "" && !wanted {
			p.members[i].Leaving = true
		}
	}
	return nil
}

// enrol keeps a GarageNode for each place. That is the record of a member, until it has been drained.
// queued tells of one that has to leave another pool first.
// Having changed any, it returns a wait as its error, which ends the pass, so that no layout is planned without them.
func (p *pass) enrol(ctx context.Context) (queued *settle.Finding, err error) {
	for _, name := range slices.Sorted(maps.Keys(p.places)) {
		at, node, was := p.places[name], &v1beta1.GarageNode{ObjectMeta: p.named(name)}, int64(0)
		// One that is still leaving another pool may have the same directories.
		if i := slices.IndexFunc(p.members, func(m member.Member) bool {
			return m.Pool() != "" && m.Name != name && m.Node.Spec.KubernetesNodeName == at.host
		}); i >= 0 {
			queued = settle.Wait(plan.ReasonWaiting, "The Kubernetes node %s joins the pool %s once it has left %s.", at.host, at.pool.Name, p.members[i].Pool())
			continue
		}
		if err := p.CreateOrUpdate(ctx, p.cluster, node, func() {
			was, node.Labels = node.Generation, labels.Merge(node.Labels, member.PoolLabels(p.cluster.Name, at.pool.Name))
			member.MarkHost(&node.ObjectMeta, at.host)
			node.Spec = v1beta1.GarageNodeSpec{
				ClusterRef: v1beta1.Ref{Name: p.cluster.Name}, Zone: member.Zone(p.cluster), Capacity: &at.pool.Capacity, Tags: []string{at.pool.Name, at.host},
				Backing: v1beta1.BackingPool, NodeLocalPoolName: at.pool.Name, KubernetesNodeName: at.host,
			}
		}); err != nil {
			return nil, err
		}
		if node.Generation != was {
			err = settle.Wait(plan.ReasonWaiting, "Setting up the pool %s on %s.", at.pool.Name, at.host)
		}
	}
	return queued, err
}

// judgePools sets NodeLocalPoolsReady, for a cluster that has any. cause is why the cluster is not ready.
func (p *pass) judgePools(cause *settle.Finding) {
	pooled := func(m member.Member) bool { return m.Pool() != "" }
	if len(p.cluster.Spec.Pools()) == 0 && !slices.ContainsFunc(p.members, pooled) {
		conditions.RemoveStatusCondition(&p.cluster.Status.Conditions, v1beta2.ConditionNodeLocalPoolsReady)
		return
	}
	var finding *settle.Finding
	if cause != nil && cause.Phase == meta.PhaseFailed {
		finding = cause
	}
	settled := 0
	for i, m := range p.members {
		if node := p.world.Nodes[i]; pooled(m) && (m.Leaving || !p.world.Placed(node) || !p.serves(node) || node.Outdated || node.Restarting) {
			finding = cmp.Or(finding, cause, node.Wait())
		} else if pooled(m) {
			settled++
		}
	}
	if settled < len(p.places) {
		finding = cmp.Or(finding, cause)
	}
	for _, pool := range p.cluster.Spec.Pools() {
		if !slices.ContainsFunc(slices.Collect(maps.Values(p.places)), func(at place) bool { return at.pool.Name == pool.Name }) {
			finding = cmp.Or(finding, settle.Wait("NoNodes", "No Kubernetes node matches the selector of the pool %s.", pool.Name))
		}
	}
	settle.Hold(p.cluster, v1beta2.ConditionNodeLocalPoolsReady, "Reconciled", finding)
}
