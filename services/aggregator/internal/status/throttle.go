package status

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

const (
	// progressInterval is the shortest time between two writes that only update the progress of a run.
	progressInterval = time.Second
	// refreshInterval is how often an unchanged status is written, to update lastReconciledAt.
	refreshInterval = 5 * time.Minute
)

// WriteDue throttles status writes. It reports whether after should replace before now, and otherwise when. A
// change of the Ready reason, the observed generation or the run is always due at once.
func WriteDue(before, after *kusari.NamespaceScanStatus, now time.Time) (at time.Time, due bool) {
	lastWrite := before.LastReconciledAt
	if lastWrite == nil || isSignificantChange(before, after) {
		return time.Time{}, true
	}

	at = lastWrite.Add(progressInterval)
	if equality.Semantic.DeepEqual(before, after) {
		at = lastWrite.Add(refreshInterval)
	}
	// A time in the future comes from another machine's clock, and must not delay the write.
	clockSkewed := lastWrite.After(now.Add(time.Second))
	return at, !now.Before(at) || clockSkewed
}

func isSignificantChange(before, after *kusari.NamespaceScanStatus) bool {
	return before.Ready().Reason != after.Ready().Reason ||
		before.ObservedGeneration != after.ObservedGeneration ||
		!equality.Semantic.DeepEqual(before.Run, after.Run)
}
