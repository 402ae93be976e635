package cluster

import (
	"context"
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// specPeers returns the id@host:port of each node that the spec connects to and that the cluster does not run.
func (s *scope) specPeers() []string {
	peers := slices.Clone(s.cluster.Spec.Network.BootstrapPeers)
	for _, m := range s.members {
		if peer := m.ExternalPeer(); peer != "" && !m.Leaving {
			peers = append(peers, peer)
		}
	}
	return peers
}

// otherClusters lists all other GarageClusters that the operator can see.
func (s *scope) otherClusters(ctx context.Context) ([]v1beta2.GarageCluster, error) {
	var clusters v1beta2.GarageClusterList
	if err := s.List(ctx, &clusters); err != nil {
		return nil, err
	}
	isThisCluster := func(cluster v1beta2.GarageCluster) bool { return cluster.UID == s.cluster.UID }
	return slices.DeleteFunc(clusters.Items, isThisCluster), nil
}

// checkPeers returns an error if connecting to one of the peers, each given as id@host:port, would do harm.
// A peer cannot be queried without connecting to it, so only the nodes of other GarageClusters are checked.
func (s *scope) checkPeers(ctx context.Context, peers ...string) error {
	if len(peers) == 0 {
		return nil
	}
	others, err := s.otherClusters(ctx)
	if err != nil {
		return err
	}

	for i := range others {
		for _, node := range others[i].Status.Nodes {
			if !containsNode(peers, node.NodeID) || s.state.InSameGarage(node.NodeID) {
				continue
			}
			if err := s.checkCanConnect(&others[i], node.NodeID); err != nil {
				return err
			}
		}
	}
	return nil
}

func containsNode(peers []string, nodeID string) bool {
	return slices.ContainsFunc(peers, func(peer string) bool { return plan.PeerID(peer) == nodeID })
}

// checkCanConnect returns an error if it is not safe to connect to a node of another cluster.
func (s *scope) checkCanConnect(other *v1beta2.GarageCluster, nodeID string) error {
	factor, otherFactor := s.cluster.Spec.Replication.Factor, other.Spec.Replication.Factor
	switch {
	case factor != otherFactor && !s.cluster.Spec.IsExternal():
		return status.InvalidSpec("The node %.16s has replication.factor %d, and this cluster %d. "+
			"Garage would stop the nodes with the lower factor. Recreate this cluster with the factor %[2]d.",
			nodeID, otherFactor, factor)
	case s.hasSeparateLayout(other.Status):
		return status.Failed(reasons.SeparateLayouts, "The node %.16s has another GarageCluster's layout. "+
			"Garage would keep only one of the two layouts, so the operator does not connect to the node. "+
			"Remove it from connect-nodes, bootstrapPeers or the GarageNodes. Only an empty cluster can join.", nodeID)
	default:
		return nil
	}
}

// hasSeparateLayout reports whether this cluster and another each have a layout, and have no node in common.
func (s *scope) hasSeparateLayout(other v1beta2.GarageClusterStatus) bool {
	isShared := func(node v1beta2.NodeStatus) bool {
		return (node.InLayout || node.Connected) && s.state.InSameGarage(node.NodeID)
	}
	return s.state.HasLayout() && other.LayoutVersion > 0 && !slices.ContainsFunc(other.Nodes, isShared)
}
