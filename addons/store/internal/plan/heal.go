package plan

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

// isReplaced reports whether an ID belonged to an earlier pod of an ephemeral node. Its data is gone for good.
// The IDs of a node whose role is to be left unchanged do not count.
func (s State) isReplaced(id string) bool {
	return slices.ContainsFunc(s.Nodes, func(node Node) bool {
		return (node.DesiredRole != nil || node.Leaving) && slices.Contains(node.ReplacedIDs, id)
	})
}

// replacedRoleRemovals returns the changes that remove the roles of replaced IDs.
func (s State) replacedRoleRemovals() []admin.Role {
	if s.Layout == nil {
		return nil
	}
	var changes []admin.Role
	for _, role := range s.Layout.Roles {
		if s.isReplaced(role.ID) {
			changes = append(changes, admin.Role{ID: role.ID, Remove: true})
		}
	}
	return changes
}

// deadRoleRemovals returns the removals of roles whose nodes will not return: those of replaced IDs, and those that
// another site has staged for gateways that are down. A drain cannot end while such a role remains.
func (s State) deadRoleRemovals() []admin.Role {
	changes := s.replacedRoleRemovals()
	for _, change := range s.remoteChanges() {
		if change.Remove && s.Layout.Role(change.ID).Capacity <= 0 && !s.ConnectedTo(change.ID) {
			changes = append(changes, change)
		}
	}
	return changes
}

// mayHoldLastCopy reports whether restarting a node that is down could erase data that the other nodes have yet to
// fetch from it. With a single copy they never fetch any, so waiting would save nothing.
func (s State) mayHoldLastCopy(node Node) bool {
	if !node.Ephemeral || node.Gateway || node.Fresh || s.ReplicationFactor == 1 {
		return false
	}
	isEmpty := func(other Node) bool { return other.Fresh && !other.Gateway && s.HasRole(other) }
	isLost := func(role admin.Role) bool { return role.Capacity > 0 && s.isReplaced(role.ID) }
	return !s.HasLayout() || s.Draining || s.PlacementChanged ||
		slices.ContainsFunc(s.Nodes, isEmpty) || slices.ContainsFunc(s.Layout.Roles, isLost)
}

// ReplacedIDsInUse returns those of a node's replaced IDs that have to be remembered.
func (s State) ReplacedIDsInUse(node Node) []string {
	// A node that is down may still bring a layout in which they have roles.
	if s.Draining || s.CheckLayoutKnown() != nil || !s.HasLayout() && s.JoinsOtherGarage {
		return node.ReplacedIDs
	}
	return slices.DeleteFunc(slices.Clone(node.ReplacedIDs), func(id string) bool { return s.Layout.Role(id) == nil })
}

// planSkipReplaced returns the request that ends a drain which waits for replaced IDs, or nil. Garage would skip
// every node that is down, so there must be no other.
func (s State) planSkipReplaced() *admin.SkipDeadNodes {
	hasReplaced := slices.ContainsFunc(s.Nodes, func(node Node) bool { return len(node.ReplacedIDs) > 0 })
	isDown := func(node Node) bool { return node.ID != "" && !s.IsUp(node) }
	if !s.Draining || !hasReplaced || slices.ContainsFunc(s.Nodes, isDown) || s.checkAllNodesUp() != nil {
		return nil
	}
	if len(s.deadRoleRemovals()) > 0 {
		return nil // The layout change that removes those roles comes first.
	}

	lost := s.lostStorageNodes()
	if slices.ContainsFunc(lost, func(id string) bool { return !s.isReplaced(id) }) {
		return nil
	}
	// The earlier layout has a write quorum as long as it has lost only a minority of the copies.
	return &admin.SkipDeadNodes{Version: s.Layout.Version, AllowMissingData: len(lost) > (s.ReplicationFactor-1)/2}
}

// lostStorageNodes returns the IDs of the nodes that are down, and store data only under an earlier layout.
func (s State) lostStorageNodes() []string {
	var ids []string
	for _, node := range filter(s.Nodes, func(node Node) bool { return node.Status != nil }) {
		for _, peer := range node.Status.Nodes {
			if peer.Draining && !peer.IsUp && !slices.Contains(ids, peer.ID) {
				ids = append(ids, peer.ID)
			}
		}
	}
	return ids
}

// mustHealFirst reports whether a rollout has to pause for a layout change. A restart empties an ephemeral node,
// so the next restart has to wait until the node has a role and its data again.
func (s State) mustHealFirst() bool {
	isUnsettled := func(node Node) bool { return s.takesPartInRollouts(node) && (node.Status == nil || node.Restarting) }
	if !s.HasLayout() || slices.ContainsFunc(s.Nodes, isUnsettled) {
		return false
	}
	hasEphemeral := slices.ContainsFunc(s.Nodes, func(node Node) bool { return node.Ephemeral })
	return hasEphemeral && (s.Draining || s.PlacementChanged) || len(s.deadRoleRemovals()) > 0
}

func messageOf(err *reasons.ConditionError) string {
	if err == nil {
		return ""
	}
	return err.Message
}
