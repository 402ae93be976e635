package queue

import (
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

var quotaFull = condition.Problem{Reason: kusari.ReasonScanning, Message: "exceeded quota"}

// failAt runs a round in which the Job for image "a" of scan "s" cannot be created.
func failAt(q *Queue, at time.Time, backoff Backoff) {
	q.Update(scanWith("s", "a"), at)
	drain(q.NewRound(at), map[string]Result{"a": {Outcome: Failed, Problem: quotaFull, Backoff: backoff}})
}

func TestTheBackoffGrowsWithTheTimeSinceTheFirstFailure(t *testing.T) {
	tests := []struct {
		name       string
		backoff    Backoff
		failingFor time.Duration
		want       time.Duration
	}{
		{name: "constant", backoff: BackoffConstant, failingFor: time.Hour, want: 2 * time.Second},
		{name: "short", backoff: BackoffShort, failingFor: 10 * time.Second, want: 7 * time.Second},
		{name: "short, at its maximum", backoff: BackoffShort, failingFor: time.Hour, want: 30 * time.Second},
		{name: "long", backoff: BackoffLong, failingFor: 10 * time.Second, want: 22 * time.Second},
		{name: "long, at its maximum", backoff: BackoffLong, failingFor: time.Hour, want: 5 * time.Minute},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			q := New(1)
			later := now.Add(tt.failingFor)
			failAt(q, now, tt.backoff)
			failAt(q, later, tt.backoff)
			expectEqual(t, "wait", tt.want, q.NextExpiry().Sub(later))
		})
	}
}

func TestAScanStaysBlockedUntilAJobIsCreatedOrItsSpecChanges(t *testing.T) {
	tests := []struct {
		name  string
		after time.Duration
		scan  Input

		want        []string
		wantBlocked *statemsg.DispatchStatus
		wantExpiry  time.Time
	}{{
		name:        "nothing is tried during the backoff",
		after:       time.Second,
		scan:        scanWith("s", "a"),
		wantBlocked: &statemsg.DispatchStatus{Generation: 1, Problem: quotaFull},
		wantExpiry:  now.Add(2 * time.Second),
	}, {
		name:  "a Job that is created after the backoff unblocks the scan",
		after: 2 * time.Second,
		scan:  scanWith("s", "a"),
		want:  []string{"a"},
	}, {
		name: "an edited spec is tried at once",
		scan: scanWith("s", "a").with(func(in *Input) { in.Scan.Generation++ }),
		want: []string{"a"},
	}, {
		name: "a scan without due images is not blocked",
		scan: scanWith("s"),
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			q := New(1)
			failAt(q, now, BackoffShort)

			later := now.Add(tt.after)
			q.Update(tt.scan, later)
			expectEqual(t, "candidates", tt.want, drain(q.NewRound(later), nil))
			expectEqual(t, "blocked reason", tt.wantBlocked, q.BlockedReason("s"))
			expectEqual(t, "next expiry", tt.wantExpiry, q.NextExpiry())
		})
	}
}
