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

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/outcome"
)

// maxAge frees the claim that a finished pod holds.
const maxAge = 24 * time.Hour

// spent picks the Jobs to delete. A Job whose result is not recorded is never among them.
func spent(attempts []attempt, history int, now time.Time, wake *app.Wakeup) []attempt {
	var kept, done []attempt
	for _, a := range attempts {
		if !a.recorded || a.message.Phase == statemsg.JobStarted {
			continue
		}
		expiry, finished := a.message.FinishedAt.Add(maxAge), outcome.End(a.job) != nil
		if !finished && a.message.SBOM != nil { // an injected container may keep it active
			expiry = a.message.FinishedAt.Add(patience)
		}
		if finished {
			expiry = schedule.Earliest(expiry, a.outlived)
		}
		switch {
		case finished && a.superseded, !now.Before(expiry):
			done = append(done, a)
			continue
		case finished:
			kept = append(kept, a)
		}
		wake.At(expiry)
	}
	slices.SortFunc(kept, func(a, b attempt) int {
		return cmp.Or(b.message.FinishedAt.Compare(a.message.FinishedAt), cmp.Compare(b.task.Attempt, a.task.Attempt), cmp.Compare(a.job.Name, b.job.Name))
	})
	return append(done, kept[min(history, len(kept)):]...)
}

// scanIsGone asks the API server, since a scan's absence from the stream proves nothing.
func (r *reconciler) scanIsGone(ctx context.Context, uid types.UID, owner output.Owner) (bool, error) {
	var scan kusari.NamespaceScan
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: owner.Namespace, Name: owner.Name}, &scan); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	return scan.UID != uid, nil
}

// remove deletes Jobs with their pods, and never a later Job of the same name.
func (r *reconciler) remove(ctx context.Context, attempts []attempt) error {
	var errs []error
	for _, a := range attempts {
		if a.job.DeletionTimestamp == nil {
			err := r.client.Delete(ctx, a.job, client.PropagationPolicy(metav1.DeletePropagationBackground), client.Preconditions{UID: &a.job.UID})
			errs = append(errs, client.IgnoreNotFound(err))
		}
	}
	return errors.Join(errs...)
}
