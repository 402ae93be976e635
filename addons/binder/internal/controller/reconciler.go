package controller

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/authz"
	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

const (
	finalizer = "binder.stocktake.dev/unbind"
	// resyncInterval bounds how long it takes the status to show that the author has lost a permission.
	resyncInterval = 10 * time.Minute
)

// reconciler reconciles the bindings of one kind.
type reconciler[B authz.Binding] struct {
	*Binder
	adapter kindAdapter[B]
	tracker *dependencyTracker
}

// bindResult is the outcome of one reconcile. The status is computed from it.
type bindResult struct {
	// collectErr is a failure to produce the Secret, and injectErr is a failure to update the workloads.
	collectErr error
	injectErr  error
	warning    string

	// secretName is set once the Secret is up to date.
	secretName string
	// workloadResource and boundWorkloads are set once the reconcile has tried to update the workloads.
	workloadResource *meta.Resource
	boundWorkloads   []string
}

func (r bindResult) err() error { return errors.Join(r.collectErr, r.injectErr) }

// Reconcile implements reconcile.Reconciler.
func (r reconciler[B]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	r.tracker.reset(request.NamespacedName)

	binding := r.adapter.newObject()
	if err := r.Get(ctx, request.NamespacedName, binding); err != nil {
		return app.Result(0, client.IgnoreNotFound(err))
	}
	if binding.GetDeletionTimestamp() != nil {
		return r.reconcileDelete(ctx, binding)
	}
	if err := lifecycle.AddFinalizer(ctx, r, binding, finalizer); err != nil {
		return app.Result(0, err)
	}

	before := binding.DeepCopyObject()
	result := r.validateAndBind(ctx, binding)
	return r.updateStatus(ctx, before, binding, result)
}

// reconcileDelete unbinds every workload. The garbage collector deletes the Secret, which the binding owns.
func (r reconciler[B]) reconcileDelete(ctx context.Context, binding B) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(binding, finalizer) {
		return reconcile.Result{}, nil
	}
	if err := r.newScope(binding).unbindAll(ctx); err != nil {
		return r.updateStatus(ctx, binding.DeepCopyObject(), binding, bindResult{injectErr: err})
	}
	return app.Result(0, lifecycle.RemoveFinalizer(ctx, r, binding, finalizer))
}

func (r reconciler[B]) validateAndBind(ctx context.Context, binding B) bindResult {
	if _, problem := binding.State(); problem != "" {
		return bindResult{collectErr: reasons.InvalidSpec.Errorf("%s", problem)}
	}
	desired, err := r.adapter.parseSpec(r.Binder, binding)
	if err != nil {
		return bindResult{collectErr: err}
	}
	author, err := r.SigningKey.Author(binding)
	if err != nil {
		return bindResult{collectErr: err}
	}

	scope := r.newScope(binding)
	scope.author = authz.Authorizer{Client: r.Uncached, User: author, Namespace: binding.GetNamespace()}
	return scope.bind(ctx, desired)
}

func (r reconciler[B]) newScope(binding B) *bindingScope {
	return &bindingScope{
		Binder:   r.Binder,
		binding:  binding,
		ledgerID: r.adapter.kind + "/" + binding.GetName(),
		tracker:  r.tracker,
	}
}

// updateStatus writes the result to the status, and schedules the next reconcile.
func (r reconciler[B]) updateStatus(
	ctx context.Context, before runtime.Object, binding B, result bindResult,
) (reconcile.Result, error) {
	// A write conflict or a shutdown says nothing about the binding, so neither is reported in its status.
	failure := result.err()
	if apierrors.IsConflict(failure) || errors.Is(ctx.Err(), context.Canceled) {
		return app.Result(0, failure)
	}

	summary, _ := binding.State()
	summary.ObservedGeneration = binding.GetGeneration()
	r.adapter.setStatus(binding, result)
	setCondition(binding, "Ready", failure, result.warning)

	requeueAfter := resyncInterval
	if failure != nil {
		requeueAfter = r.RetryInterval
	}
	return app.Result(requeueAfter, lifecycle.UpdateStatus(ctx, r, before, binding))
}

// setCondition sets a condition to False if there is a failure, and otherwise to True with the given message.
func setCondition(binding authz.Binding, conditionType string, failure error, message string) {
	condition := metav1.Condition{
		Type:    conditionType,
		Status:  metav1.ConditionTrue,
		Reason:  "Reconciled",
		Message: message,
	}
	if failure != nil {
		condition.Status = metav1.ConditionFalse
		condition.Reason = string(reasons.Of(failure))
		condition.Message = failure.Error()
	}

	summary, _ := binding.State()
	lifecycle.SetCondition(binding, &summary.Conditions, condition)
}
