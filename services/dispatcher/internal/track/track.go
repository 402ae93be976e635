// Package track is the controller that follows each scan's Jobs after package admit has started them.
//
// It reads Jobs and pods from the informer cache, and has package outcome turn each Job into a message.
// It keeps that message on the state stream until the aggregator has recorded the result in the image's
// ImageScan. It also stops Jobs that are stuck, and deletes finished Jobs that are no longer needed.
package track

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
)

const (
	// gracePeriod is how long a healthy pod may take between two containers, or to finish after the last one.
	// The aggregator gets the same time to record a result.
	gracePeriod = 10 * time.Second
	// deletedScanPollInterval is how often a scan that is missing from the state stream is read again.
	deletedScanPollInterval = 30 * time.Second
)

type reconciler struct {
	options Options
	client  client.Client
	// apiReader makes uncached reads.
	apiReader client.Reader
	bus       *bus.Bus
	clock     clock.PassiveClock
}

func (r *reconciler) Reconcile(ctx context.Context, uid types.UID) (reconcile.Result, error) {
	snapshot := r.bus.Snapshot(uid)
	now := r.clock.Now()
	var wake app.Wakeup

	attempts, err := r.listAttempts(ctx, uid, snapshot)
	if err != nil {
		return service.Result(0, err)
	}

	if snapshot.Scan == nil && len(attempts) > 0 {
		deleted, err := r.scanIsDeleted(ctx, uid, attempts[0].task.Owner)
		if err != nil {
			return service.Result(0, err)
		}
		if deleted {
			return service.Result(0, r.cleanUpDeletedScan(ctx, uid, attempts))
		}
		// If the scan is deleted before the watcher has seen it, no message will report the deletion.
		wake.At(now.Add(deletedScanPollInterval))
	}

	stopErr := r.stopStuckJobs(ctx, attempts, now, &wake)
	r.resyncIfOverdue(attempts, now, &wake)
	deleteErr := r.deleteJobs(ctx, jobsToDelete(attempts, r.options.History, now, &wake))
	publishErr := r.publish(ctx, uid, attempts, snapshot.Jobs)

	return service.Result(wake.After(now), errors.Join(stopErr, deleteErr, publishErr))
}

// resyncIfOverdue requests a resync of the state stream when a result stays unrecorded, in case the stream
// has dropped its message.
func (r *reconciler) resyncIfOverdue(attempts []attempt, now time.Time, wake *app.Wakeup) {
	for _, a := range attempts {
		if a.recorded || !a.hasResult() {
			continue
		}
		if overdueAt := a.message.FinishedAt.Add(gracePeriod); now.Before(overdueAt) {
			wake.At(overdueAt)
		} else {
			r.bus.RequestResync()
		}
	}
}

// publish replaces the scan's Job messages with the messages of the Jobs whose result is not yet recorded.
func (r *reconciler) publish(
	ctx context.Context, uid types.UID, attempts []attempt, previous map[string]*statemsg.Job,
) error {
	messages := map[string]*statemsg.Job{}
	for _, a := range attempts {
		if !a.recorded {
			messages[a.job.Name] = a.message
		}
	}

	err := r.bus.PublishJobs(ctx, uid, messages)
	if errors.Is(err, bus.ErrNotSynced) {
		// The Jobs' timeouts must still be enforced on time while NATS is unreachable.
		return nil
	}
	if err != nil {
		return err
	}
	observeNewResults(uid, attempts, previous)
	return nil
}
