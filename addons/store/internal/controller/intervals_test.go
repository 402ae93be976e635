package controller

import (
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

func TestTheRequeueDelayDependsOnThePhase(t *testing.T) {
	tests := []struct {
		name  string
		phase meta.Phase // empty for an object that is ready
		retry time.Duration
		want  time.Duration
	}{
		{name: "a ready object is polled", retry: time.Second, want: time.Minute},
		{name: "an expired key is polled", phase: meta.PhaseExpired, retry: time.Second, want: time.Minute},
		{name: "a pending object is retried", phase: meta.PhasePending, retry: time.Second, want: time.Second},
		{name: "a failure is retried slowly", phase: meta.PhaseFailed, retry: time.Second, want: 5 * time.Second},
		{name: "a deletion is retried slowly", phase: meta.PhaseDeleting, retry: time.Second, want: 5 * time.Second},
		{name: "a slow retry is capped", phase: meta.PhaseFailed, retry: 20 * time.Second, want: time.Minute},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var err *reasons.ConditionError
			if test.phase != "" {
				err = status.Errorf(test.phase, reasons.Retrying, "not ready")
			}

			intervals := Intervals{Poll: time.Minute, Retry: test.retry}
			if got := intervals.RequeueAfter(err); got != test.want {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}
