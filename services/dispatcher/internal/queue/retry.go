package queue

import (
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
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

const minBackoff = 2 * time.Second

var backoffs = map[Backoff]backoff.Proportional{
	BackoffConstant: {First: minBackoff, Max: minBackoff},
	BackoffShort:    {First: minBackoff, Max: 30 * time.Second, Factor: 0.5},
	BackoffLong:     {First: minBackoff, Max: 5 * time.Minute, Factor: 2},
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
		at:           now.Add(backoffs[result.Backoff].Delay(now.Sub(failingSince))),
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
