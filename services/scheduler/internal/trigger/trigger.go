// Package trigger decides which run of a scan should be the current one.
//
// Its only inputs are the watcher's Scan message and the clock. It publishes the decision as a RunRequest. The
// aggregator starts the requested run by writing it to the NamespaceScan's status.
package trigger

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/internal/runtime/tracing"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// spanName stays "fire", because users query traces by it.
const spanName = "fire"

// Reconciler keeps each scan's RunRequest up to date.
type Reconciler struct {
	Bus   *bus.Bus
	Clock clock.PassiveClock
}

// Reconcile implements reconcile.TypedReconciler.
func (r *Reconciler) Reconcile(ctx context.Context, uid types.UID) (reconcile.Result, error) {
	now := r.Clock.Now()
	snapshot := r.Bus.Snapshot(uid)
	request := Decide(uid, snapshot.Scan, now)

	var wakeup app.Wakeup
	if request != nil {
		wakeup.At(request.Next)
		if isNewRequest(request, snapshot) {
			trace := tracing.Trace{Scan: uid, Run: request.Run.Number}
			trace.Root(spanName, now, attribute.String("stocktake.cause", request.Run.Cause))
		}
	}
	return service.Result(wakeup.After(now), r.Bus.PublishRunRequest(ctx, uid, request))
}

// isNewRequest reports whether a request asks for a new run that has not been asked for before.
func isNewRequest(request *statemsg.RunRequest, snapshot bus.Snapshot) bool {
	alreadyPublished := snapshot.RunRequest != nil && snapshot.RunRequest.Run.Number == request.Run.Number
	return snapshot.Synced && request.Run.Number > snapshot.Scan.Run.Number && !alreadyPublished
}

// Decide returns the request for a scan, or nil if the scan is gone or cannot run. The request names either the
// run in status or the one after it, so a repeated request cannot start a second run.
func Decide(uid types.UID, scan *statemsg.Scan, now time.Time) *statemsg.RunRequest {
	spec := progress.SpecOf(scan)
	if spec == nil {
		return nil
	}

	current := scan.Run
	request := &statemsg.RunRequest{
		Generation: scan.Generation,
		Run: statemsg.Run{
			Number:      current.Number,
			Cause:       current.Cause,
			ConfigHash:  current.ConfigHash,
			RequestedAt: current.RequestedAt,
		},
	}
	if spec.Suspend {
		return request
	}

	nextScheduled := progress.NextRun(current, spec, string(uid))
	cause := causeOfNewRun(scan, spec, nextScheduled, now)
	if cause == "" {
		request.Next = nextScheduled
		return request
	}

	request.Run = statemsg.Run{
		Number:      current.Number + 1,
		Cause:       cause,
		ConfigHash:  spec.ConfigHash(),
		RequestedAt: scan.RequestedAt,
	}
	return request
}

// causeOfNewRun returns why a new run should start now, or "" if none should.
func causeOfNewRun(scan *statemsg.Scan, spec *scanspec.Spec, nextScheduled, now time.Time) string {
	current := scan.Run
	switch {
	case current.Number == 0:
		return kusari.CauseCreated
	case current.ConfigHash != spec.ConfigHash():
		return kusari.CauseConfigChanged
	case current.FinishedAt.IsZero():
		return "" // A user's request and the schedule both wait for the current run to finish.
	case scan.RequestedAt != "" && scan.RequestedAt != current.RequestedAt:
		return kusari.CauseRequested
	case !nextScheduled.IsZero() && !now.Before(nextScheduled):
		return kusari.CauseSchedule
	default:
		return ""
	}
}
