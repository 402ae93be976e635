// Package definition reconciles CompositionDefinitions. It maintains one generated CRD for each definition.
package definition

import (
	"context"
	"time"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/crd"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/fetch"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/telemetry"
	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

const (
	workers = 2
	// metricKind is the value of the "kind" attribute in this controller's metrics.
	metricKind = "CompositionDefinition"
)

type definition = v1alpha1.CompositionDefinition

// Reconciler reconciles CompositionDefinitions.
type Reconciler struct {
	// Uncached also sees the CRDs that the composer did not create, which the manager's cache filters out.
	Uncached client.Client
	// Dynamic lists the instances of generated kinds.
	Dynamic dynamic.Interface
	Charts  *fetch.Charts
	Metrics *telemetry.Metrics
	// Retry is the delay before a failed reconcile is repeated.
	Retry time.Duration

	client client.Client
}

// Setup adds the controller to the manager.
func (r *Reconciler) Setup(a *app.App) error {
	r.client = a.Manager.GetClient()

	isGeneratedCRD := func(d *definition, changed client.Object) bool {
		return changed.GetName() == crd.Name(d.Status.Resource) && owns(d, changed)
	}
	enqueueOwner := lifecycle.EnqueueMatching(r.client, &v1alpha1.CompositionDefinitionList{}, isGeneratedCRD)

	// The name is a label of the controller's metrics, so dashboards depend on it.
	return app.Controller[reconcile.Request](a, "define", workers).
		For(&definition{}, lifecycle.SpecChanged).
		Watches(&apiextensions.CustomResourceDefinition{}, enqueueOwner).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	d := &definition{}
	if err := r.client.Get(ctx, request.NamespacedName, d); err != nil {
		return app.Result(0, client.IgnoreNotFound(err))
	}
	if d.DeletionTimestamp != nil {
		return r.reconcileDelete(ctx, d)
	}

	if err := lifecycle.AddFinalizer(ctx, r.client, d, v1alpha1.Finalizer); err != nil {
		return app.Result(0, err)
	}
	// Without this check, every restart would download the chart and could resolve a range to a newer version.
	if r.isUpToDate(ctx, d) {
		return app.Result(0, nil)
	}

	before := d.DeepCopy()
	done := r.Metrics.StartReconcile(ctx, metricKind)
	err := r.serveChart(ctx, d)
	done(err)
	return r.updateStatus(ctx, before, d, err)
}

func (r *Reconciler) reconcileDelete(ctx context.Context, d *definition) (reconcile.Result, error) {
	done := r.Metrics.StartReconcile(ctx, metricKind)
	if err := r.deleteCRD(ctx, d); err != nil {
		done(err)
		return r.updateStatus(ctx, d.DeepCopy(), d, err)
	}
	return app.Result(0, lifecycle.RemoveFinalizer(ctx, r.client, d, v1alpha1.Finalizer))
}

// isUpToDate reports whether the current generation is Ready and its CRD still exists.
func (r *Reconciler) isUpToDate(ctx context.Context, d *definition) bool {
	ready := meta.IsStatusConditionTrue(d.Status.Conditions, v1alpha1.ConditionReady)
	if !ready || d.Spec.Problem != "" || d.Status.ObservedGeneration != d.Generation {
		return false
	}
	key := client.ObjectKey{Name: crd.Name(d.Status.Resource)}
	return r.client.Get(ctx, key, &apiextensions.CustomResourceDefinition{}) == nil
}

// updateStatus reports the outcome of a reconcile in the Ready condition, and requeues after a failure.
func (r *Reconciler) updateStatus(ctx context.Context, before, d *definition, outcome error) (reconcile.Result, error) {
	if apierrors.IsConflict(outcome) {
		return app.Result(0, outcome)
	}

	ready := metav1.Condition{
		Type:   v1alpha1.ConditionReady,
		Status: metav1.ConditionTrue,
		Reason: v1alpha1.ReasonAvailable,
	}
	var requeueAfter time.Duration
	if outcome != nil {
		ready.Status = metav1.ConditionFalse
		ready.Reason = string(reasons.Of(outcome))
		ready.Message = outcome.Error()
		requeueAfter = r.Retry
	}

	d.Status.ObservedGeneration = d.Generation
	lifecycle.SetCondition(d, &d.Status.Conditions, ready)
	return app.Result(requeueAfter, lifecycle.UpdateStatus(ctx, r.client, before, d))
}

// deleteCRD deletes the generated CRD. It fails while instances exist, because they would be deleted with the CRD.
func (r *Reconciler) deleteCRD(ctx context.Context, d *definition) error {
	if d.Status.Resource == "" {
		return nil
	}
	generated := &apiextensions.CustomResourceDefinition{}
	if err := r.Uncached.Get(ctx, client.ObjectKey{Name: crd.Name(d.Status.Resource)}, generated); err != nil {
		return client.IgnoreNotFound(err)
	}
	if !owns(d, generated) {
		return nil
	}

	instances, err := r.Dynamic.Resource(d.Status.Instances()).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	if len(instances.Items) > 0 {
		return reasons.InstancesExist.Errorf("The definition is deleted once no %s exists. %s still exists.",
			d.Status.Kind, client.ObjectKeyFromObject(&instances.Items[0]))
	}
	return client.IgnoreNotFound(r.Uncached.Delete(ctx, generated))
}

// owns compares names and not UIDs, so that a definition which is restored from a backup adopts its CRD.
func owns(d *definition, generated client.Object) bool {
	return generated.GetAnnotations()[v1alpha1.OwnerAnnotation] == client.ObjectKeyFromObject(d).String()
}
