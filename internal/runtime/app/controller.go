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

// Controller starts building a controller. Its retries are never more than ten seconds apart, so
// that it recovers soon after whatever failed does.
func Controller[R comparable](a *App, name string, workers int) *builder.TypedBuilder[R] {
	log := a.Manager.GetLogger().WithValues("controller", name)
	return builder.TypedControllerManagedBy[R](a.Manager).Named(name).WithOptions(controller.TypedOptions[R]{
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   2 * time.Minute,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[R](50*time.Millisecond, 10*time.Second),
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

// Result ends a reconcile. It is run again after wait, if that is above zero.
func Result(wait time.Duration, err error) (reconcile.Result, error) {
	switch {
	case apierrors.IsConflict(err): // the cache was behind, and is about to catch up
		return reconcile.Result{RequeueAfter: 100 * time.Millisecond}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: max(wait, 0)}, nil
}

// Wakeup collects the times at which a reconciler's decision could change by itself.
type Wakeup struct{ at time.Time }

// At adds a time. It ignores the zero time.
func (w *Wakeup) At(t time.Time) { w.at = schedule.Earliest(w.at, t) }

// Next returns the earliest time, which is zero if there is none.
func (w *Wakeup) Next() time.Time { return w.at }

// After returns the wait until the earliest time, or zero if there is none.
func (w *Wakeup) After(now time.Time) time.Duration {
	if w.at.IsZero() {
		return 0
	}
	return max(w.at.Sub(now), time.Millisecond)
}
