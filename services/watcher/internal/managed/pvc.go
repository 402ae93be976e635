package managed

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// helmFieldOwner owns the fields of a recreated PVC. Under any other name, a later `helm upgrade` that changes the
// size would fail with a conflict.
const helmFieldOwner = client.FieldOwner("helm")

// pvcReconciler recreates a deleted PVC. It never changes one that exists.
type pvcReconciler struct {
	client  client.Client
	desired *corev1.PersistentVolumeClaim
}

func (r *pvcReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	err := r.client.Get(ctx, request.NamespacedName, &corev1.PersistentVolumeClaim{})
	if !apierrors.IsNotFound(err) {
		return app.Result(0, err)
	}
	log.FromContext(ctx).Info("Recreating the catalog's PVC, which was deleted")
	return app.Result(0, serverSideApply(ctx, r.client, r.desired, helmFieldOwner))
}
