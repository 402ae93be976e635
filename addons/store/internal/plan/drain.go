package plan

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// DrainStage is a step in moving data after a layout change. Garage's own "draining" state is not enough:
// it ends before any block has moved, and it exists only in the consistency mode "consistent".
type DrainStage int

// The stages, in order. Metadata moves first, because a node fetches only the blocks that its metadata refers to.
const (
	NoStage DrainStage = iota
	MovingMetadata
	MovingBlocks
)

// WaitError returns the condition error to report while the stage is in progress.
func (d DrainStage) WaitError() *reasons.ConditionError {
	if d == MovingBlocks {
		return status.Pending(reasons.Draining, "Waiting for the nodes to fetch their blocks.")
	}
	return status.Pending(reasons.Draining, "Waiting for the nodes to send their metadata.")
}

// planDrain finishes a layout change that has been applied: the data is verified, and leaving nodes are stopped.
func (s State) planDrain(p *Plan) *reasons.ConditionError {
	storage, gateways := s.drainedNodes()
	if err := s.checkDrainedNodesUp(storage); err != nil {
		return err
	}

	p.Retire = append(p.Retire, gateways...)
	p.Drained = storage
	p.CheckData = s.PlacementChanged || len(storage) > 0
	return status.Pending(reasons.Draining, "Finishing the change to layout %d.", s.Layout.Version)
}

// drainedNodes names the leaving nodes that no longer have a role.
func (s State) drainedNodes() (storage, gateways []string) {
	for _, node := range s.Nodes {
		if !node.Leaving || node.ID == "" || s.HasRole(node) {
			continue
		}
		if node.Gateway {
			gateways = append(gateways, node.Name)
		} else {
			storage = append(storage, node.Name)
		}
	}
	return storage, gateways
}

// checkDrainedNodesUp requires that the drained nodes are up to send their metadata. Garage's own report that
// a node has sent it is reliable only if all nodes were always in the mode "consistent", and nothing records
// whether they were. An external node is exempt: it is never stopped, so it sends its data when it returns.
func (s State) checkDrainedNodesUp(drained []string) *reasons.ConditionError {
	for _, node := range s.Nodes {
		if slices.Contains(drained, node.Name) && !node.External && !node.Lost && !s.IsUp(node) {
			return status.Waiting("%s It may hold the only copy of an object. "+
				"If it is permanently lost, annotate the cluster with %s=%.16s.",
				node.WaitError().Message, v1beta2.LostNodesAnnotation, node.ID)
		}
	}
	return nil
}

// DrainParticipants returns the IDs of the nodes that run repairs in a stage. The storage nodes take part in
// both stages. The drained nodes only send their metadata.
func (s State) DrainParticipants(stage DrainStage, drained []string) []string {
	var ids []string
	for _, role := range s.Layout.Roles {
		if role.Capacity > 0 {
			ids = append(ids, role.ID)
		}
	}
	for _, node := range s.Nodes {
		if stage == MovingMetadata && slices.Contains(drained, node.Name) && s.IsUp(node) {
			ids = append(ids, node.ID)
		}
	}
	return ids
}

// NextDrainStage returns the stage to start, given the participants' progress in the current stage. It
// returns NoStage if there is nothing to start. The error is nil once all data has moved.
func (s State) NextDrainStage(
	current DrainStage,
	progress []admin.RepairProgress,
) (DrainStage, *reasons.ConditionError) {
	// A node that restarts loses its repairs, so the drain starts over.
	hasRestarted := func(node admin.RepairProgress) bool { return !node.Started }
	if current == NoStage || slices.ContainsFunc(progress, hasRestarted) {
		return MovingMetadata, MovingMetadata.WaitError()
	}
	if current == MovingBlocks {
		return NoStage, s.checkBlocksFetched(progress)
	}

	if slices.ContainsFunc(progress, func(node admin.RepairProgress) bool { return node.SendingMetadata }) {
		return NoStage, MovingMetadata.WaitError()
	}
	return MovingBlocks, MovingBlocks.WaitError()
}

func (s State) checkBlocksFetched(progress []admin.RepairProgress) *reasons.ConditionError {
	for _, node := range progress {
		if node.FailedBlocks > 0 {
			return status.Pending(reasons.Draining,
				"The node %.16s %v cannot fetch %d blocks. On that node, run: garage block list-errors.",
				node.NodeID, s.Layout.Role(node.NodeID).Tags, node.FailedBlocks)
		}
	}
	if slices.ContainsFunc(progress, func(node admin.RepairProgress) bool { return node.FetchingBlocks }) {
		return MovingBlocks.WaitError()
	}
	return nil
}
