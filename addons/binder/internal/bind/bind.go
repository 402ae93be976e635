// Package bind reconciles both kinds of binding: it collects the services' values into a Secret, and
// projects that into the workloads.
package bind

import (
	"cmp"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/binder/internal/author"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/feed"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/kinds"
	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

const (
	finalizer = "binder.stocktake.dev/unbind"
	// recheck is how soon a right that an author has lost shows in the status.
	recheck = 10 * time.Minute
)

// Binder is what both controllers use.
type Binder struct {
	owned.Writer
	// Direct has no cache. Services and workloads are of any kind, and only Metadata follows those.
	Direct       client.Client
	Metadata     cache.Cache
	Kinds        *kinds.Resolver
	Key          author.Key
	Feed         *feed.Feed
	Installation string
	// Retry is the wait for what cannot be watched: a kind, or a right.
	Retry time.Duration
}

type reconciler[B author.Binding] struct {
	*Binder
	flavor[B]
	needs *needs
}

func (r reconciler[B]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	binding := r.empty()
	r.needs.forget(request)
	if err := r.Get(ctx, request.NamespacedName, binding); err != nil {
		return app.Result(0, client.IgnoreNotFound(err))
	}
	deleted := binding.GetDeletionTimestamp() != nil
	if deleted && !controllerutil.ContainsFinalizer(binding, finalizer) {
		return reconcile.Result{}, nil
	} else if err := lifecycle.AddFinalizer(ctx, r, binding, finalizer); err != nil {
		return app.Result(0, err)
	}
	before, p := binding.DeepCopyObject(), &pass{Binder: r.Binder, binding: binding, id: r.kind + "/" + binding.GetName(), needs: r.needs}
	var o outcome
	if deleted {
		if o.injected = p.release(ctx); o.injected == nil {
			return app.Result(0, lifecycle.RemoveFinalizer(ctx, r, binding, finalizer))
		}
	} else if in, err := r.intend(r.Binder, binding); p.admit(err, &o) {
		p.bind(ctx, in, &o)
	}
	failure := cmp.Or(o.collected, o.injected)
	if apierrors.IsConflict(failure) || errors.Is(ctx.Err(), context.Canceled) {
		return app.Result(0, failure)
	}
	summary, _ := binding.State()
	summary.ObservedGeneration = binding.GetGeneration()
	r.report(binding, o)
	setCondition(binding, "Ready", failure, o.remark)
	wait := recheck
	if failure != nil {
		wait = r.Retry
	}
	return app.Result(wait, lifecycle.UpdateStatus(ctx, r, before, binding))
}

func setCondition(binding author.Binding, name string, failure error, remark string) {
	condition := metav1.Condition{Type: name, Status: metav1.ConditionTrue, Reason: "Reconciled", Message: remark}
	if failure != nil {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, string(reasons.Of(failure)), failure.Error()
	}
	summary, _ := binding.State()
	lifecycle.SetCondition(binding, &summary.Conditions, condition)
}
