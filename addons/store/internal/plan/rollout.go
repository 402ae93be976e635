package plan

import (
	"cmp"
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// rollout returns the node to restart, if one may be, and a finding until the last has rejoined.
func (w World) rollout() (restart string, wait *settle.Finding) {
	running := slices.DeleteFunc(slices.Clone(w.Nodes), func(node Node) bool {
		return node.External || node.Leaving && w.RoleOf(node) == nil || node.Role == nil && node.ID == ""
	})
	outdated := slices.DeleteFunc(slices.Clone(running), func(node Node) bool { return !node.Outdated })
	if len(outdated) == 0 && !w.WasRolling && !slices.ContainsFunc(running, func(node Node) bool { return node.Restarting }) {
		return "", nil
	}
	// A template that one node has not come up with is not given to another.
	for _, node := range running {
		if !node.Outdated && (node.Restarting || node.View == nil) {
			return "", node.Wait()
		}
	}
	// A node that is down goes first: that costs nothing, and the change may be its cure.
	next := slices.IndexFunc(outdated, func(node Node) bool { return node.View == nil && !node.Ready })
	if next < 0 {
		if wait := w.canSpareOne(running); wait != nil || len(outdated) == 0 {
			return "", wait
		}
		next = len(outdated) - 1
	}
	return outdated[next].Name, settle.Wait(ReasonWaiting, "Restarting %s.", outdated[next].Name)
}

func (w World) canSpareOne(running []Node) *settle.Finding {
	for _, node := range running {
		if node.View == nil || node.Restarting {
			return node.Wait()
		}
	}
	if w.Layout == nil || w.Layout.Version == 0 { // there is nothing to serve yet
		return nil
	}
	for _, role := range w.Layout.Roles {
		if node := w.node(role.ID); role.Capacity > 0 || node != nil && !node.External {
			if wait := w.connected(role.ID); wait != nil {
				return wait
			} else if node != nil && !node.External && !node.Ready {
				return node.Wait()
			}
		}
	}
	if w.Draining {
		return settle.Wait(ReasonWaiting, "%s", w.settled())
	}
	return w.inTouch()
}

// Wait returns the finding of whatever waits for the node.
func (n Node) Wait() *settle.Finding {
	return settle.Wait(ReasonWaiting, "Waiting for %s: %s.", n.Name, cmp.Or(n.Trouble, "it is not ready"))
}
