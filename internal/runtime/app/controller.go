package app

import (
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
)

// Controller starts building a controller. Its retry backoff is capped at ten seconds, so that the controller
// recovers soon after a failed dependency does.
func Controller[R comparable](a *App, name string, workers int) *builder.TypedBuilder[R] {
	log := a.Manager.GetLogger().WithValues("controller", name)
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[R](50*time.Millisecond, 10*time.Second)
	return builder.TypedControllerManagedBy[R](a.Manager).Named(name).WithOptions(controller.TypedOptions[R]{
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   2 * time.Minute,
		RateLimiter:             backoff,
		LogConstructor: func(request *R) logr.Logger {
			if uid, ok := any(request).(*types.UID); ok && uid != nil {
				return log.WithValues("scanUID", *uid)
			}
			if object, ok := any(request).(*reconcile.Request); ok && object != nil {
				return log.WithValues("object", object.String())
			}
			return log
		},
	})
}

// Result builds the return values of Reconcile. It requeues after requeueAfter if that is above zero.
// A conflict is not reported as an error: the cache is about to catch up, so the request is retried shortly.
func Result(requeueAfter time.Duration, err error) (reconcile.Result, error) {
	switch {
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: 100 * time.Millisecond}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: max(requeueAfter, 0)}, nil
}

// Wakeup tracks the earliest time at which a reconciler must run again even if no object changes.
type Wakeup struct{ at time.Time }

// At asks for a reconcile at t. It ignores the zero time.
func (w *Wakeup) At(t time.Time) { w.at = schedule.Earliest(w.at, t) }

// Next returns the earliest time, which is zero if there is none.
func (w *Wakeup) Next() time.Time { return w.at }

// After returns the delay until the earliest time, or zero if there is none. A time in the past gives a minimal
// delay, because a zero RequeueAfter would not requeue.
func (w *Wakeup) After(now time.Time) time.Duration {
	if w.at.IsZero() {
		return 0
	}
	return max(w.at.Sub(now), time.Millisecond)
}
