package permit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/kube/nsmatch"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const maxUsers = 1000

// Reader judges scans from the manager's cache. Without tenancy it reads nothing.
type Reader struct {
	client          client.Client
	base            world
	readsNamespaces bool
}

// NewReader returns a reader, which Setup then keeps current.
func NewReader(a *service.Service, settings Settings) *Reader {
	return &Reader{client: a.Manager.GetClient(), base: world{Settings: settings, installation: a.Namespace}, readsNamespaces: a.ClusterWide()}
}

type everything struct{}

// Setup has a controller of scans queue them all when a verdict may have changed, and adds the
// controller of the grants' status.
func (r *Reader) Setup(a *service.Service, scans *builder.TypedBuilder[types.UID]) error {
	if !r.base.Enabled {
		return nil
	}
	all := handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) (uids []types.UID) {
		list, _ := r.scans(ctx) // it fails only as the manager stops
		for i := range list {
			uids = append(uids, list[i].UID)
		}
		return uids
	})
	once := handler.TypedEnqueueRequestsFromMapFunc(func(context.Context, client.Object) []everything { return []everything{{}} })
	edited, relabelled := builder.WithPredicates(predicate.GenerationChangedPredicate{}), builder.WithPredicates(predicate.LabelChangedPredicate{})
	scans.Watches(&stocktake.ScanGrant{}, all, edited)
	users := app.Controller[everything](a.App, "grants", 1).Watches(&stocktake.ScanGrant{}, once).Watches(&kusari.NamespaceScan{}, once, edited)
	if r.readsNamespaces {
		scans.WatchesMetadata(&corev1.Namespace{}, all, relabelled)
		users.WatchesMetadata(&corev1.Namespace{}, once, relabelled)
	}
	return users.Complete(reconcile.TypedFunc[everything](r.listUsers))
}

// Judge validates a scan and, if it is a tenant's, holds it to its grants.
func (r *Reader) Judge(ctx context.Context, scan *kusari.NamespaceScan) (Verdict, error) {
	w, err := r.read(ctx)
	return w.judge(scan), err
}

func (r *Reader) read(ctx context.Context) (world, error) {
	w := r.base
	if !w.Enabled {
		return w, nil
	}
	var grants stocktake.ScanGrantList
	if err := r.client.List(ctx, &grants, client.UnsafeDisableDeepCopy); err != nil {
		return w, err
	}
	w.grants = grants.Items
	slices.SortFunc(w.grants, func(a, b stocktake.ScanGrant) int { return cmp.Compare(a.Name, b.Name) })
	if !r.readsNamespaces {
		return w, nil
	}
	var err error
	w.namespaces, err = nsmatch.ListNamespaces(ctx, r.client)
	return w, err
}

func (r *Reader) scans(ctx context.Context) ([]kusari.NamespaceScan, error) {
	var list kusari.NamespaceScanList
	err := r.client.List(ctx, &list, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// listUsers judges every scan afresh, so that a new leader never calls a grant unused by mistake.
func (r *Reader) listUsers(ctx context.Context, _ everything) (reconcile.Result, error) {
	w, readErr := r.read(ctx)
	scans, err := r.scans(ctx)
	if err = errors.Join(readErr, err); err != nil {
		return service.Result(0, err)
	}
	users := map[types.UID][]string{}
	for i := range scans {
		for _, grant := range w.judge(&scans[i]).Used {
			users[grant.UID] = append(users[grant.UID], scans[i].Namespace+"/"+scans[i].Name)
		}
	}
	for i := range w.grants {
		list := slices.Compact(slices.Sorted(slices.Values(users[w.grants[i].UID])))
		grant := w.grants[i].DeepCopy()
		grant.Status.InUseBy = list[:min(len(list), maxUsers)]
		if meta.SetStatusCondition(&grant.Status.Conditions, w.validCondition(grant)) || !slices.Equal(grant.Status.InUseBy, w.grants[i].Status.InUseBy) {
			err = errors.Join(err, client.IgnoreNotFound(r.client.Status().Update(ctx, grant)))
		}
	}
	return service.Result(0, err)
}
