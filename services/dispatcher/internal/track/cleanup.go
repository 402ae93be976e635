package track

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// maxAge is how long a finished Job is kept. Until its pod is deleted, the PVC that the pod mounted
// cannot be deleted.
const maxAge = 24 * time.Hour

// jobsToDelete returns the Jobs that are superseded, expired or beyond the history limit. It never returns
// a Job whose result is not yet recorded.
func jobsToDelete(attempts []attempt, history int, now time.Time, wake *app.Wakeup) []attempt {
	var expired, finished []attempt
	for _, a := range attempts {
		if !a.recorded || !a.hasResult() {
			continue
		}
		expiry := a.expiry()
		if !now.Before(expiry) || (a.superseded && a.jobFinished()) {
			expired = append(expired, a)
			continue
		}
		wake.At(expiry)
		if a.jobFinished() {
			finished = append(finished, a)
		}
	}

	slices.SortFunc(finished, newestFirst)
	beyondHistory := finished[min(history, len(finished)):]
	return append(expired, beyondHistory...)
}

// expiry returns when to delete the Job of an attempt that has a result.
func (a attempt) expiry() time.Time {
	finishedAt := a.message.FinishedAt
	switch {
	case a.jobFinished():
		return schedule.Earliest(finishedAt.Add(maxAge), a.deleteBy)
	case a.succeeded():
		// The upload is done, but an injected sidecar may keep the Job active and hold its slot.
		return finishedAt.Add(gracePeriod)
	}
	return finishedAt.Add(maxAge)
}

func newestFirst(a, b attempt) int {
	return cmp.Or(
		b.message.FinishedAt.Compare(a.message.FinishedAt),
		cmp.Compare(b.task.Attempt, a.task.Attempt),
		cmp.Compare(a.job.Name, b.job.Name),
	)
}

// scanIsDeleted makes an uncached read, because a scan that is missing from the state stream may still exist.
func (r *reconciler) scanIsDeleted(ctx context.Context, uid types.UID, owner output.Owner) (bool, error) {
	var scan kusari.NamespaceScan
	key := client.ObjectKey{Namespace: owner.Namespace, Name: owner.Name}
	if err := r.apiReader.Get(ctx, key, &scan); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	return scan.UID != uid, nil
}

// cleanUpDeletedScan deletes all of a scan's Jobs, and removes their messages from the state stream.
func (r *reconciler) cleanUpDeletedScan(ctx context.Context, uid types.UID, attempts []attempt) error {
	deleteErr := r.deleteJobs(ctx, attempts)
	publishErr := r.bus.PublishJobs(ctx, uid, nil)
	return errors.Join(deleteErr, publishErr)
}

// deleteJobs deletes Jobs with their pods. It never deletes a newer Job that has the same name.
func (r *reconciler) deleteJobs(ctx context.Context, attempts []attempt) error {
	var errs []error
	for _, a := range attempts {
		if a.job.DeletionTimestamp != nil {
			continue
		}
		err := r.client.Delete(ctx, a.job,
			client.PropagationPolicy(metav1.DeletePropagationBackground),
			client.Preconditions{UID: &a.job.UID})
		errs = append(errs, client.IgnoreNotFound(err))
	}
	return errors.Join(errs...)
}
