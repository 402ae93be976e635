package queue

import (
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
)

// Backoff selects how long a scan waits after its Job could not be created.
type Backoff int

const (
	// BackoffConstant is for a failure before any write, where a retry costs only reads.
	BackoffConstant Backoff = iota
	// BackoffShort is for a create request that failed and may succeed soon, as when a quota is full.
	BackoffShort
	// BackoffLong is for an object that stays invalid until someone edits the spec or a policy.
	BackoffLong
)

const (
	minBackoff      = 2 * time.Second
	maxShortBackoff = 30 * time.Second
	maxLongBackoff  = 5 * time.Minute
)

// delay returns the wait for a scan whose Jobs have been failing to be created for the given time.
func (b Backoff) delay(failingFor time.Duration) time.Duration {
	switch b {
	case BackoffShort:
		return min(minBackoff+failingFor/2, maxShortBackoff)
	case BackoffLong:
		return min(minBackoff+2*failingFor, maxLongBackoff)
	default:
		return minBackoff
	}
}

// retry is the state of a scan whose latest Job could not be created.
type retry struct {
	status       statemsg.DispatchStatus
	failingSince time.Time
	at           time.Time
}

func (s *scanState) backOff(result Result, now time.Time) {
	failingSince := now
	if s.retry != nil {
		failingSince = s.retry.failingSince
	}
	s.retry = &retry{
		status:       statemsg.DispatchStatus{Generation: s.backlog.scan.Generation, Problem: result.Problem},
		failingSince: failingSince,
		at:           now.Add(result.Backoff.delay(now.Sub(failingSince))),
	}
	s.wakeBy(s.retry.at)
}

func (s *scanState) backingOff(now time.Time) bool {
	return s.retry != nil && now.Before(s.retry.at)
}

// retryApplies is false once the scan has no due image, or its spec has been edited since the failure.
func (s *scanState) retryApplies() bool {
	if s.retry == nil || s.backlog == nil || len(s.backlog.ready) == 0 {
		return false
	}
	return s.retry.status.Generation == s.backlog.scan.Generation
}
