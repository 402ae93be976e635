package cluster

import (
	"context"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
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
			if !containsNode(peers, node.NodeID) || s.inSameGarage(node.NodeID) {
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
	return slices.ContainsFunc(peers, func(peer string) bool {
		return strings.HasPrefix(strings.ToLower(peer), nodeID+"@")
	})
}

// checkCanConnect returns an error if it is not safe to connect to a node of another cluster.
func (s *scope) checkCanConnect(other *v1beta2.GarageCluster, nodeID string) error {
	factor, otherFactor := s.cluster.Spec.Replication.Factor, other.Spec.Replication.Factor
	switch {
	case factor != otherFactor && s.cluster.Spec.ConnectTo == nil:
		return status.InvalidSpec("The node %.16s has replication.factor %d, and this cluster %d. "+
			"Garage would stop the nodes with the lower factor. Recreate this cluster with the factor %[2]d.",
			nodeID, otherFactor, factor)
	case other.Status.LayoutVersion > 0 && s.layoutUnavailable() && !s.isBootstrapPeer(nodeID):
		return status.Waiting("No node with this cluster's layout responds, so it is not known whether the node %.16s "+
			"has a different layout. If the nodes need a spec change to start, remove that peer until they run.", nodeID)
	case s.hasSeparateLayout(other.Status):
		return status.Failed(reasons.SeparateLayouts, "The node %.16s has another GarageCluster's layout. "+
			"Garage would keep only one of the two layouts, so the operator does not connect to the node. "+
			"Remove it from connect-nodes, bootstrapPeers or the GarageNodes. Only an empty cluster can join.", nodeID)
	default:
		return nil
	}
}

// inSameGarage reports whether a node is already connected to this cluster or has a role in its layout.
func (s *scope) inSameGarage(nodeID string) bool {
	return s.state.ConnectedTo(nodeID) || s.state.Layout != nil && s.state.Layout.Role(nodeID) != nil
}

// layoutUnavailable reports whether the cluster has a layout that no node returned in this reconcile.
func (s *scope) layoutUnavailable() bool {
	return s.cluster.Status.LayoutVersion > 0 && !s.state.HasLayout()
}

// isBootstrapPeer reports whether an earlier reconcile already wrote the node into a member's configuration.
func (s *scope) isBootstrapPeer(nodeID string) bool {
	for _, secret := range s.configSecrets {
		if workload.HasBootstrapPeer(secret.Data, nodeID) {
			return true
		}
	}
	return false
}

// hasSeparateLayout reports whether this cluster and another each have a layout, and have no node in common.
func (s *scope) hasSeparateLayout(other v1beta2.GarageClusterStatus) bool {
	isShared := func(node v1beta2.NodeStatus) bool {
		return (node.InLayout || node.Connected) && s.inSameGarage(node.NodeID)
	}
	return s.state.HasLayout() && other.LayoutVersion > 0 && !slices.ContainsFunc(other.Nodes, isShared)
}
