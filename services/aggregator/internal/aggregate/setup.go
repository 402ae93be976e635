package aggregate

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/stocktake-k8s/stocktake/internal/app"
	"github.com/stocktake-k8s/stocktake/internal/byscan"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/coverage"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/record"
)

// Cache keeps little more than the names of what belongs to other shards.
func Cache(config app.Config) map[client.Object]cache.ByObject {
	trim := func(item any) (any, error) {
		switch object := item.(type) {
		case *kusari.NamespaceScan:
			if object.ManagedFields = nil; !config.Shard.Holds(string(object.UID)) {
				object.Status = kusari.NamespaceScanStatus{}
			}
		case *stocktake.ImageScan:
			if object.ManagedFields = nil; !config.Shard.Holds(string(byscan.UID(object))) {
				*object = stocktake.ImageScan{ObjectMeta: metav1.ObjectMeta{Namespace: object.Namespace, Name: object.Name, ResourceVersion: object.ResourceVersion}}
			}
		}
		return item, nil
	}
	return map[client.Object]cache.ByObject{&kusari.NamespaceScan{}: {Transform: trim}, &stocktake.ImageScan{}: {Transform: trim}}
}

// Setup adds the aggregator's controller, and its metrics.
func Setup(ctx context.Context, a *app.App, policy record.Policy) error {
	if err := byscan.Index(ctx, a.Manager.GetFieldIndexer(), &kusari.NamespaceScan{}, &stocktake.ImageScan{}); err != nil {
		return err
	}
	if err := metrics.Registry.Register(coverage.Collector{Cache: a.Manager.GetCache(), Shard: a.Shard, Elected: a.Manager.Elected()}); err != nil {
		return err
	}
	return app.Controller[types.UID](a, "aggregate", 4).
		Watches(&kusari.NamespaceScan{}, byscan.Enqueue()).
		Watches(&stocktake.ImageScan{}, byscan.Enqueue()).
		WatchesRawSource(a.Bus.Source()).
		Complete(&reconciler{
			client: a.Manager.GetClient(), bus: a.Bus, recorder: a.Manager.GetEventRecorder("stocktake-aggregator"),
			clock: clock.RealClock{}, policy: policy, cluster: a.ClusterName, shard: a.Shard,
		})
}
