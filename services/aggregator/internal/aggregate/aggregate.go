// Package aggregate writes what the stream says of each scan into Kubernetes, which is the record.
package aggregate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/app"
	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/byscan"
	"github.com/stocktake-k8s/stocktake/internal/progress"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/record"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/status"
)

// batch bounds the ImageScans written in one pass, so that a large scan's status keeps moving.
const batch = 100

type reconciler struct {
	client   client.Client
	bus      *bus.Bus
	recorder events.EventRecorder
	clock    clock.PassiveClock
	policy   record.Policy
}

// Setup adds the aggregator's controller.
func Setup(ctx context.Context, a *app.App, policy record.Policy) error {
	if err := byscan.Index(ctx, a.Manager.GetFieldIndexer(), &kusari.NamespaceScan{}, &stocktake.ImageScan{}); err != nil {
		return err
	}
	return app.Controller[types.UID](a, "aggregate", 4).
		Watches(&kusari.NamespaceScan{}, byscan.Enqueue()).
		Watches(&stocktake.ImageScan{}, byscan.Enqueue()).
		WatchesRawSource(a.Bus.Source()).
		Complete(&reconciler{
			client: a.Manager.GetClient(), bus: a.Bus, recorder: a.Manager.GetEventRecorder("stocktake-aggregator"),
			clock: clock.RealClock{}, policy: policy,
		})
}

func (r *reconciler) Reconcile(ctx context.Context, uid types.UID) (reconcile.Result, error) {
	scan, err := byscan.Scan(ctx, r.client, uid)
	if scan == nil {
		return app.Result(0, err)
	}
	view := r.bus.Snapshot(uid)
	records, err := byscan.Records(ctx, r.client, uid)
	if err != nil {
		return app.Result(0, err)
	}
	var wake app.Wakeup
	now := r.clock.Now()
	if scan.Status.Run != nil {
		in := record.Input{Scan: scan, Records: records, View: view, Trusted: status.Trusted(scan, view), Now: now}
		changes, expiry := record.Plan(r.policy, in)
		wake.At(expiry)
		// Each write queues the scan again, and with it the rest.
		err = r.writeRecords(ctx, scan, records, changes[:min(len(changes), batch)])
	}
	err = errors.Join(err, r.writeStatus(ctx, scan, view, records, now, &wake))
	return app.Result(wake.After(now), err)
}

// writeRecords keeps records level with what it has written, so that status claims nothing more.
func (r *reconciler) writeRecords(ctx context.Context, scan *kusari.NamespaceScan, records progress.Records, changes []record.Change) error {
	var failed error
	for _, change := range changes {
		var err error
		switch {
		case change.After == nil:
			before := change.Before
			err = client.IgnoreNotFound(r.client.Delete(ctx, before, client.Preconditions{UID: &before.UID, ResourceVersion: &before.ResourceVersion}))
		case change.Before == nil:
			err = r.client.Create(ctx, change.After.DeepCopy())
		default:
			err = r.client.Update(ctx, change.After.DeepCopy())
		}
		if err != nil { // one record's trouble does not hold up the others
			failed = fmt.Errorf("writing an ImageScan: %w", err)
		} else if change.After != nil {
			records[change.After.Spec.Key] = change.After
			r.noteImage(scan, change)
		}
	}
	return failed
}

func (r *reconciler) writeStatus(ctx context.Context, scan *kusari.NamespaceScan, view bus.Snapshot, records progress.Records, now time.Time, wake *app.Wakeup) error {
	next, known := status.Next(scan, view, records, now)
	if !known {
		return nil
	}
	if at, due := status.Due(&scan.Status, &next, now); !due {
		wake.At(at)
		return nil
	}
	updated := *scan
	updated.Status = next
	updated.Status.LastReconciledAt = new(progress.Time(now))
	if err := r.client.Status().Update(ctx, updated.DeepCopy()); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("writing status: %w", err))
	}
	r.noteScan(ctx, scan, &next)
	return nil
}
