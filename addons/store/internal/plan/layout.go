package plan

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// BlockedRemovals names the leaving nodes that must stay, because fewer storage nodes than the replication
// factor would remain. The error explains that, and is nil if no removal is blocked.
func (s State) BlockedRemovals() ([]string, *reasons.ConditionError) {
	remaining := s.remainingStorageNodes()
	if remaining >= s.ReplicationFactor {
		return nil, nil
	}

	var blocked []string
	for _, node := range s.Nodes {
		mayHoldData := !node.Gateway && node.ID != "" && (!s.HasLayout() || s.HasRole(node))
		if node.Leaving && mayHoldData {
			blocked = append(blocked, node.Name)
		}
	}
	if len(blocked) == 0 {
		return nil, nil
	}
	return blocked, status.Failed(reasons.BelowReplicationFactor,
		"Removing %v would leave %d storage nodes, and replication.factor is %d. "+
			"They keep running until there are enough other nodes.", blocked, remaining, s.ReplicationFactor)
}

func (s State) checkEnoughStorageNodes() *reasons.ConditionError {
	if count := s.remainingStorageNodes(); count < s.ReplicationFactor {
		return status.Failed(reasons.NotEnoughNodes,
			"There are %d storage nodes, and replication.factor is %d. Add nodes.", count, s.ReplicationFactor)
	}
	return nil
}

// remainingStorageNodes counts the storage nodes of the next layout, including those of other clusters.
func (s State) remainingStorageNodes() int {
	count := s.foreignStorageNodes()
	for _, node := range s.Nodes {
		if !node.Leaving && !node.Gateway && (node.DesiredRole != nil || s.HasRole(node)) {
			count++
		}
	}
	return count
}

// foreignStorageNodes counts the storage nodes of the next layout that are not members of this cluster.
func (s State) foreignStorageNodes() int {
	if s.Layout == nil {
		return 0
	}

	// A change that another site has staged replaces the node's current role.
	capacities := map[string]int64{}
	for _, role := range slices.Concat(s.Layout.Roles, s.remoteChanges()) {
		capacities[role.ID] = role.Capacity
	}

	count := 0
	for id, capacity := range capacities {
		if capacity > 0 && s.NodeByID(id) == nil && !s.isReplaced(id) {
			count++
		}
	}
	return count
}

// desiredChange returns the change that assigns the node's desired role, or removes the role of a leaving
// node. ok is false if the node's role is to be left unchanged.
func (n Node) desiredChange() (change admin.Role, ok bool) {
	switch {
	case n.ID == "":
		return admin.Role{}, false
	case n.Leaving:
		return admin.Role{ID: n.ID, Remove: true}, true
	case n.DesiredRole == nil:
		return admin.Role{}, false
	}

	change = *n.DesiredRole
	change.ID = n.ID
	return change, true
}

// localChanges returns the changes that bring the roles of this cluster's nodes up to date.
func (s State) localChanges() []admin.Role {
	var changes []admin.Role
	for _, node := range s.Nodes {
		if change, ok := node.desiredChange(); ok && !s.RoleUpToDate(node) {
			changes = append(changes, change)
		}
	}
	return changes
}

// overrideStaged adds changes that override whatever else is staged for this cluster's nodes, because Garage
// applies all staged changes together. If someone has staged anything else, it fails. The operator neither
// applies nor reverts such changes.
func (s State) overrideStaged(
	changes []admin.Role,
	parameters *admin.Parameters,
) ([]admin.Role, *reasons.ConditionError) {
	foreign := status.Failed(reasons.ForeignChangesStaged,
		"Someone has staged layout changes that would be applied together with the operator's. "+
			"Run garage layout show, and then apply or revert them.")
	if s.Layout.StagedParameters != nil && parameters == nil {
		return nil, foreign
	}

	for _, staged := range OtherStagedChanges(*s.Layout, changes) {
		node := s.NodeByID(staged.ID)
		if node == nil {
			return nil, foreign
		}
		override, ok := node.desiredChange()
		if !ok {
			return nil, foreign
		}
		changes = append(changes, override)
	}
	return changes, nil
}

// OtherStagedChanges returns the layout's staged changes for nodes that are not in changes. It omits the
// removal of a node that has no role, which has no effect.
func OtherStagedChanges(layout admin.Layout, changes []admin.Role) []admin.Role {
	var others []admin.Role
	for _, staged := range layout.StagedRoleChanges {
		hasNoEffect := staged.Remove && layout.Role(staged.ID) == nil
		sameNode := func(change admin.Role) bool { return change.ID == staged.ID }
		if !hasNoEffect && !slices.ContainsFunc(changes, sameNode) {
			others = append(others, staged)
		}
	}
	return others
}
