package cluster

import (
	"context"
	"slices"
	"strings"

	conditions "k8s.io/apimachinery/pkg/api/meta"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

const reasonSeparate = "SeparateLayouts"

// separate refuses a peer, given as id@host:port, that is known to have a layout with no node of
// this cluster's. Garage would keep only one of the two, and the other's objects could not be read.
// A peer cannot be asked without connecting to it, so only those of other GarageClusters are known.
func (p *pass) separate(ctx context.Context, peers ...string) error {
	ours, was := p.world.Layout, conditions.FindStatusCondition(p.cluster.Status.Conditions, meta.ConditionReady)
	if ours == nil && was != nil && was.Reason == reasonSeparate { // a refusal stands while no node answers
		ours = &admin.Layout{Version: p.cluster.Status.LayoutVersion}
	}
	if len(peers) == 0 || ours == nil || ours.Version == 0 {
		return nil
	}
	var clusters v1beta2.GarageClusterList
	if err := p.List(ctx, &clusters); err != nil {
		return err
	}
	known := func(id string) bool { return id == "" || ours.Role(id) != nil || p.world.Seen(id) }
	shared := func(node v1beta2.NodeStatus) bool { return (node.InLayout || node.Connected) && known(node.NodeID) }
	for _, other := range clusters.Items {
		if other.UID == p.cluster.UID || other.Status.LayoutVersion == 0 || slices.ContainsFunc(other.Status.Nodes, shared) {
			continue
		}
		for _, node := range other.Status.Nodes {
			if !known(node.NodeID) && slices.ContainsFunc(peers, func(peer string) bool { return strings.HasPrefix(strings.ToLower(peer), node.NodeID+"@") }) {
				return settle.Refuse(reasonSeparate, "The node %.16s has another GarageCluster's layout. Garage would keep only one of the two, so it is not connected. "+
					"Take it out of connect-nodes, bootstrapPeers or the GarageNodes. Only an empty cluster can join.", node.NodeID)
			}
		}
	}
	return nil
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
