package keep

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// Setup adds the controller and its metrics.
func (k *Keeper) Setup(ctx context.Context, a *app.App) error {
	k.cache, k.live, k.recorder = a.Manager.GetCache(), a.Manager.GetAPIReader(), a.Manager.GetEventRecorder("stocktake-injector")
	if err := a.Manager.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, mapping.RequestAnnotation, requestOf); err != nil {
		return err
	}
	metrics.Registry.MustRegister(renewals, revocations, podsByNode{k.cache})
	// The sweep depends on no pod, so it also finds what was left by pods that went while nobody watched.
	sweep := source.TypedFunc[string](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[string]) error {
		go func() {
			for ctx.Err() == nil {
				owners, err := k.Vault.List(ctx, "")
				for _, owner := range owners {
					queue.Add(owner)
				}
				wait := k.Sweep
				if err != nil && ctx.Err() == nil {
					a.Manager.GetLogger().Error(err, "Sweeping the records")
					wait = min(wait, 10*time.Second)
				}
				select {
				case <-ctx.Done():
				case <-time.After(wait):
				}
			}
		}()
		return nil
	})
	return app.Controller[string](a, "keep", 4).
		WatchesRawSource(source.TypedKind(a.Manager.GetCache(), &corev1.Pod{}, handler.TypedEnqueueRequestsFromMapFunc(ownersOf))).
		WatchesRawSource(sweep).
		Complete(k)
}
