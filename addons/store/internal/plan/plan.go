// Package plan decides a cluster's next step from its observed state. It does no I/O.
//
// The operator takes one step at a time, and only while every node is up. It never assumes that a node
// that is down is lost. That decision, like any other that could lose data, is left to a user. Only a node on an
// emptyDir is known to be lost, once its pod has been replaced.
package plan

import (
	"cmp"
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// Plan is the next step for a cluster.
type Plan struct {
	// Restart names the one node that may get its new pod template.
	Restart string
	// ChangesToApply are role changes to stage and apply.
	ChangesToApply []admin.Role
	// ParametersToApply are new layout parameters, to stage and apply together with ChangesToApply.
	ParametersToApply *admin.Parameters
	// SkipReplaced is set if Garage has to stop waiting for the earlier IDs of ephemeral nodes.
	SkipReplaced *admin.SkipDeadNodes
	// ChangesToStage are role changes to stage only. Another site applies them.
	ChangesToStage []admin.Role
	// Retire names the nodes that can be stopped now.
	Retire []string
	// Drained names the storage nodes that can be stopped once the remaining nodes hold all the data.
	Drained []string
	// CheckData is true if it is time to verify that the remaining nodes hold all the data.
	CheckData bool
	// RolloutWait says what the rollout is waiting for. It is nil if no rollout is in progress.
	RolloutWait *reasons.ConditionError
	// LayoutWait says what the layout is waiting for. It is nil if the layout is up to date.
	LayoutWait *reasons.ConditionError
}

// Decide returns the next step.
func (s State) Decide() Plan {
	var p Plan
	for _, node := range s.Nodes {
		// A node without an ID never had a role, so it holds no data.
		if node.Leaving && node.ID == "" {
			p.Retire = append(p.Retire, node.Name)
		}
	}

	p.Restart, p.RolloutWait = s.planRollout()
	p.SkipReplaced = s.planSkipReplaced()
	if p.RolloutWait != nil && s.mustHealFirst() {
		p.Restart, p.RolloutWait = "", nil
		p.LayoutWait = s.planLayout(&p)
		p.RolloutWait = status.Waiting("Waiting for a node on an emptyDir to get its data back. %s", messageOf(p.LayoutWait))
		return p
	}
	p.LayoutWait = s.planLayout(&p)
	return p
}

// planLayout adds the next layout step to p, and returns what the layout is waiting for.
func (s State) planLayout(p *Plan) *reasons.ConditionError {
	changes := slices.Concat(s.localChanges(), s.remoteChanges(), s.withdrawals(), s.replacedRoleRemovals())
	parameters := s.parametersChange()
	if len(changes) == 0 && parameters == nil && s.layoutIsFinal() {
		return s.checkParametersApplied()
	}

	if p.RolloutWait != nil {
		return status.Waiting("The layout does not change during a rollout.")
	}
	if wait := cmp.Or(s.checkLayoutCanChange(), s.checkPolicy(changes)); wait != nil {
		return wait
	}
	if s.anotherSiteApplies() && (len(changes) > 0 || !s.HasLayout()) {
		p.ChangesToStage = s.notYetStaged(changes)
		return status.Waiting("Waiting for the site in the zone %s to apply layout %d. "+
			"That site's remoteClusters must list this site.", s.applyingZone(), s.Layout.Version+1)
	}
	if err := s.checkEnoughStorageNodes(); err != nil {
		return err
	}

	if len(changes) == 0 && parameters == nil {
		return s.planDrain(p)
	}
	return s.planApply(p, changes, parameters)
}

func (s State) planApply(p *Plan, changes []admin.Role, parameters *admin.Parameters) *reasons.ConditionError {
	if err := s.checkEnoughZones(changes); err != nil {
		return err
	}
	changes, err := s.overrideStaged(changes, parameters)
	if err != nil {
		return err
	}
	p.ChangesToApply = changes
	p.ParametersToApply = parameters
	return status.Pending(reasons.Applying, "Applying layout %d.", s.Layout.Version+1)
}

// layoutIsFinal reports whether the last layout change is complete, and no new node is still starting.
func (s State) layoutIsFinal() bool {
	storage, gateways := s.drainedNodes()
	isStarting := func(node Node) bool { return !node.Leaving && node.DesiredRole != nil && node.ID == "" }
	movingData := s.Draining || s.PlacementChanged
	return s.HasLayout() && !movingData && len(storage)+len(gateways) == 0 && !slices.ContainsFunc(s.Nodes, isStarting)
}
