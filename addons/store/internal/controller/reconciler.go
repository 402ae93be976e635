// Package controller holds what the store add-on's controllers share: the finalizer, the requeue
// intervals, and the reconcile loop of buckets, keys and admin tokens.
package controller

import (
	"context"
	"errors"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// Finalizer keeps an object until the operator has cleaned up its counterpart in Garage.
const Finalizer = meta.Group + "/finalizer"

// Reconciler manages the finalizer and the status of one kind. Sync and Finalize may change the
// object's status in memory, and the Reconciler writes it afterwards.
type Reconciler[T status.Object] struct {
	Client    client.Client
	Intervals Intervals
	// Sync makes Garage match the object's spec.
	Sync func(context.Context, T) error
	// Finalize cleans up after a deleted object. It is retried until it returns nil.
	Finalize func(context.Context, T) error
}

// Reconcile implements reconcile.Reconciler.
func (r Reconciler[T]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	object := reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T)
	if err := r.Client.Get(ctx, request.NamespacedName, object); err != nil {
		return app.Result(0, client.IgnoreNotFound(err))
	}
	if object.GetDeletionTimestamp() != nil {
		return r.reconcileDelete(ctx, object)
	}
	if invalid := status.DecodeError(object); invalid != nil {
		return r.updateStatus(ctx, object.DeepCopyObject(), object, invalid)
	}

	if err := lifecycle.AddFinalizer(ctx, r.Client, object, Finalizer); err != nil {
		return app.Result(0, err)
	}
	before := object.DeepCopyObject()
	err := r.Sync(ctx, object)
	return r.updateStatus(ctx, before, object, err)
}

func (r Reconciler[T]) reconcileDelete(ctx context.Context, object T) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(object, Finalizer) {
		return reconcile.Result{}, nil
	}

	before := object.DeepCopyObject()
	if err := r.Finalize(ctx, object); err != nil {
		return r.updateStatus(ctx, before, object, err)
	}
	return app.Result(0, lifecycle.RemoveFinalizer(ctx, r.Client, object, Finalizer))
}

// updateStatus reports the outcome of a reconcile in the object's status, and schedules the next one.
func (r Reconciler[T]) updateStatus(
	ctx context.Context,
	before runtime.Object,
	object T,
	err error,
) (reconcile.Result, error) {
	if Interrupted(ctx, err) {
		return app.Result(0, err)
	}

	notReady := status.FromError(err)
	status.SetReady(object, notReady)
	return app.Result(r.Intervals.RequeueAfter(notReady), lifecycle.UpdateStatus(ctx, r.Client, before, object))
}

// Interrupted reports whether a write conflict or a shutdown ended a reconcile. Neither belongs in a status.
func Interrupted(ctx context.Context, err error) bool {
	return apierrors.IsConflict(err) || errors.Is(ctx.Err(), context.Canceled)
}
