package aggregate

import (
	"context"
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
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/internal/scan/heartbeat"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/coverage"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/imagescan"
)

const (
	workers = 4
	// minStaleAfter keeps one late heartbeat from making every scan Stale.
	minStaleAfter = 4 * bus.HeartbeatEvery
)

// Settings holds the values of the aggregator's flags.
type Settings struct {
	imagescan.Policy
	// StaleAfter is how long a scan's status stays valid without a heartbeat from the watcher.
	StaleAfter time.Duration
	// ScannerImage is the image of the built-in scanner.
	ScannerImage string
}

// Cache makes the manager's cache drop managed fields, and the bulk of the objects of other shards.
func Cache(config service.Config) map[client.Object]cache.ByObject {
	transform := func(item any) (any, error) {
		trim(item, config.Shard)
		return item, nil
	}
	return map[client.Object]cache.ByObject{
		&kusari.NamespaceScan{}: {Transform: transform},
		&stocktake.ImageScan{}:  {Transform: transform},
	}
}

func trim(item any, shard statemsg.Shard) {
	switch object := item.(type) {
	case *kusari.NamespaceScan:
		object.ManagedFields = nil
		if !shard.Contains(string(object.UID)) {
			object.Status = kusari.NamespaceScanStatus{}
		}
	case *stocktake.ImageScan:
		object.ManagedFields = nil
		if !shard.Contains(string(scanindex.UID(object))) {
			*object = stocktake.ImageScan{ObjectMeta: metav1.ObjectMeta{
				Namespace:       object.Namespace,
				Name:            object.Name,
				ResourceVersion: object.ResourceVersion,
			}}
		}
	}
}

// Setup adds the aggregator's controller, the renewal of its heartbeat Lease, and its metrics to the manager.
func Setup(ctx context.Context, svc *service.Service, settings Settings) error {
	if settings.StaleAfter < minStaleAfter {
		return fmt.Errorf("--stale-after is %s: use %s or more", settings.StaleAfter, minStaleAfter)
	}

	kinds := []client.Object{&kusari.NamespaceScan{}, &stocktake.ImageScan{}, &stocktake.WorkloadSlice{}}
	if err := scanindex.Setup(ctx, svc.Manager.GetFieldIndexer(), kinds...); err != nil {
		return err
	}
	collector := coverage.Collector{Cache: svc.Manager.GetCache(), Shard: svc.Shard, Elected: svc.Manager.Elected()}
	if err := metrics.Registry.Register(collector); err != nil {
		return err
	}
	uncached, err := svc.UncachedClient()
	if err != nil {
		return err
	}

	r := &reconciler{
		Settings:    settings,
		client:      svc.Manager.GetClient(),
		leaseWriter: uncached,
		leaseKey:    heartbeat.Key(svc.Namespace, svc.Shard.Index),
		bus:         svc.Bus,
		recorder:    svc.Manager.GetEventRecorder("stocktake-aggregator"),
		clock:       clock.RealClock{},
		clusterName: svc.ClusterName,
		shard:       svc.Shard,
	}
	if err := svc.Manager.Add(manager.RunnableFunc(r.renewLease)); err != nil {
		return err
	}
	return app.Controller[types.UID](svc.App, "aggregate", workers).
		Watches(&kusari.NamespaceScan{}, scanindex.Enqueue()).
		Watches(&stocktake.ImageScan{}, scanindex.Enqueue()).
		Watches(&stocktake.WorkloadSlice{}, scanindex.Enqueue()).
		WatchesRawSource(svc.Bus.Source()).
		Complete(r)
}
