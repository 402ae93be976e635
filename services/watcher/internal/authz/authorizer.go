package authz

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/kube/nsmatch"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/internal/scan/scangrant"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Authorizer authorizes scans against the ScanGrants in the manager's cache. With tenancy disabled, it only
// validates scans, and reads nothing.
type Authorizer struct {
	client            client.Client
	settings          Settings
	releaseNamespace  string
	canListNamespaces bool
}

// NewAuthorizer returns an Authorizer. Call Setup on it before the manager starts.
func NewAuthorizer(svc *service.Service, settings Settings) *Authorizer {
	return &Authorizer{
		client:            svc.Manager.GetClient(),
		settings:          settings,
		releaseNamespace:  svc.Namespace,
		canListNamespaces: svc.ClusterWide(),
	}
}

// allGrants is the only request of the controller for ScanGrant status, which updates all grants together.
type allGrants struct{}

// Setup makes the scan controller queue every scan when a grant or a namespace's labels change. It also adds
// the controller for ScanGrant status.
func (a *Authorizer) Setup(svc *service.Service, scanController *builder.TypedBuilder[types.UID]) error {
	if !a.settings.Enabled {
		return nil
	}

	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	labelsChanged := builder.WithPredicates(predicate.LabelChangedPredicate{})
	queueAllScans := handler.TypedEnqueueRequestsFromMapFunc(a.allScanUIDs)
	queueAllGrants := handler.TypedEnqueueRequestsFromMapFunc(func(context.Context, client.Object) []allGrants {
		return []allGrants{{}}
	})

	scanController.Watches(&stocktake.ScanGrant{}, queueAllScans, specChanged)
	statusController := app.Controller[allGrants](svc.App, "grants", 1).
		Watches(&stocktake.ScanGrant{}, queueAllGrants).
		Watches(&kusari.NamespaceScan{}, queueAllGrants, specChanged)
	if a.canListNamespaces {
		scanController.WatchesMetadata(&corev1.Namespace{}, queueAllScans, labelsChanged)
		statusController.WatchesMetadata(&corev1.Namespace{}, queueAllGrants, labelsChanged)
	}
	return statusController.Complete(reconcile.TypedFunc[allGrants](a.reconcileStatus))
}

// Authorize validates a scan and, if the scan is a tenant's, checks it against the ScanGrants.
func (a *Authorizer) Authorize(ctx context.Context, scan *kusari.NamespaceScan) (Decision, error) {
	policy, err := a.loadPolicy(ctx)
	if err != nil {
		return Decision{}, err
	}
	return policy.authorize(scan), nil
}

// loadPolicy returns a policy that shares memory with the cache.
func (a *Authorizer) loadPolicy(ctx context.Context) (policy, error) {
	p := policy{Settings: a.settings, releaseNamespace: a.releaseNamespace}
	if !p.Enabled {
		return p, nil
	}

	var err error
	p.grants, err = scangrant.List(ctx, a.client)
	if err == nil && a.canListNamespaces {
		p.namespaces, err = nsmatch.ListNamespaces(ctx, a.client)
	}
	return p, err
}

func (a *Authorizer) listScans(ctx context.Context) ([]kusari.NamespaceScan, error) {
	var list kusari.NamespaceScanList
	err := a.client.List(ctx, &list, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

func (a *Authorizer) allScanUIDs(ctx context.Context, _ client.Object) (uids []types.UID) {
	scans, _ := a.listScans(ctx) // Listing from the cache fails only while the manager stops.
	for i := range scans {
		uids = append(uids, scans[i].UID)
	}
	return uids
}
