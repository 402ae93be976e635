// Package aggregate writes what the stream says of each scan into Kubernetes, which is the record.
package aggregate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/announce"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/record"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/status"
)

// batch bounds the ImageScans written in one pass, so that a large scan's status keeps moving.
const batch = 100

type reconciler struct {
	Settings
	client client.Client
	// leases does not use the cache, which holds none.
	leases   client.Writer
	bus      *bus.Bus
	recorder events.EventRecorder
	clock    clock.PassiveClock
	cluster  string
	shard    statemsg.Shard
	lease    client.ObjectKey
	// freshness holds that of each scan, by UID.
	freshness sync.Map
}

func (r *reconciler) Reconcile(ctx context.Context, uid types.UID) (reconcile.Result, error) {
	scan, err := scanindex.GetScan(ctx, r.client, uid)
	if scan == nil || !r.shard.Contains(string(uid)) {
		r.freshness.Delete(uid)
		return service.Result(0, err)
	}
	view := r.bus.Snapshot(uid)
	records, err := scanindex.ImageScans(ctx, r.client, uid)
	if err != nil {
		return service.Result(0, err)
	}
	p := pass{reconciler: r, scan: scan, view: view, records: records, now: r.clock.Now()}
	p.fresh = r.freshnessOf(uid, p.now)
	err = errors.Join(p.writeRecords(ctx), p.writeSlices(ctx), p.writeStatus(ctx))
	if err == nil {
		p.fresh.written = p.fresh.viewed
	}
	r.freshness.Store(uid, p.fresh)
	// Heartbeats queue nothing, so look for the next well before this one is too old.
	p.wake.At(p.now.Add(max(p.fresh.viewed.Add(r.StaleAfter/2).Sub(p.now), time.Second)))
	if errors.Is(err, bus.ErrNotSynced) { // the timers go on without NATS
		err = nil
	}
	return service.Result(p.wake.After(p.now), err)
}

// pass is one reconcile of one scan. Each of its writes follows the events that report it, so a
// crash between the two repeats an event and never loses one.
type pass struct {
	*reconciler
	scan *kusari.NamespaceScan
	view bus.Snapshot
	// records is kept level with what has been written, so that status claims nothing more.
	records progress.ImageScans
	// behind is set when records are left for the next pass, which this one's writes will queue.
	behind bool
	fresh  freshness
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
	changes, expiry := record.Plan(p.Policy, record.Input{
		Scan: p.scan, Records: p.records, View: p.view, Trusted: status.Trusted(p.scan, p.view, p.records), Now: p.now,
		Run: progress.Run{Run: progress.RunOf(&p.scan.Status), IfChanged: p.scan.Spec.RescanPolicy == kusari.RescanIfChanged},
	})
	p.wake.At(expiry)
	p.behind = len(changes) > batch
	var failed error
	for _, change := range changes[:min(len(changes), batch)] {
		began := p.clock.Now()
		if err := p.bus.PublishEvents(ctx, p.announcer().Image(change)...); err != nil {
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

// writeSlices follows writeRecords, so that a workload which starts is always in one or the other.
func (p *pass) writeSlices(ctx context.Context) error {
	var existing stocktake.WorkloadSliceList
	if err := scanindex.List(ctx, p.client, p.scan.UID, &existing); err != nil || !status.Trusted(p.scan, p.view, p.records) {
		return err
	}
	var err error
	put, remove := record.PlanSlices(p.scan, p.view.Slices, existing.Items)
	for _, slice := range put {
		if slice.ResourceVersion == "" {
			err = errors.Join(err, p.client.Create(ctx, slice))
		} else {
			err = errors.Join(err, p.client.Update(ctx, slice))
		}
	}
	for _, slice := range remove {
		err = errors.Join(err, client.IgnoreNotFound(p.client.Delete(ctx, slice)))
	}
	if err != nil {
		return fmt.Errorf("writing a WorkloadSlice: %w", err)
	}
	return nil
}

func (p *pass) writeStatus(ctx context.Context) error {
	next, confirmed := status.Next(status.Input{
		Scan: p.scan, View: p.view, Records: p.records, ScannerImage: p.ScannerImage, Now: p.now,
		StaleAfter: p.StaleAfter, LastConfirmed: slices.MaxFunc([]time.Time{p.fresh.firstSeen, p.fresh.viewed}, time.Time.Compare),
	})
	if confirmed {
		p.fresh.viewed = p.view.ConfirmedAt
	} else if equality.Semantic.DeepEqual(next.Conditions, p.scan.Status.Conditions) {
		return nil
	}
	next.HeartbeatLease = p.lease.String()
	if at, due := status.Due(&p.scan.Status, &next, p.now); !due {
		p.wake.At(at)
		return nil
	}
	events := p.announcer().Run(&next)
	if p.behind && len(events) > 0 { // a run's images are announced before its end
		return nil
	}
	if err := p.bus.PublishEvents(ctx, events...); err != nil {
		return err
	}
	updated := *p.scan
	if updated.Status = next; confirmed || next.LastReconciledAt == nil {
		updated.Status.LastReconciledAt = new(progress.APITime(p.now))
	}
	if err := p.client.Status().Update(ctx, updated.DeepCopy()); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("writing status: %w", err))
	}
	p.noteScan(ctx, p.scan, &next)
	return nil
}
