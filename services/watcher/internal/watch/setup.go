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
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/authz"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/departed"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/history"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/scope"
)

const workers = 2

var platformPattern = regexp.MustCompile(`^[a-z0-9]+/[a-z0-9]+(/[a-z0-9.]+)?$`)

// Settings holds the values of the watcher's flags.
type Settings struct {
	Scope            scope.Settings
	WorkloadMappings []podspec.Mapping
	OwnerKeys        informers.OwnerKeys
	Tenancy          authz.Settings
	History          bool
}

// Cache makes the manager's cache drop the large fields of a NamespaceScan, which the watcher does not read.
func Cache() map[client.Object]cache.ByObject {
	trim := func(item any) (any, error) {
		if scan, ok := item.(*kusari.NamespaceScan); ok {
			scan.ManagedFields = nil
			scan.Status.ScannedImages = nil
		}
		return item, nil
	}
	return map[client.Object]cache.ByObject{&kusari.NamespaceScan{}: {Transform: trim}}
}

// Setup adds the watcher's controllers and its heartbeat to the manager.
func Setup(ctx context.Context, svc *service.Service, settings Settings) error {
	r, err := newReconciler(svc, settings)
	if err != nil {
		return err
	}
	if err := scanindex.Setup(ctx, svc.Manager.GetFieldIndexer(), &kusari.NamespaceScan{}); err != nil {
		return err
	}

	relevantUpdates := builder.WithPredicates(predicate.Funcs{UpdateFunc: r.isRelevantUpdate})
	controller := app.Controller[types.UID](svc.App, "watch", workers).
		Watches(&kusari.NamespaceScan{}, scanindex.Enqueue(), relevantUpdates).
		WatchesRawSource(svc.Bus.Source()).
		WatchesRawSource(r.informers)
	if err := r.authorizer.Setup(svc, controller); err != nil {
		return err
	}
	return errors.Join(
		r.setupRecords(svc, settings.History),
		controller.Complete(r),
		svc.Manager.Add(manager.RunnableFunc(r.sendHeartbeats)),
	)
}

// setupRecords adds the writers of what the watcher keeps in Kubernetes.
func (r *reconciler) setupRecords(svc *service.Service, withHistory bool) error {
	uncached, err := svc.UncachedClient()
	if err != nil {
		return err
	}
	r.departed = departed.New(uncached, svc.Namespace, r.clock)
	if err := svc.Manager.Add(r.departed); err != nil || !withHistory {
		return err
	}

	r.history = history.NewRecorder(r.informers)
	writer := &history.Writer{Recorder: r.history, Client: uncached, Namespace: svc.Namespace, Clock: r.clock}
	return svc.Manager.Add(manager.RunnableFunc(func(ctx context.Context) error { return r.writeHistory(ctx, writer) }))
}

func newReconciler(svc *service.Service, settings Settings) (*reconciler, error) {
	if platform := settings.Scope.DefaultPlatform; !platformPattern.MatchString(platform) {
		return nil, fmt.Errorf("--default-platform is %q: write os/architecture, as in linux/arm64", platform)
	}
	kinds, err := podspec.Compile(settings.WorkloadMappings)
	if err != nil {
		return nil, fmt.Errorf("--workload-mappings: %w", err)
	}
	if err := settings.OwnerKeys.Validate(); err != nil {
		return nil, fmt.Errorf("--owner-keys: %w", err)
	}
	pool, err := informers.NewPool(svc.Manager.GetConfig(), settings.OwnerKeys)
	if err != nil {
		return nil, err
	}

	settings.Scope.ReleaseNamespace = svc.Namespace
	return &reconciler{
		cache:         svc.Manager.GetClient(),
		bus:           svc.Bus,
		informers:     pool,
		authorizer:    authz.NewAuthorizer(svc, settings.Tenancy),
		clock:         clock.RealClock{},
		scopeSettings: settings.Scope,
		workloadKinds: kinds,
		clusterWide:   svc.ClusterWide(),
	}, nil
}

// isRelevantUpdate filters out the aggregator's frequent writes of image counts, which change no message.
func (r *reconciler) isRelevantUpdate(e event.UpdateEvent) bool {
	before := e.ObjectOld.(*kusari.NamespaceScan)
	after := e.ObjectNew.(*kusari.NamespaceScan)
	if before.UID != after.UID || after.DeletionTimestamp != nil {
		return true
	}
	if !reflect.DeepEqual(newScanMessage(before), newScanMessage(after)) {
		return true
	}

	// The aggregator ignores a Scan message that is older than status.revision, so it has to be sent again.
	published := r.bus.Scan(after.UID)
	return published == nil || published.Revision < after.Status.Revision
}
