package watch

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/feed"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/permit"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/scope"
)

var platform = regexp.MustCompile(`^[a-z0-9]+/[a-z0-9]+(/[a-z0-9.]+)?$`)

// Cache drops the bulk of each scan, which the watcher does not read.
func Cache(service.Config) map[client.Object]cache.ByObject {
	return map[client.Object]cache.ByObject{&kusari.NamespaceScan{}: {Transform: func(item any) (any, error) {
		if scan, ok := item.(*kusari.NamespaceScan); ok {
			scan.ManagedFields, scan.Status.ScannedImages = nil, nil
		}
		return item, nil
	}}}
}

// Setup adds the watcher's controllers.
func Setup(ctx context.Context, a *service.Service, settings scope.Settings, mappings []podspec.Mapping, tenancy permit.Settings) (err error) {
	if !platform.MatchString(settings.DefaultPlatform) {
		return fmt.Errorf("--default-platform is %q: write os/architecture, as in linux/arm64", settings.DefaultPlatform)
	}
	if settings.Kinds, err = podspec.Compile(mappings); err != nil {
		return fmt.Errorf("--workload-mappings: %w", err)
	}
	settings.Namespace = a.Namespace
	feeds, err := feed.NewPool(a.Manager.GetConfig())
	if err != nil {
		return err
	}
	if err := scanindex.Setup(ctx, a.Manager.GetFieldIndexer(), &kusari.NamespaceScan{}); err != nil {
		return err
	}
	// Most writes to a scan are the aggregator's counts, which change no message.
	relevant := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(*kusari.NamespaceScan), e.ObjectNew.(*kusari.NamespaceScan)
		if before.UID != after.UID || after.DeletionTimestamp != nil || !reflect.DeepEqual(describe(before), describe(after)) {
			return true
		}
		sent := a.Bus.Scan(after.UID)
		return sent == nil || sent.Revision < after.Status.Revision
	}}
	grants := permit.NewReader(a, tenancy)
	controller := app.Controller[types.UID](a.App, "watch", 2).
		Watches(&kusari.NamespaceScan{}, scanindex.Enqueue(), builder.WithPredicates(relevant)).
		WatchesRawSource(a.Bus.Source()).
		WatchesRawSource(feeds)
	r := &reconciler{
		cache: a.Manager.GetClient(), bus: a.Bus, feeds: feeds, grants: grants, settings: settings, clock: clock.RealClock{},
		clusterWide: a.ClusterWide(),
	}
	return errors.Join(grants.Setup(a, controller), controller.Complete(r), a.Manager.Add(manager.RunnableFunc(r.sendHeartbeats)))
}
