package plan

import (
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// CheckLayoutKnown requires that a node has responded with a layout, or that all nodes have responded without
// one. The status cannot tell, because a new GarageCluster may start on volumes that hold a layout.
func (s State) CheckLayoutKnown() *reasons.ConditionError {
	if s.HasLayout() {
		return nil
	}
	for _, node := range s.Nodes {
		if node.Status == nil && node.mayBringLayout() {
			return node.WaitError()
		}
	}
	return s.checkAnyNodeResponds()
}

// mayBringLayout reports whether a node is expected to start, or may hold data. A leaving gateway does neither.
func (n Node) mayBringLayout() bool {
	isLeavingGateway := n.Leaving && n.Gateway
	return !n.External && !n.Lost && !isLeavingGateway && (n.DesiredRole != nil || n.ID != "")
}

// InSameGarage reports whether a node is already connected to this cluster or has a role in its layout.
func (s State) InSameGarage(id string) bool {
	return s.ConnectedTo(id) || s.Layout != nil && s.Layout.Role(id) != nil
}

// BootstrapPeersToDial returns those of the peers, each given as id@host:port, that are safe to connect to. A
// peer's layout cannot be read without connecting, so a cluster that has a layout dials no node outside it.
func (s State) BootstrapPeersToDial(peers []string) ([]string, *reasons.ConditionError) {
	if len(peers) == 0 {
		return nil, nil
	}
	if err := s.CheckLayoutKnown(); err != nil {
		return nil, err
	}
	if !s.HasLayout() {
		return peers, nil
	}

	safe := slices.DeleteFunc(slices.Clone(peers), func(peer string) bool { return !s.InSameGarage(PeerID(peer)) })
	if len(safe) == 0 {
		return nil, status.Failed(reasons.SeparateLayouts, "The cluster's volumes hold a layout in which no node of "+
			"spec.network.bootstrapPeers has a role. Garage would keep only one of two layouts, so the operator does "+
			"not connect. Remove that field, or join with a cluster that has another name and empty volumes.")
	}
	return safe, nil
}

// PeerID returns the node ID of an id@host:port.
func PeerID(peer string) string {
	id, _, _ := strings.Cut(peer, "@")
	return strings.ToLower(id)
}
