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

const (
	// renewalsPerLease is how often the heartbeat Lease is renewed within its duration.
	renewalsPerLease = 8
	// leasePollInterval is how often the leader checks whether a renewal is due.
	leasePollInterval = time.Second / 2
)

// freshness tracks how up to date one scan's status and ImageScans are.
type freshness struct {
	// firstSeen is when this process first reconciled the scan.
	firstSeen time.Time
	// confirmed is the time of the watcher's heartbeat for the last snapshot that was current and complete.
	confirmed time.Time
	// written is the value of confirmed at the last reconcile whose writes all succeeded.
	written time.Time
}

// lastConfirmed counts from firstSeen at the earliest, which gives a new leader a grace period before it marks
// the scan as Stale.
func (f freshness) lastConfirmed() time.Time {
	if f.confirmed.After(f.firstSeen) {
		return f.confirmed
	}
	return f.firstSeen
}

// nextCheck returns when to reconcile again. A heartbeat does not queue the scan, so the reconciler has to look
// for a new heartbeat well before the last one is too old.
func (f freshness) nextCheck(now time.Time, staleAfter time.Duration) time.Time {
	untilHalfStale := f.confirmed.Add(staleAfter / 2).Sub(now)
	return now.Add(max(untilHalfStale, time.Second))
}

func (r *reconciler) loadFreshness(uid types.UID, now time.Time) freshness {
	stored, _ := r.freshnessByScan.LoadOrStore(uid, freshness{firstSeen: now})
	return stored.(freshness)
}

// renewLease runs in the leader. It renews the heartbeat Lease for as long as the watcher's heartbeats arrive.
func (r *reconciler) renewLease(ctx context.Context) error {
	period := r.StaleAfter / renewalsPerLease
	leaderSince := r.clock.Now()
	var lastRenewal time.Time

	wait.UntilWithContext(ctx, func(ctx context.Context) {
		lastHeartbeat := r.bus.LastHeartbeat()
		if lastHeartbeat.IsZero() || lastHeartbeat.Sub(lastRenewal) < period {
			return
		}

		stale, err := r.staleScans(ctx)
		// To a new leader, every scan looks stale until it has been reconciled once.
		if len(stale) > 0 && r.clock.Since(leaderSince) < 2*period {
			return
		}
		if err == nil {
			err = r.writeLease(ctx, lastHeartbeat, stale)
		}

		switch {
		case err == nil:
			lastRenewal = lastHeartbeat
		case ctx.Err() == nil:
			log.FromContext(ctx).Error(err, "Could not renew the heartbeat Lease", "lease", r.leaseKey.String())
		}
	}, leasePollInterval)
	return nil
}

// staleScans returns the sorted UIDs of the shard's scans that have not been written within StaleAfter.
func (r *reconciler) staleScans(ctx context.Context) (uids []string, err error) {
	var scans kusari.NamespaceScanList
	if err := r.client.List(ctx, &scans, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}

	cutoff := r.clock.Now().Add(-r.StaleAfter)
	for i := range scans.Items {
		scan := &scans.Items[i]
		stored, _ := r.freshnessByScan.Load(scan.UID)
		scanFreshness, _ := stored.(freshness)
		isStale := scanFreshness.written.Before(cutoff) && scan.CreationTimestamp.Time.Before(cutoff)
		if isStale && r.shard.Contains(string(scan.UID)) {
			uids = append(uids, string(scan.UID))
		}
	}
	slices.Sort(uids)
	return uids, nil
}

func (r *reconciler) writeLease(ctx context.Context, renewTime time.Time, staleUIDs []string) error {
	ctx, cancel := context.WithTimeout(ctx, r.StaleAfter/4)
	defer cancel()

	lease := heartbeat.New(r.leaseKey, renewTime, r.StaleAfter, staleUIDs)
	err := r.leaseWriter.Patch(ctx, lease, client.Merge)
	if apierrors.IsNotFound(err) {
		return r.leaseWriter.Create(ctx, lease)
	}
	return err
}
