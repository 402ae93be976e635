package plan

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// Stage is how far data has moved after a layout change. Garage's own "draining" ends before any
// block has moved, and outside the consistent mode it never begins.
type Stage int

// The metadata moves first, since a node fetches only the blocks that its own names.
const (
	NoStage Stage = iota
	MovingMetadata
	MovingBlocks
)

// Wait returns the finding of a stage that is under way.
func (s Stage) Wait() *settle.Finding {
	if s == MovingBlocks {
		return settle.Wait("Draining", "Waiting for the nodes to fetch their blocks.")
	}
	return settle.Wait("Draining", "Waiting for the nodes to pass on their metadata.")
}

// Movers returns the IDs of the nodes that work in a stage: the storage nodes, and for the metadata also the drained ones.
func (w World) Movers(stage Stage, drained []string) (ids []string) {
	for _, role := range w.Layout.Roles {
		if role.Capacity > 0 {
			ids = append(ids, role.ID)
		}
	}
	for _, node := range w.Nodes {
		if stage == MovingMetadata && slices.Contains(drained, node.Name) && w.Up(node) {
			ids = append(ids, node.ID)
		}
	}
	return ids
}

// NextStage returns the stage to start, if any, given its movers' progress in the present one. The finding is nil once all has moved.
func (w World) NextStage(present Stage, movers []admin.Progress) (start Stage, wait *settle.Finding) {
	if present == NoStage || slices.ContainsFunc(movers, func(node admin.Progress) bool { return !node.Started }) {
		return MovingMetadata, MovingMetadata.Wait()
	}
	for _, node := range movers {
		if present == MovingBlocks && node.Failing > 0 {
			return NoStage, settle.Wait("Draining", "The node %.16s %v cannot fetch %d blocks. On it, run: garage block list-errors.", node.ID, w.Layout.Role(node.ID).Tags, node.Failing)
		} else if present == MovingBlocks && node.Fetching || present == MovingMetadata && node.Sending {
			wait = present.Wait()
		}
	}
	if wait == nil && present == MovingMetadata {
		return MovingBlocks, MovingBlocks.Wait()
	}
	return NoStage, wait
}

// canHandOver holds unless a drained node is down. Garage's word that it has sent its metadata is
// good only if every node was in the consistent mode throughout, which nothing records.
// An external one is not stopped, and so sends what it has when it returns.
func (w World) canHandOver(drained []string) *settle.Finding {
	for _, node := range w.Nodes {
		if slices.Contains(drained, node.Name) && !node.External && !node.Lost && !w.Up(node) {
			return settle.Wait(ReasonWaiting, "%s It may hold the only copy of an object. If it has gone for good, annotate the cluster with %s=%.16s.",
				node.Wait().Message, v1beta2.LostNodesAnnotation, node.ID)
		}
	}
	return nil
}
