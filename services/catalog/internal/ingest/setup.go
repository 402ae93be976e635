package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	workers       = 3
	pruneInterval = time.Minute
	sweepInterval = time.Hour
	// The stored files are verified one per scrubSpacing, with scrubPause between two passes.
	scrubSpacing = time.Second
	scrubPause   = 24 * time.Hour
)

// Setup registers the controller, its metric, and the periodic upkeep of the index and the store.
func (in *Ingester) Setup(a *app.App) error {
	controllerErr := app.Controller[reconcile.Request](a, "ingest", workers).
		For(&stocktake.ImageScan{}).
		Watches(
			&kusari.NamespaceScan{},
			handler.EnqueueRequestsFromMapFunc(in.unreadableInNamespaceOf),
			builder.WithPredicates(predicate.Funcs{UpdateFunc: outputAccessMayHaveChanged}),
		).
		Complete(in)

	unreadableGauge := prometheus.NewGaugeFunc(
		prometheus.GaugeOpts{
			Name: "stocktake_catalog_unreadable_sboms",
			Help: "ImageScans whose SBOM the catalog could not index.",
		},
		func() float64 { return float64(len(in.unreadable())) },
	)

	return errors.Join(
		controllerErr,
		metrics.Registry.Register(unreadableGauge),
		a.Manager.Add(app.Periodic(pruneInterval, "Could not prune the index", in.prune)),
		a.Manager.Add(app.Periodic(sweepInterval, "Could not apply the retention", in.sweep)),
		a.Manager.Add(app.Periodic(scrubPause, "Could not verify the stored files", in.scrub)),
	)
}

// outputAccessMayHaveChanged reports whether a scan was edited, blocked or unblocked. That may have fixed whatever kept
// its SBOMs from being read.
func outputAccessMayHaveChanged(e event.UpdateEvent) bool {
	before := e.ObjectOld.(*kusari.NamespaceScan)
	after := e.ObjectNew.(*kusari.NamespaceScan)
	return before.Status.ObservedGeneration != after.Status.ObservedGeneration ||
		inventory.Blocked(before) != inventory.Blocked(after)
}

func (in *Ingester) unreadableInNamespaceOf(_ context.Context, scan client.Object) []reconcile.Request {
	var requests []reconcile.Request
	for _, key := range in.unreadable() {
		if key.Namespace == scan.GetNamespace() {
			requests = append(requests, reconcile.Request{NamespacedName: key})
		}
	}
	return requests
}

// unreadable returns the ImageScans whose SBOM could not be indexed.
func (in *Ingester) unreadable() []client.ObjectKey {
	in.mu.RLock()
	defer in.mu.RUnlock()

	var keys []client.ObjectKey
	for key, state := range in.states {
		if state.indexError != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func (in *Ingester) prune(ctx context.Context) error {
	err := in.index.Prune(ctx, func() (sets.Set[string], error) { return in.checksumsInUse(ctx) })
	return errors.Join(err, in.store.Findings.Prune(ctx))
}

func (in *Ingester) sweep(ctx context.Context) error {
	inUse, err := in.checksumsInUse(ctx)
	if err != nil {
		return err
	}
	return in.store.Sweep(ctx, inUse, in.settings.Retention)
}

func (in *Ingester) scrub(ctx context.Context) error { return in.store.Scrub(ctx, scrubSpacing) }

// checksumsInUse returns the checksums of the current SBOMs, and of the previous SBOMs that Document may fall back to.
// It waits until the cache has synced.
func (in *Ingester) checksumsInUse(ctx context.Context) (sets.Set[string], error) {
	var list stocktake.ImageScanList
	if err := in.client.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}

	checksums := sets.New[string]()
	for i := range list.Items {
		imageScan := &list.Items[i]
		if stored := imageScan.Status.SBOM; stored != nil {
			checksums.Insert(stored.Checksum, in.state(client.ObjectKeyFromObject(imageScan)).checksum)
		}
	}
	return checksums, nil
}
