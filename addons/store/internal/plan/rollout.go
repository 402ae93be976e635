package plan

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// planRollout returns the node to restart, or "" if none may restart now. The error says what the rollout
// is waiting for, and is nil once the last restarted node has rejoined the cluster.
func (s State) planRollout() (string, *reasons.ConditionError) {
	nodes := filter(s.Nodes, s.takesPartInRollouts)
	outdated := filter(nodes, func(node Node) bool { return node.Outdated })
	anyRestarting := slices.ContainsFunc(nodes, func(node Node) bool { return node.Restarting })
	if len(outdated) == 0 && !anyRestarting && !s.RolloutInProgress {
		return "", nil
	}

	// If a node has not come up with the new template, no other node gets that template.
	for _, node := range nodes {
		if !node.Outdated && (node.Restarting || node.Status == nil) {
			return "", node.WaitError()
		}
	}

	// A node that is down goes first. Restarting it costs no availability, and the new template may fix it.
	down := filter(outdated, func(node Node) bool { return node.Status == nil && !node.Ready })
	for _, node := range down {
		if !s.mayHoldLastCopy(node) {
			return restart(node)
		}
	}
	if len(down) > 0 {
		return "", status.Waiting("%s A restart would empty it, and it may hold the only copy of an object. "+
			"To give up its data, delete its pod.", down[0].WaitError().Message)
	}

	if err := s.checkOneNodeCanStop(nodes); err != nil {
		return "", err
	}
	if len(outdated) == 0 {
		return "", nil
	}
	return s.restartInTurn(outdated)
}

func restart(node Node) (string, *reasons.ConditionError) {
	return node.Name, status.Waiting("Restarting %s.", node.Name)
}

func (s State) takesPartInRollouts(node Node) bool {
	isDrained := node.Leaving && !s.HasRole(node)
	neverProvisioned := node.DesiredRole == nil && node.ID == ""
	return !node.External && !isDrained && !neverProvisioned
}

// checkOneNodeCanStop requires that the cluster is healthy enough to restart one of the given nodes.
func (s State) checkOneNodeCanStop(nodes []Node) *reasons.ConditionError {
	for _, node := range nodes {
		if node.Status == nil || node.Restarting {
			return node.WaitError()
		}
	}
	if !s.HasLayout() {
		return nil // The cluster serves nothing yet.
	}

	for _, role := range s.Layout.Roles {
		if err := s.checkRoleAvailable(role); err != nil {
			return err
		}
	}
	if draining := s.checkNotDraining(); draining != nil {
		return status.Waiting("%s", draining.Message)
	}
	return s.checkPeersRespond()
}

// checkRoleAvailable requires that a role's node is fully connected and, if the operator runs it, ready.
// Gateways that the operator does not run are ignored.
func (s State) checkRoleAvailable(role admin.Role) *reasons.ConditionError {
	isLocal := s.runs(role.ID)
	if role.Capacity <= 0 && !isLocal {
		return nil
	}

	if err := s.checkFullyConnected(role.ID); err != nil {
		return err
	}
	if node := s.NodeByID(role.ID); isLocal && !node.Ready {
		return node.WaitError()
	}
	return nil
}

func filter(nodes []Node, keep func(Node) bool) []Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node Node) bool { return !keep(node) })
}
