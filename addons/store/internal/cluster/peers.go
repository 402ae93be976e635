package cluster

import (
	"context"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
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
			} else if other.Status.LayoutVersion > 0 && p.layoutUnseen() && !p.configured(node.NodeID) {
				return settle.Wait(plan.ReasonWaiting, "No node with this cluster's layout answers, so it is not known whether the node %.16s has another. "+
					"If the nodes need a change to start, take that peer out meanwhile.", node.NodeID)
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

// layoutUnseen reports whether the cluster has a layout that no node has told of in this pass.
func (p *pass) layoutUnseen() bool {
	return p.cluster.Status.LayoutVersion > 0 && (p.world.Layout == nil || p.world.Layout.Version == 0)
}

// configured reports whether a node has been let into the nodes' bootstrap peers already.
func (p *pass) configured(id string) bool {
	for _, secret := range p.configs {
		if member.Dials(secret.Data, id) {
			return true
		}
	}
	return false
}

// separateFrom reports whether this cluster and another each have a layout, and no node in common.
func (p *pass) separateFrom(other v1beta2.GarageClusterStatus) bool {
	return p.world.Layout != nil && p.world.Layout.Version > 0 && other.LayoutVersion > 0 &&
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
