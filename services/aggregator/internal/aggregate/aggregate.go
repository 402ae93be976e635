// Package aggregate holds the aggregator's controller, which is the last step from a pod to an ImageScan.
//
// A reconcile takes a snapshot of one scan's messages: the watcher's images, the scheduler's run request and the
// dispatcher's Job results. It writes them to the scan's ImageScans, WorkloadSlices and status, and publishes
// the public events for those writes. The Kubernetes objects are the source of truth, because NATS may lose its
// data at any time. The dispatcher, the catalog and kubectl sbom read them.
package aggregate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	k8sevents "k8s.io/client-go/tools/events"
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
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/events"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/imagescan"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/status"
)

// maxWritesPerReconcile bounds the ImageScans that one reconcile writes, so that the status of a large scan is
// still updated regularly.
const maxWritesPerReconcile = 100

type reconciler struct {
	Settings
	client client.Client
	// leaseWriter is an uncached client, because the cache holds no Leases.
	leaseWriter client.Writer
	leaseKey    client.ObjectKey
	bus         *bus.Bus
	recorder    k8sevents.EventRecorder
	clock       clock.PassiveClock
	clusterName string
	shard       statemsg.Shard
	// freshnessByScan maps each scan's UID to its freshness.
	freshnessByScan sync.Map
}

func (r *reconciler) Reconcile(ctx context.Context, uid types.UID) (reconcile.Result, error) {
	scan, err := scanindex.GetScan(ctx, r.client, uid)
	if scan == nil || !r.shard.Contains(string(uid)) {
		r.freshnessByScan.Delete(uid)
		return service.Result(0, err)
	}

	snapshot := r.bus.Snapshot(uid)
	imageScans, err := scanindex.ImageScans(ctx, r.client, uid)
	if err != nil {
		return service.Result(0, err)
	}

	w := scanWriter{reconciler: r, scan: scan, snapshot: snapshot, imageScans: imageScans, now: r.clock.Now()}
	w.freshness = r.loadFreshness(uid, w.now)
	// ImageScans go first, so that a workload that starts is in an ImageScan before it leaves its WorkloadSlice.
	err = errors.Join(w.writeImageScans(ctx), w.writeSlices(ctx), w.writeStatus(ctx))
	if err == nil {
		w.freshness.written = w.freshness.confirmed
	}
	r.freshnessByScan.Store(uid, w.freshness)

	w.wakeup.At(w.freshness.nextCheck(w.now, r.StaleAfter))
	// service.Result would drop the requeue for ErrNotSynced, but a scan must still become Stale without NATS.
	if errors.Is(err, bus.ErrNotSynced) {
		err = nil
	}
	return service.Result(w.wakeup.After(w.now), err)
}

// scanWriter makes the writes of one reconcile. It publishes the events for a write before it makes the write,
// so a crash between the two repeats an event and never loses one.
type scanWriter struct {
	*reconciler
	scan     *kusari.NamespaceScan
	snapshot bus.Snapshot
	// imageScans is updated after each successful write, so that status counts only stored results.
	imageScans progress.ImageScans
	// hasBacklog is true if some ImageScans are left for the next reconcile, which this one's writes will queue.
	hasBacklog bool
	freshness  freshness
	now        time.Time
	wakeup     app.Wakeup
}

func (w *scanWriter) eventBuilder() events.Builder {
	return events.Builder{Cluster: w.clusterName, Scan: w.scan, Now: w.now}
}

