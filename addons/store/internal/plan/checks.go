package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// checkLayoutCanChange returns what a layout change has to wait for. If it returns nil, s.Layout is not nil.
func (s State) checkLayoutCanChange() *reasons.ConditionError {
	draining := s.checkNotDraining()
	if len(s.deadRoleRemovals()) > 0 {
		draining = nil // The drain waits for this change.
	}
	return cmp.Or(
		s.checkAllNodesUp(),
		s.checkPeersRespond(),
		draining,
		s.checkSameLayoutVersion(),
		s.checkFirstLayoutIsSafe(),
	)
}

// checkAllNodesUp requires that every node that has a role, or is about to get one, is connected to all local nodes.
func (s State) checkAllNodesUp() *reasons.ConditionError {
	var ids []string
	for _, node := range s.Nodes {
		if node.Leaving || node.DesiredRole == nil {
			continue
		}
		if !s.IsUp(node) {
			return node.WaitError()
		}
		ids = append(ids, node.ID)
	}
	if err := cmp.Or(s.checkAnyNodeResponds(), s.checkRemoteNodesUp()); err != nil {
		return err
	}

	for _, id := range append(ids, s.rolesThatMustBeUp()...) {
		if err := s.checkFullyConnected(id); err != nil {
			return err
		}
	}
	return nil
}

// rolesThatMustBeUp returns the IDs of the roles that a layout change waits for. The removal of a dead role does not
// wait for the gateways of other clusters: they may be dead too, and their clusters would wait for this one.
func (s State) rolesThatMustBeUp() []string {
	isHealing := len(s.deadRoleRemovals()) > 0
	var ids []string
	for _, role := range s.Layout.Roles {
		isExempt := isHealing && role.Capacity <= 0 && s.NodeByID(role.ID) == nil
		if !isExempt && !s.isReplaced(role.ID) {
			ids = append(ids, role.ID)
		}
	}
	return ids
}

func (s State) checkAnyNodeResponds() *reasons.ConditionError {
	if len(s.Nodes) == 0 && s.JoinsOtherGarage {
		return status.Waiting("It has no nodes. Give the cluster replicas, or delete it.")
	}
	if s.Layout == nil {
		return status.Waiting("No node responds. The cluster needs a storage tier, or GarageNodes that are not external.")
	}
	return nil
}

// checkRemoteNodesUp requires a connection to every node for which another site has staged a role.
func (s State) checkRemoteNodesUp() *reasons.ConditionError {
	for _, role := range s.remoteChanges() {
		if !role.Remove && !s.ConnectedTo(role.ID) {
			return status.Waiting(
				"Waiting for the node %.16s %v, whose role the zone %s has staged.", role.ID, role.Tags, role.Zone)
		}
	}
	return nil
}

// checkFullyConnected requires that a node is up, and that every responding local node is connected to it.
// The node must be a member of this cluster or have a role.
func (s State) checkFullyConnected(id string) *reasons.ConditionError {
	if err := s.checkNodeUp(id); err != nil {
		return err
	}
	for _, node := range s.Nodes {
		if node.Status != nil && !node.Status.ConnectedTo(id) {
			return status.Waiting("Waiting for %s to connect to the node %.16s.", node.Name, id)
		}
	}
	return nil
}

func (s State) checkNodeUp(id string) *reasons.ConditionError {
	node := s.NodeByID(id)
	switch {
	case node == nil && !s.ConnectedTo(id):
		return status.Waiting(
			"The node %.16s %v has a role, and is down. Bring it back, or replace it with the garage CLI.",
			id, s.Layout.Role(id).Tags)
	case node == nil || s.IsUp(*node):
		return nil
	case node.Leaving:
		return status.Waiting(
			"%s If it is permanently lost, remove the node %.16s with the garage CLI.", node.WaitError().Message, id)
	default:
		return node.WaitError()
	}
}

// checkPeersRespond catches a node whose list of connected peers is stale, as it is after a peer has crashed.
func (s State) checkPeersRespond() *reasons.ConditionError {
	for _, node := range s.Nodes {
		if node.HasUnresponsivePeer {
			return status.Waiting("Waiting for %s to reconnect to a peer that has stopped responding. "+
				"Garage takes over a minute to notice that.", node.Name)
		}
	}
	return nil
}

func (s State) checkNotDraining() *reasons.ConditionError {
	if !s.Draining {
		return nil
	}
	return status.Pending(reasons.Draining,
		"Waiting for Garage to move its metadata to layout %d.%s", s.Layout.Version, s.deadNodeAdvice())
}

// deadNodeAdvice tells a user how to finish a drain that waits for a leaving node that is down. It returns
// "" if there is no such node.
func (s State) deadNodeAdvice() string {
	i := slices.IndexFunc(s.Nodes, func(node Node) bool { return node.Leaving && node.ID != "" && !s.IsUp(node) })
	if i < 0 {
		return ""
	}

	command := fmt.Sprintf("garage layout skip-dead-nodes --version %d", s.Layout.Version)
	// With fewer than three copies, the other nodes have no quorum without the dead one.
	if s.ReplicationFactor < 3 {
		command += " --allow-missing-data"
	}
	return fmt.Sprintf(" %s is down. If it is permanently lost, run: %s.", s.Nodes[i].Name, command)
}

// checkSameLayoutVersion prevents two different layouts with the same version. Garage would keep only one.
func (s State) checkSameLayoutVersion() *reasons.ConditionError {
	if s.Layout == nil {
		return nil
	}
	for _, node := range s.Nodes {
		if node.Status != nil && node.Status.LayoutVersion != s.Layout.Version {
			return status.Waiting("Waiting for %s to receive layout %d.", node.Name, s.Layout.Version)
		}
	}
	return nil
}

// checkFirstLayoutIsSafe delays a cluster's first layout until it is known that no peer already has one.
func (s State) checkFirstLayoutIsSafe() *reasons.ConditionError {
	if s.Layout == nil || s.HasLayout() {
		return nil
	}

	peers := s.ForeignPeers()
	for _, peer := range peers {
		if peer.Hostname == "" {
			return status.Waiting("Waiting to learn whether the node %.16s has a layout.", peer.ID)
		}
	}
	if s.JoinsOtherGarage && len(peers) == 0 {
		return status.Waiting("Waiting for a node of spec.network.bootstrapPeers, spec.remoteClusters or " +
			"spec.connectTo to respond. It responds only if the cluster's rpcSecretRef holds its RPC secret.")
	}
	if s.Federation.RemoteMayHaveLayout {
		return status.Waiting(
			"Waiting for the layout of spec.remoteClusters, or for each of them to report that it has none.")
	}
	return nil
}
