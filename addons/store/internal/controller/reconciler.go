// Package controller holds what the store add-on's controllers share: the finalizer, the requeue
// intervals, and the reconcile loop of buckets, keys and admin tokens.
package controller

import (
	"context"
	"errors"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// Finalizer keeps an object until the operator has cleaned up its counterpart in Garage.
const Finalizer = meta.Group + "/finalizer"

// Object is a GarageBucket, a GarageKey or a GarageAdminToken.
type Object interface {
	status.Object
	ClusterKey() client.ObjectKey
}

// New starts building the controller of the kind T, whose list type is that of list. It reconciles an object
// when its spec or its GarageCluster changes.
func New[T Object](a *app.App, name string, workers int, list client.ObjectList) *builder.Builder {
	usesCluster := func(object T, cluster client.Object) bool {
		return object.ClusterKey() == client.ObjectKeyFromObject(cluster)
	}
	return app.Controller[reconcile.Request](a, name, workers).
		For(newObject[T](), lifecycle.SpecChanged).
		Watches(&v1beta2.GarageCluster{}, lifecycle.EnqueueMatching(a.Manager.GetClient(), list, usesCluster))
}

func newObject[T client.Object]() T { return reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T) }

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
	object := newObject[T]()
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

// MarkApplied sets a flag in the object's status and writes it, unless it is set. Call it before a change that
// gives access. Otherwise a crash could leave access that the operator does not know about and never revokes.
func MarkApplied(ctx context.Context, kube client.Client, object client.Object, flag *bool) error {
	if *flag {
		return nil
	}
	*flag = true
	return kube.Status().Update(ctx, object)
}
