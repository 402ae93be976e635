package settle

import (
	"context"
	"errors"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// Finalizer keeps an object until what it stands for has been dealt with.
const Finalizer = meta.Group + "/finalizer"

// Pace says how often Garage, which cannot be watched, is asked.
type Pace struct {
	// Poll is for an object that is ready, and Retry for one that is not.
	Poll, Retry time.Duration
}

// After returns the wait that follows a finding, or none.
func (p Pace) After(finding *Finding) time.Duration {
	switch {
	case finding == nil || finding.Phase == meta.PhaseExpired:
		return p.Poll
	case finding.Phase == meta.PhaseFailed || finding.Phase == meta.PhaseDeleting:
		return min(5*p.Retry, p.Poll)
	}
	return p.Retry
}

// Loop reconciles a kind. Sync and Release may change the status, which is then written.
type Loop[T Object] struct {
	client.Client
	Pace
	// Sync makes Garage as the spec asks.
	Sync func(context.Context, T) error
	// Release runs once the object is deleted, until it returns nil.
	Release func(context.Context, T) error
}

// Reconcile implements reconcile.Reconciler.
func (l Loop[T]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	object := reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T)
	if err := l.Get(ctx, request.NamespacedName, object); err != nil {
		return app.Result(0, client.IgnoreNotFound(err))
	}
	deleted := object.GetDeletionTimestamp() != nil
	if deleted && !controllerutil.ContainsFinalizer(object, Finalizer) {
		return reconcile.Result{}, nil
	}
	unreadable := Readable(object)
	if !deleted && unreadable == nil {
		if err := lifecycle.AddFinalizer(ctx, l, object, Finalizer); err != nil {
			return app.Result(0, err)
		}
	}
	before := object.DeepCopyObject()
	var err error
	switch {
	case deleted:
		if err = l.Release(ctx, object); err == nil {
			return app.Result(0, lifecycle.RemoveFinalizer(ctx, l, object, Finalizer))
		}
	case unreadable != nil:
		err = unreadable
	default:
		err = l.Sync(ctx, object)
	}
	if apierrors.IsConflict(err) || errors.Is(ctx.Err(), context.Canceled) {
		return app.Result(0, err)
	}
	finding := Classify(err)
	Conclude(object, finding)
	return app.Result(l.After(finding), lifecycle.UpdateStatus(ctx, l, before, object))
}
