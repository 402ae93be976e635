package aggregate

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/internal/scan/heartbeat"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/coverage"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/record"
)

// Cache keeps little more than the names of what belongs to other shards.
func Cache(config service.Config) map[client.Object]cache.ByObject {
	trim := func(item any) (any, error) {
		switch object := item.(type) {
		case *kusari.NamespaceScan:
			if object.ManagedFields = nil; !config.Shard.Contains(string(object.UID)) {
				object.Status = kusari.NamespaceScanStatus{}
			}
		case *stocktake.ImageScan:
			if object.ManagedFields = nil; !config.Shard.Contains(string(scanindex.UID(object))) {
				*object = stocktake.ImageScan{ObjectMeta: metav1.ObjectMeta{Namespace: object.Namespace, Name: object.Name, ResourceVersion: object.ResourceVersion}}
			}
		}
		return item, nil
	}
	return map[client.Object]cache.ByObject{&kusari.NamespaceScan{}: {Transform: trim}, &stocktake.ImageScan{}: {Transform: trim}}
}

// Settings are the installation's.
type Settings struct {
	record.Policy
	StaleAfter   time.Duration
	ScannerImage string
}

// Setup adds the aggregator's controller, its heartbeat and its metrics.
func Setup(ctx context.Context, a *service.Service, settings Settings) error {
	if least := 4 * bus.HeartbeatEvery; settings.StaleAfter < least {
		return fmt.Errorf("--stale-after is %s: use %s or more", settings.StaleAfter, least)
	}
	if err := scanindex.Setup(ctx, a.Manager.GetFieldIndexer(), &kusari.NamespaceScan{}, &stocktake.ImageScan{}, &stocktake.WorkloadSlice{}); err != nil {
		return err
	}
	if err := metrics.Registry.Register(coverage.Collector{Cache: a.Manager.GetCache(), Shard: a.Shard, Elected: a.Manager.Elected()}); err != nil {
		return err
	}
	direct, err := a.UncachedClient()
	if err != nil {
		return err
	}
	r := &reconciler{
		Settings: settings, client: a.Manager.GetClient(), leases: direct, bus: a.Bus, recorder: a.Manager.GetEventRecorder("stocktake-aggregator"),
		clock: clock.RealClock{}, cluster: a.ClusterName, shard: a.Shard, lease: heartbeat.Key(a.Namespace, a.Shard.Index),
	}
	return errors.Join(a.Manager.Add(manager.RunnableFunc(r.renewLease)), app.Controller[types.UID](a.App, "aggregate", 4).
		Watches(&kusari.NamespaceScan{}, scanindex.Enqueue()).
		Watches(&stocktake.ImageScan{}, scanindex.Enqueue()).
		Watches(&stocktake.WorkloadSlice{}, scanindex.Enqueue()).
		WatchesRawSource(a.Bus.Source()).
		Complete(r))
}
