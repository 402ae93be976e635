package plan

import (
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// GarageClusters that share a Garage may have different operators, which share only the layout and the time of day.
// If two of them found all nodes up at the same moment, each would restart one. The storage nodes therefore take
// turns. Operators of different releases must agree on these values, so they must not change.
const (
	// turnInterval is the time from the start of one turn to the start of the next.
	turnInterval = time.Minute
	// turnLength is how long a turn lasts. The rest of the interval lets the pod stop and its peers notice that, and
	// allows for differences between the sites' clocks.
	turnLength = 15 * time.Second
)

// restartInTurn restarts the last of the outdated nodes that may restart now, or waits for the first turn to come.
func (s State) restartInTurn(outdated []Node) (string, *reasons.ConditionError) {
	for _, node := range slices.Backward(outdated) {
		if !s.nextTurn(node).After(s.ObservedAt) {
			return restart(node)
		}
	}

	next := slices.MinFunc(outdated, func(a, b Node) int { return s.nextTurn(a).Compare(s.nextTurn(b)) })
	return "", status.Waiting("%s restarts in its turn, at %s UTC, because other GarageClusters run storage nodes "+
		"of this Garage too.", next.Name, s.nextTurn(next).UTC().Format(time.TimeOnly))
}

// nextTurn returns the start of the node's current or next turn. It returns the zero time if the node needs no turn,
// because it stores no data or because no other GarageCluster restarts storage nodes.
func (s State) nextTurn(node Node) time.Time {
	ids := s.storageIDs()
	position := slices.Index(ids, node.ID)
	if position < 0 || !slices.ContainsFunc(s.Layout.Roles, s.isStorageOfOtherCluster) {
		return time.Time{}
	}

	round := time.Duration(len(ids)) * turnInterval
	start := s.ObservedAt.Truncate(round).Add(time.Duration(position) * turnInterval)
	if s.ObservedAt.Sub(start) >= turnLength {
		return start.Add(round)
	}
	return start
}

// storageIDs returns the sorted IDs of the layout's storage nodes.
func (s State) storageIDs() []string {
	if s.Layout == nil {
		return nil
	}
	var ids []string
	for _, role := range s.Layout.Roles {
		if role.Capacity > 0 {
			ids = append(ids, role.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

func (s State) isStorageOfOtherCluster(role admin.Role) bool {
	return role.Capacity > 0 && s.Federation.isManaged(role) && !s.runs(role.ID)
}
