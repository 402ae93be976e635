package lease

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

const (
	// controllerName appears as a label value in the controller's metrics.
	controllerName       = "keep"
	concurrentReconciles = 4
	resyncRetryInterval  = 10 * time.Second
)

type ownerQueue = workqueue.TypedRateLimitingInterface[string]

// Setup adds the controller to the manager, and registers its metrics.
func (r *Reconciler) Setup(ctx context.Context, a *app.App) error {
	r.cache = a.Manager.GetCache()
	r.apiReader = a.Manager.GetAPIReader()
	r.recorder = a.Manager.GetEventRecorder("stocktake-injector")

	indexer := a.Manager.GetFieldIndexer()
	if err := indexer.IndexField(ctx, &corev1.Pod{}, mapping.RequestIDAnnotation, indexByRequestID); err != nil {
		return err
	}
	metrics.Registry.MustRegister(renewals, revocations, nriPodCollector{cache: r.cache})

	pods := source.TypedKind(a.Manager.GetCache(), &corev1.Pod{}, handler.TypedEnqueueRequestsFromMapFunc(ownersForPod))
	resync := source.TypedFunc[string](func(ctx context.Context, queue ownerQueue) error {
		go r.runResync(ctx, queue, a.Manager.GetLogger())
		return nil
	})
	return app.Controller[string](a, controllerName, concurrentReconciles).
		WatchesRawSource(pods).
		WatchesRawSource(resync).
		Complete(r)
}

// runResync periodically enqueues every owner that has records in Vault. This finds the records of pods that were
// deleted while the controller was not running, and checks each record's role between renewals.
func (r *Reconciler) runResync(ctx context.Context, queue ownerQueue, log logr.Logger) {
	for ctx.Err() == nil {
		owners, err := r.Vault.ListOwners(ctx)
		for _, owner := range owners {
			queue.Add(owner)
		}

		wait := r.ResyncInterval
		if err != nil && ctx.Err() == nil {
			log.Error(err, "Failed to list the lease records")
			wait = min(wait, resyncRetryInterval)
		}

		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}
