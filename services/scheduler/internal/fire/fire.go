// Package fire decides, from a scan and the clock alone, which run should be current.
package fire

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
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Reconciler keeps each scan's Fire message true.
type Reconciler struct {
	Bus   *bus.Bus
	Clock clock.PassiveClock
}

// Reconcile implements reconcile.TypedReconciler.
func (r *Reconciler) Reconcile(ctx context.Context, uid types.UID) (reconcile.Result, error) {
	now := r.Clock.Now()
	view := r.Bus.Snapshot(uid)
	fire := Decide(uid, view.Scan, now)
	var wake app.Wakeup
	if fire != nil {
		wake.At(fire.Next)
		if view.Synced && fire.Run.Number > view.Scan.Run.Number && (view.RunRequest == nil || view.RunRequest.Run.Number != fire.Run.Number) {
			tracing.Trace{Scan: uid, Run: fire.Run.Number}.Root("fire", now, attribute.String("stocktake.cause", fire.Run.Cause))
		}
	}
	return service.Result(wake.After(now), r.Bus.PublishRunRequest(ctx, uid, fire))
}

// Decide returns nil for a scan that is gone or cannot run. It asks for at most one run beyond the
// one that status records, so asking twice starts nothing twice.
func Decide(uid types.UID, scan *statemsg.Scan, now time.Time) *statemsg.RunRequest {
	plan := scanspec.FromMessage(scan)
	if plan == nil {
		return nil
	}
	run := scan.Run
	next := schedule.NextRun(run, plan.Schedule, string(uid))
	var cause string
	switch {
	case plan.Suspend:
		next = time.Time{}
	case run.Number == 0:
		cause = kusari.CauseCreated
	case run.ConfigHash != plan.ConfigHash():
		cause = kusari.CauseConfigChanged
	case run.FinishedAt.IsZero(): // requests and schedules wait for it
	case scan.RequestedAt != "" && scan.RequestedAt != run.RequestedAt:
		cause = kusari.CauseRequested
	case !next.IsZero() && !now.Before(next):
		cause = kusari.CauseSchedule
	}
	if cause == "" {
		current := statemsg.Run{Number: run.Number, Cause: run.Cause, ConfigHash: run.ConfigHash, RequestedAt: run.RequestedAt}
		return &statemsg.RunRequest{Generation: scan.Generation, Run: current, Next: next}
	}
	return &statemsg.RunRequest{
		Generation: scan.Generation,
		Run:        statemsg.Run{Number: run.Number + 1, Cause: cause, ConfigHash: plan.ConfigHash(), RequestedAt: scan.RequestedAt},
	}
}
