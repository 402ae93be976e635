package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const pruneEvery = time.Minute

// Setup adds the controller, its metrics, and the pruning of SBOMs that no record has any more.
func (r *Records) Setup(a *app.App) error {
	// A scan that has been edited or unblocked may have mended the way to its store.
	mended := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(*kusari.NamespaceScan), e.ObjectNew.(*kusari.NamespaceScan)
		return before.Status.ObservedGeneration != after.Status.ObservedGeneration || inventory.Blocked(before) != inventory.Blocked(after)
	}}
	failing := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, scan client.Object) (requests []reconcile.Request) {
		for _, key := range r.unreadable() {
			if key.Namespace == scan.GetNamespace() {
				requests = append(requests, reconcile.Request{NamespacedName: key})
			}
		}
		return requests
	})
	return errors.Join(
		app.Controller[reconcile.Request](a, "ingest", 3).For(&stocktake.ImageScan{}).Watches(&kusari.NamespaceScan{}, failing, builder.WithPredicates(mended)).Complete(r),
		metrics.Registry.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "stocktake_catalog_unreadable_sboms", Help: "ImageScans whose SBOM the catalog could not index.",
		}, func() float64 { return float64(len(r.unreadable())) })),
		a.Manager.Add(manager.RunnableFunc(func(ctx context.Context) error {
			wait.UntilWithContext(ctx, r.prune, pruneEvery)
			return nil
		})),
	)
}

func (r *Records) unreadable() (keys []client.ObjectKey) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for key, last := range r.states {
		if last.problem != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func (r *Records) prune(ctx context.Context) {
	err := r.index.Prune(ctx, func() (sets.Set[string], error) {
		var records stocktake.ImageScanList
		err := r.client.List(ctx, &records, client.UnsafeDisableDeepCopy)
		wanted := sets.New[string]()
		for i := range records.Items {
			if stored := records.Items[i].Status.SBOM; stored != nil {
				wanted.Insert(stored.Checksum, r.state(client.ObjectKeyFromObject(&records.Items[i])).checksum)
			}
		}
		return wanted, err
	})
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Could not prune the index")
	}
}
