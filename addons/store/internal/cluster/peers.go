package cluster

import (
	"context"
	"slices"
	"strings"

	conditions "k8s.io/apimachinery/pkg/api/meta"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

const reasonSeparate = "SeparateLayouts"

// vet refuses a peer, given as id@host:port, that it is known to do harm to connect to. A peer
// cannot be asked without connecting to it, so only those of other GarageClusters are known.
func (p *pass) vet(ctx context.Context, peers ...string) error {
	if len(peers) == 0 {
		return nil
	}
	var clusters v1beta2.GarageClusterList
	if err := p.List(ctx, &clusters); err != nil {
		return err
	}
	for _, other := range clusters.Items {
		for _, node := range other.Status.Nodes {
			named := slices.ContainsFunc(peers, func(peer string) bool { return strings.HasPrefix(strings.ToLower(peer), node.NodeID+"@") })
			if !named || other.UID == p.cluster.UID || p.knows(node.NodeID) {
				continue
			} else if ours, theirs := p.cluster.Spec.Replication.Factor, other.Spec.Replication.Factor; ours != theirs && p.cluster.Spec.ConnectTo == nil {
				return settle.Refuse(settle.ReasonInvalidSpec, "The node %.16s has replication.factor %d, and this cluster %d. Garage would stop the nodes with the lower one. Make this cluster again with %[2]d.",
					node.NodeID, theirs, ours)
			} else if p.separateFrom(other.Status) {
				return settle.Refuse(reasonSeparate, "The node %.16s has another GarageCluster's layout. Garage would keep only one of the two, so it is not connected. "+
					"Take it out of connect-nodes, bootstrapPeers or the GarageNodes. Only an empty cluster can join.", node.NodeID)
			}
		}
	}
	return nil
}

// knows reports whether a node is part of this cluster's Garage already.
func (p *pass) knows(id string) bool {
	return p.world.Seen(id) || p.world.Layout != nil && p.world.Layout.Role(id) != nil
}

// separateFrom reports whether this cluster and another each have a layout, and no node in common.
func (p *pass) separateFrom(other v1beta2.GarageClusterStatus) bool {
	if was := conditions.FindStatusCondition(p.cluster.Status.Conditions, meta.ConditionReady); p.world.Layout == nil {
		return was != nil && was.Reason == reasonSeparate // a refusal stands while no node answers
	}
	return p.world.Layout.Version > 0 && other.LayoutVersion > 0 &&
		!slices.ContainsFunc(other.Nodes, func(node v1beta2.NodeStatus) bool { return (node.InLayout || node.Connected) && p.knows(node.NodeID) })
}

// wantedPeers are the nodes that the spec connects to, and that the cluster does not run.
func (p *pass) wantedPeers() []string {
	peers := slices.Clone(p.cluster.Spec.Network.BootstrapPeers)
	for _, m := range p.members {
		if m.External() != "" && !m.Leaving {
			peers = append(peers, m.External())
		}
	}
	return peers
}
