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
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/announce"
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
	cluster  string
	shard    messages.Shard
}

func (r *reconciler) Reconcile(ctx context.Context, uid types.UID) (reconcile.Result, error) {
	scan, err := byscan.Scan(ctx, r.client, uid)
	if scan == nil || !r.shard.Holds(string(uid)) {
		return app.Result(0, err)
	}
	view := r.bus.Snapshot(uid)
	records, err := byscan.Records(ctx, r.client, uid)
	if err != nil {
		return app.Result(0, err)
	}
	p := pass{reconciler: r, scan: scan, view: view, records: records, now: r.clock.Now()}
	err = errors.Join(p.writeRecords(ctx), p.writeStatus(ctx))
	return app.Result(p.wake.After(p.now), err)
}

// pass is one reconcile of one scan. Each of its writes follows the events that report it, so a
// crash between the two repeats an event and never loses one.
type pass struct {
	*reconciler
	scan *kusari.NamespaceScan
	view bus.Snapshot
	// records is kept level with what has been written, so that status claims nothing more.
	records progress.Records
	// behind is set when records are left for the next pass, which this one's writes will queue.
	behind bool
	now    time.Time
	wake   app.Wakeup
}

func (p *pass) announcer() announce.Announcer {
	return announce.Announcer{Cluster: p.cluster, Scan: p.scan, Now: p.now}
}

func (p *pass) writeRecords(ctx context.Context) error {
	if p.scan.Status.Run == nil {
		return nil
	}
	changes, expiry := record.Plan(p.policy, record.Input{
		Scan: p.scan, Records: p.records, View: p.view, Trusted: status.Trusted(p.scan, p.view, p.records), Now: p.now,
		Run: progress.Run{Run: progress.RunOf(&p.scan.Status), IfChanged: p.scan.Spec.RescanPolicy == kusari.RescanIfChanged},
	})
	p.wake.At(expiry)
	p.behind = len(changes) > batch
	var failed error
	for _, change := range changes[:min(len(changes), batch)] {
		began := p.clock.Now()
		if err := p.bus.Announce(ctx, p.announcer().Image(change)...); err != nil {
			return err
		}
		if err := p.write(ctx, change); err != nil { // one record's trouble does not hold up the others
			failed = fmt.Errorf("writing an ImageScan: %w", err)
		} else if change.After != nil {
			p.records[change.After.Spec.Key] = change.After
			p.noteImage(p.scan, change, began)
		}
	}
	return failed
}

func (p *pass) write(ctx context.Context, change record.Change) error {
	switch before := change.Before; {
	case change.After == nil:
		return client.IgnoreNotFound(p.client.Delete(ctx, before, client.Preconditions{UID: &before.UID, ResourceVersion: &before.ResourceVersion}))
	case before == nil:
		return p.client.Create(ctx, change.After.DeepCopy())
	default:
		return p.client.Update(ctx, change.After.DeepCopy())
	}
}

func (p *pass) writeStatus(ctx context.Context) error {
	next, known := status.Next(p.scan, p.view, p.records, p.now)
	if !known {
		return nil
	}
	if at, due := status.Due(&p.scan.Status, &next, p.now); !due {
		p.wake.At(at)
		return nil
	}
	events := p.announcer().Run(&next)
	if p.behind && len(events) > 0 { // a run's images are announced before its end
		return nil
	}
	if err := p.bus.Announce(ctx, events...); err != nil {
		return err
	}
	updated := *p.scan
	updated.Status = next
	updated.Status.LastReconciledAt = new(progress.Time(p.now))
	if err := p.client.Status().Update(ctx, updated.DeepCopy()); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("writing status: %w", err))
	}
	p.noteScan(ctx, p.scan, &next)
	return nil
}
