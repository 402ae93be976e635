package cluster

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// layoutTurns lets one GarageCluster at a time change a layout that it shares with others. If two staged their
// changes at once, each would wait for the other's. If two applied at once, Garage would have two layouts with
// the same version.
type layoutTurns struct {
	mu sync.Mutex
	// last is keyed by the RPC secret, which all clusters of one Garage have in common.
	last map[string]layoutTurn
}

type layoutTurn struct {
	holder types.UID
	// released is zero while the turn is in use.
	released time.Time
}

// isOverFor reports whether the turn's layout has had time to reach every node. The holder waits twice as long, so
// that one whose change keeps failing does not starve the others.
func (t layoutTurn) isOverFor(cluster types.UID, now time.Time) bool {
	pause := backgroundDelay
	if cluster == t.holder {
		pause *= 2
	}
	return !t.released.IsZero() && now.Sub(t.released) >= pause
}

// take reports whether it is the cluster's turn. If so, the caller must call release.
func (t *layoutTurns) take(garage string, cluster types.UID, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.last, func(_ string, turn layoutTurn) bool { return turn.isOverFor(turn.holder, now) })
	if turn, ok := t.last[garage]; ok && !turn.isOverFor(cluster, now) {
		return false
	}
	t.last[garage] = layoutTurn{holder: cluster}
	return true
}

func (t *layoutTurns) release(garage string, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last[garage] = layoutTurn{holder: t.last[garage].holder, released: now}
}
