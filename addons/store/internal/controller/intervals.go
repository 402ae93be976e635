package controller

import (
	"time"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// failedRetryFactor slows down the retries of an object that waits for a user.
const failedRetryFactor = 5

// Intervals sets how often objects are requeued. Garage has no watch API, so the operator polls it.
type Intervals struct {
	// Poll applies to an object that is ready.
	Poll time.Duration
	// Retry applies to an object that is not ready.
	Retry time.Duration
}

// RequeueAfter returns the delay after a reconcile that ended with err, which is nil on success.
func (i Intervals) RequeueAfter(err *reasons.ConditionError) time.Duration {
	if err == nil {
		return i.Poll
	}
	switch meta.Phase(err.Phase) {
	case meta.PhaseExpired:
		return i.Poll
	case meta.PhaseFailed, meta.PhaseDeleting:
		return min(failedRetryFactor*i.Retry, i.Poll)
	default:
		return i.Retry
	}
}
