package status

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// heartbeat is how often an unchanged status is confirmed.
const heartbeat = 5 * time.Minute

// writeAt says when after should replace before: at once for news, a second after the last write
// for mere progress, and at the heartbeat for nothing.
func writeAt(before, after *kusari.NamespaceScanStatus) time.Time {
	same := equality.Semantic.DeepEqual
	switch last := before.LastReconciledAt; {
	case last == nil, before.Ready().Reason != after.Ready().Reason, before.ObservedGeneration != after.ObservedGeneration, !same(before.Run, after.Run):
		return time.Time{}
	case !same(before, after):
		return last.Add(time.Second)
	default:
		return last.Add(heartbeat)
	}
}

// Due reports whether to write now, and otherwise when. A last write that lies in the future, by
// another machine's clock, delays nothing.
func Due(before, after *kusari.NamespaceScanStatus, now time.Time) (at time.Time, due bool) {
	at = writeAt(before, after)
	return at, !now.Before(at) || before.LastReconciledAt.After(now.Add(time.Second))
}
