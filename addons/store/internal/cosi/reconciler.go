package cosi

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	cosiapi "github.com/stocktake-k8s/stocktake/addons/store/api/cosi"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// object is a Bucket or a BucketAccess.
type object interface {
	client.Object
	Readiness() *cosiapi.Readiness
	ManagedBy(driver string) bool
}

// reconciler manages the finalizer and the status of one of COSI's kinds.
type reconciler[T object] struct {
	driver
	intervals controller.Intervals
	finalizer string
	// children is an empty list of the kind that the driver keeps for T.
	children client.ObjectList
	// sync may change the object's status in memory, and the reconciler writes it afterwards.
	sync func(context.Context, T) error
	// finalize is retried until it returns nil. It also runs for an object that never got the finalizer.
	finalize func(context.Context, T) error
}

// Reconcile implements reconcile.Reconciler.
func (r reconciler[T]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	o := reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T)
	if err := r.Get(ctx, request.NamespacedName, o); client.IgnoreNotFound(err) != nil {
		return app.Result(0, err)
	}
	// An object that was not found is still empty: it has no child and no driver.
	if err := r.deleteOrphans(ctx, r.children, request.NamespacedName, childName(o)); err != nil {
		return app.Result(0, err)
	}

	switch {
	case !o.ManagedBy(DriverName):
		return reconcile.Result{}, nil
	case o.GetDeletionTimestamp() != nil:
		return r.reconcileDelete(ctx, o)
	}

	if err := lifecycle.AddFinalizer(ctx, r.Client, o, r.finalizer); err != nil {
		return app.Result(0, err)
	}
	before := o.DeepCopyObject().(T)
	err := r.sync(ctx, o)
	return r.patchStatus(ctx, before, o, err)
}

func (r reconciler[T]) reconcileDelete(ctx context.Context, o T) (reconcile.Result, error) {
	before := o.DeepCopyObject().(T)
	if err := r.finalize(ctx, o); err != nil {
		o.Readiness().ReadyToUse = new(false)
		return r.patchStatus(ctx, before, o, err)
	}
	return app.Result(0, lifecycle.RemoveFinalizer(ctx, r.Client, o, r.finalizer))
}

// patchStatus reports the outcome of a reconcile in the object's status, and schedules the next one.
func (r reconciler[T]) patchStatus(ctx context.Context, before, o T, err error) (reconcile.Result, error) {
	if controller.Interrupted(ctx, err) {
		return app.Result(0, err)
	}

	notReady := status.FromError(err)
	setError(o.Readiness(), notReady, metav1.Now())
	err = patchIfChanged(before, o, func(patch client.Patch) error { return r.Status().Patch(ctx, o, patch) })
	return app.Result(r.intervals.RequeueAfter(notReady), client.IgnoreNotFound(err))
}

// setError keeps the time of an error that has not changed, so that a retry writes nothing.
func setError(readiness *cosiapi.Readiness, err *reasons.ConditionError, now metav1.Time) {
	if err == nil {
		readiness.Error = nil
		return
	}
	message := string(err.Reason) + ": " + err.Message
	if readiness.Error == nil || readiness.Error.Message != message {
		readiness.Error = &cosiapi.Error{Time: now, Message: message}
	}
}

// patch calls mutate, and writes only the fields that it changed.
func (d driver) patch(ctx context.Context, o client.Object, mutate func()) error {
	before := o.DeepCopyObject().(client.Object)
	mutate()
	return patchIfChanged(before, o, func(patch client.Patch) error { return d.Patch(ctx, o, patch) })
}

func patchIfChanged(before, after client.Object, send func(client.Patch) error) error {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	return send(client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
