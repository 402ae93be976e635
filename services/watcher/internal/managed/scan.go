package managed

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/scan/defaultscan"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

type scanReconciler struct {
	defaultscan.Settings
	client client.Client
}

func (r *scanReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var current kusari.NamespaceScan
	err := r.client.Get(ctx, request.NamespacedName, &current)
	exists := !apierrors.IsNotFound(err)
	switch {
	case exists && err != nil:
		return app.Result(0, err)
	case exists && !defaultscan.IsManaged(&current):
		log.FromContext(ctx).Info("Leaving alone a user's scan that has the name of the default scan")
	case r.Spec != nil:
		return app.Result(0, r.apply(ctx, request.Namespace, &current))
	case exists:
		log.FromContext(ctx).Info("Deleting the default scan, which is turned off")
		unchanged := client.Preconditions{UID: &current.UID, ResourceVersion: &current.ResourceVersion}
		return app.Result(0, client.IgnoreNotFound(r.client.Delete(ctx, &current, unchanged)))
	}
	return reconcile.Result{}, nil
}

// apply creates or updates the scan. current is zero if there is none.
func (r *scanReconciler) apply(ctx context.Context, namespace string, current *kusari.NamespaceScan) error {
	var account corev1.ServiceAccount
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: r.Owner}, &account); err != nil {
		return err
	}
	owner := metav1.OwnerReference{APIVersion: "v1", Kind: "ServiceAccount", Name: account.Name, UID: account.UID}
	if isUpToDate(current, r.Spec, owner) {
		return nil
	}

	log.FromContext(ctx).Info("Applying the default scan")
	desired := &kusari.NamespaceScan{
		TypeMeta: metav1.TypeMeta{APIVersion: kusari.GroupVersion.String(), Kind: kusari.NamespaceScanKind},
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       namespace,
			Name:            r.Name,
			ResourceVersion: current.ResourceVersion,
			Labels:          map[string]string{defaultscan.ManagedByLabel: defaultscan.Manager},
			OwnerReferences: []metav1.OwnerReference{owner},
		},
		Spec: *r.Spec,
	}
	return serverSideApply(ctx, r.client, desired, client.FieldOwner(defaultscan.Manager), client.ForceOwnership)
}

// isUpToDate ignores spec.suspend, which belongs to the users.
func isUpToDate(scan *kusari.NamespaceScan, desired *kusari.NamespaceScanSpec, owner metav1.OwnerReference) bool {
	spec := scan.Spec
	spec.Suspend = desired.Suspend
	return slices.Contains(scan.OwnerReferences, owner) && equality.Semantic.DeepEqual(&spec, desired)
}
