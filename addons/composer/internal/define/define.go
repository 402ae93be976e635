// Package define keeps a CRD for each CompositionDefinition.
package define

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
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/fetch"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/telemetry"
	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

type definition = v1alpha1.CompositionDefinition

// Reconciler is the definitions'.
type Reconciler struct {
	Direct    client.Client
	Charts    *fetch.Charts
	Instances dynamic.Interface
	Metrics   *telemetry.Metrics
	// Retry is the wait after a failure.
	Retry time.Duration

	client client.Client
}

// Setup adds the controller.
func (r *Reconciler) Setup(a *app.App) error {
	r.client = a.Manager.GetClient()
	return app.Controller[reconcile.Request](a, "define", 2).For(&definition{}, lifecycle.SpecChanged).
		Watches(&apiextensions.CustomResourceDefinition{}, lifecycle.EnqueueMatching(r.client, &v1alpha1.CompositionDefinitionList{}, func(d *definition, crd client.Object) bool {
			return crd.GetName() == crdName(d.Status.Resource) && owns(d, crd)
		})).Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var d definition
	if err := r.client.Get(ctx, request.NamespacedName, &d); err != nil {
		return app.Result(0, client.IgnoreNotFound(err))
	}
	deleted := d.DeletionTimestamp != nil
	if !deleted {
		if err := lifecycle.AddFinalizer(ctx, r.client, &d, v1alpha1.Finalizer); err != nil || r.settled(ctx, &d) {
			return app.Result(0, err)
		}
	}
	before, done := d.DeepCopy(), r.Metrics.Reconcile(ctx, "CompositionDefinition")
	var err error
	if !deleted {
		err = r.offer(ctx, &d)
	} else if err = r.withdraw(ctx, &d); err == nil {
		return app.Result(0, lifecycle.RemoveFinalizer(ctx, r.client, &d, v1alpha1.Finalizer))
	}
	if done(err); apierrors.IsConflict(err) {
		return app.Result(0, err)
	}
	ready, wait := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonAvailable}, time.Duration(0)
	if err != nil {
		ready.Status, ready.Reason, ready.Message, wait = metav1.ConditionFalse, string(reasons.Of(err)), err.Error(), r.Retry
	}
	d.Status.ObservedGeneration = d.Generation
	lifecycle.SetCondition(&d, &d.Status.Conditions, ready)
	return app.Result(wait, lifecycle.UpdateStatus(ctx, r.client, before, &d))
}

// settled keeps a restart from fetching the chart again, and so from moving a range of versions on.
func (r *Reconciler) settled(ctx context.Context, d *definition) bool {
	var crd apiextensions.CustomResourceDefinition
	return d.Status.ObservedGeneration == d.Generation && meta.IsStatusConditionTrue(d.Status.Conditions, v1alpha1.ConditionReady) &&
		r.client.Get(ctx, client.ObjectKey{Name: crdName(d.Status.Resource)}, &crd) == nil
}

// withdraw deletes the CRD, unless that would take instances with it.
func (r *Reconciler) withdraw(ctx context.Context, d *definition) error {
	var crd apiextensions.CustomResourceDefinition
	if d.Status.Resource == "" {
		return nil
	} else if err := r.Direct.Get(ctx, client.ObjectKey{Name: crdName(d.Status.Resource)}, &crd); err != nil || !owns(d, &crd) {
		return client.IgnoreNotFound(err)
	}
	instances, err := r.Instances.Resource(d.Status.Instances()).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	} else if len(instances.Items) > 0 {
		return reasons.InstancesExist.Errorf("It is deleted once no %s is left. One is %s.", d.Status.Kind, client.ObjectKeyFromObject(&instances.Items[0]))
	}
	return client.IgnoreNotFound(r.Direct.Delete(ctx, &crd))
}

func crdName(plural string) string { return plural + "." + v1alpha1.InstanceGroup }

// owns goes by name, so a definition that is restored from a backup has its CRD again.
func owns(d *definition, crd client.Object) bool {
	return crd.GetAnnotations()[v1alpha1.OwnerAnnotation] == client.ObjectKeyFromObject(d).String()
}
