package aggregate

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/scan/heartbeat"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// renewals is how often the Lease is renewed within its duration.
const renewals = 8

// freshness is how current one scan is. Its last two times are those of the watcher's heartbeats.
type freshness struct {
	// firstSeen starts the grace period of a new leader.
	firstSeen time.Time
	// viewed is for the last view that was complete, and written for the last that reached Kubernetes.
	viewed, written time.Time
}

func (r *reconciler) freshnessOf(uid types.UID, now time.Time) freshness {
	known, _ := r.freshness.LoadOrStore(uid, freshness{firstSeen: now})
	return known.(freshness)
}

// renewLease runs in the leader.
func (r *reconciler) renewLease(ctx context.Context) error {
	var renewed time.Time
	started, period := r.clock.Now(), r.StaleAfter/renewals
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		heard := r.bus.LastHeartbeat()
		if heard.IsZero() || heard.Sub(renewed) < period {
			return
		}
		stale, err := r.staleScans(ctx)
		if len(stale) > 0 && r.clock.Since(started) < 2*period { // a new leader has yet to get to them
			return
		}
		if err == nil {
			err = r.writeLease(ctx, heard, stale)
		}
		if err == nil {
			renewed = heard
		} else if ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not renew the heartbeat Lease", "lease", r.lease.String())
		}
	}, time.Second/2)
	return nil
}

func (r *reconciler) staleScans(ctx context.Context) (uids []string, err error) {
	var scans kusari.NamespaceScanList
	err = r.client.List(ctx, &scans, client.UnsafeDisableDeepCopy)
	oldest := r.clock.Now().Add(-r.StaleAfter)
	for i := range scans.Items {
		scan := &scans.Items[i]
		stored, _ := r.freshness.Load(scan.UID)
		known, _ := stored.(freshness)
		if r.shard.Contains(string(scan.UID)) && known.written.Before(oldest) && scan.CreationTimestamp.Time.Before(oldest) {
			uids = append(uids, string(scan.UID))
		}
	}
	slices.Sort(uids)
	return uids, err
}

func (r *reconciler) writeLease(ctx context.Context, heard time.Time, stale []string) error {
	ctx, cancel := context.WithTimeout(ctx, r.StaleAfter/4)
	defer cancel()
	lease := heartbeat.New(r.lease, heard, r.StaleAfter, stale)
	err := r.leases.Patch(ctx, lease, client.Merge)
	if apierrors.IsNotFound(err) {
		return r.leases.Create(ctx, lease)
	}
	return err
}
