// Package managed maintains two objects on behalf of the chart, in the release namespace.
//
// One is the default scan. The chart cannot hold a NamespaceScan, because it installs the CRD in the same step. The
// other is the catalog's PVC. The chart creates it, but only a running program can replace it once it is deleted.
package managed

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/scan/defaultscan"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Settings holds the values of the flags. An object without a name is not managed.
type Settings struct {
	DefaultScan defaultscan.Settings
	CatalogPVC  corev1.PersistentVolumeClaim
}

// RestrictCache limits the manager's cache to the one PVC that the watcher may read.
func (s *Settings) RestrictCache(options map[client.Object]cache.ByObject, namespace string) {
	options[&corev1.PersistentVolumeClaim{}] = cache.ByObject{
		Namespaces: map[string]cache.Config{namespace: {}},
		Field:      fields.OneTermEqualSelector("metadata.name", s.CatalogPVC.Name),
	}
}

// Setup adds a controller for each managed object.
func (s *Settings) Setup(a *app.App) error {
	// A stale cache could hide a user's object, which must not be overwritten.
	uncached, err := a.UncachedClient()
	if err != nil {
		return err
	}
	scans := &scanReconciler{client: uncached, Settings: s.DefaultScan}
	pvcs := &pvcReconciler{client: uncached, desired: &s.CatalogPVC}
	return errors.Join(
		addController(a, "default-scan", &kusari.NamespaceScan{}, s.DefaultScan.Name, scans),
		addController(a, "catalog-pvc", &corev1.PersistentVolumeClaim{}, s.CatalogPVC.Name, pvcs),
	)
}

// addController reconciles one object at startup, and whenever it is created, edited or deleted.
func addController(a *app.App, controller string, kind client.Object, name string, r reconcile.Reconciler) error {
	if name == "" {
		return nil
	}
	key := client.ObjectKey{Namespace: a.Namespace, Name: name}
	hasKey := predicate.NewPredicateFuncs(func(o client.Object) bool { return client.ObjectKeyFromObject(o) == key })
	edited := predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})
	atStartup := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		queue.Add(reconcile.Request{NamespacedName: key})
		return nil
	})
	return app.Controller[reconcile.Request](a, controller, 1).
		For(kind, builder.WithPredicates(hasKey, edited)).
		WatchesRawSource(atStartup).
		Complete(r)
}