func (w *scanWriter) writeImageScans(ctx context.Context) error {
	if w.scan.Status.Run == nil {
		return nil
	}

	changes, nextExpiry := imagescan.Plan(w.Policy, imagescan.Input{
		Scan:          w.scan,
		ImageScans:    w.imageScans,
		Snapshot:      w.snapshot,
		Authoritative: status.IsAuthoritative(w.scan, w.snapshot, w.imageScans),
		Run:           progress.NewRun(progress.RunOf(&w.scan.Status), progress.SpecOf(w.snapshot.Scan)),
		Now:           w.now,
	})
	w.wakeup.At(nextExpiry)
	if len(changes) > maxWritesPerReconcile {
		w.hasBacklog = true
		changes = changes[:maxWritesPerReconcile]
	}

	var lastErr error
	for _, change := range changes {
		start := w.clock.Now()
		if err := w.bus.PublishEvents(ctx, w.eventBuilder().ForImageScan(change)...); err != nil {
			return err
		}
		if err := w.writeImageScan(ctx, change); err != nil {
			// One failed write does not block the other ImageScans.
			lastErr = fmt.Errorf("writing an ImageScan: %w", err)
			continue
		}
		if change.After != nil {
			w.imageScans[change.After.Spec.Key] = change.After
			w.reportImageResult(w.scan, change, start)
		}
	}
	return lastErr
}

func (w *scanWriter) writeImageScan(ctx context.Context, change imagescan.Change) error {
	switch {
	case change.After == nil:
		unchanged := client.Preconditions{UID: &change.Before.UID, ResourceVersion: &change.Before.ResourceVersion}
		return client.IgnoreNotFound(w.client.Delete(ctx, change.Before, unchanged))
	case change.Before == nil:
		return w.client.Create(ctx, change.After.DeepCopy())
	default:
		return w.client.Update(ctx, change.After.DeepCopy())
	}
}

func (w *scanWriter) writeSlices(ctx context.Context) error {
	var existing stocktake.WorkloadSliceList
	if err := scanindex.List(ctx, w.client, w.scan.UID, &existing); err != nil {
		return err
	}
	if !status.IsAuthoritative(w.scan, w.snapshot, w.imageScans) {
		return nil
	}

	var err error
	toWrite, toDelete := imagescan.PlanSlices(w.scan, w.snapshot.Slices, existing.Items)
	for _, slice := range toWrite {
		if slice.ResourceVersion == "" {
			err = errors.Join(err, w.client.Create(ctx, slice))
		} else {
			err = errors.Join(err, w.client.Update(ctx, slice))
		}
	}
	for _, slice := range toDelete {
		err = errors.Join(err, client.IgnoreNotFound(w.client.Delete(ctx, slice)))
	}
	if err != nil {
		return fmt.Errorf("writing a WorkloadSlice: %w", err)
	}
	return nil
}

func (w *scanWriter) writeStatus(ctx context.Context) error {
	next, confirmed := status.Next(status.Input{
		Scan:          w.scan,
		Snapshot:      w.snapshot,
		ImageScans:    w.imageScans,
		ScannerImage:  w.ScannerImage,
		LastConfirmed: w.freshness.lastConfirmed(),
		StaleAfter:    w.StaleAfter,
		Now:           w.now,
	})
	if confirmed {
		w.freshness.confirmed = w.snapshot.ConfirmedAt
	}
	if !confirmed && equality.Semantic.DeepEqual(next.Conditions, w.scan.Status.Conditions) {
		return nil
	}

	next.HeartbeatLease = w.leaseKey.String()
	if at, due := status.WriteDue(&w.scan.Status, &next, w.now); !due {
		w.wakeup.At(at)
		return nil
	}

	runEvents := w.eventBuilder().ForStatus(&next)
	if w.hasBacklog && len(runEvents) > 0 {
		return nil // Subscribers must get the events of a run's images before the event for its end.
	}
	if err := w.bus.PublishEvents(ctx, runEvents...); err != nil {
		return err
	}

	updated := *w.scan
	updated.Status = next
	if confirmed || next.LastReconciledAt == nil {
		updated.Status.LastReconciledAt = new(progress.APITime(w.now))
	}
	if err := w.client.Status().Update(ctx, updated.DeepCopy()); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("writing status: %w", err))
	}
	w.reportReadyChange(ctx, w.scan, &next)
	return nil
}
