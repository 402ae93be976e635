package grant

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
	"github.com/stocktake-k8s/stocktake/internal/kube/nsmatch"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

const maxUsers = 1000

// Reader reads the world from the manager's cache.
type Reader struct {
	client          client.Client
	readsNamespaces bool
}

type everything struct{}

// Setup adds the controller of the grants' status.
func Setup(a *app.App) (Reader, error) {
	r := Reader{client: a.Manager.GetClient(), readsNamespaces: a.ClusterWide()}
	once := handler.TypedEnqueueRequestsFromMapFunc(func(context.Context, client.Object) []everything { return []everything{{}} })
	users := app.Controller[everything](a, "grants", 1).Watches(&v1beta1.GarageBucket{}, once).Watches(&v1beta1.GarageKey{}, once)
	return r, Watch(r, users, once).Complete(reconcile.TypedFunc[everything](r.listUsers))
}

// Watch calls a handler when a verdict may have changed.
func Watch[R comparable](r Reader, controller *builder.TypedBuilder[R], queue handler.TypedEventHandler[client.Object, R]) *builder.TypedBuilder[R] {
	if r.readsNamespaces {
		controller.WatchesMetadata(&corev1.Namespace{}, queue, builder.WithPredicates(predicate.LabelChangedPredicate{}))
	}
	return controller.Watches(&v1beta1.GarageReferenceGrant{}, queue, lifecycle.SpecChanged)
}

// Read returns the world as it is now.
func (r Reader) Read(ctx context.Context) (w World, err error) {
	var (
		grants  v1beta1.GarageReferenceGrantList
		buckets v1beta1.GarageBucketList
		keys    v1beta1.GarageKeyList
	)
	if r.readsNamespaces {
		w.Namespaces, err = nsmatch.ListNamespaces(ctx, r.client)
	}
	for _, list := range []client.ObjectList{&grants, &buckets, &keys} {
		err = errors.Join(err, r.client.List(ctx, list, client.UnsafeDisableDeepCopy))
	}
	w.Grants, w.Buckets, w.Keys = grants.Items, buckets.Items, keys.Items
	return w, err
}

func (r Reader) listUsers(ctx context.Context, _ everything) (reconcile.Result, error) {
	w, err := r.Read(ctx)
	if err != nil {
		return app.Result(0, err)
	}
	users := map[types.UID][]v1beta1.GrantUser{}
	for _, reference := range w.references() {
		for _, grant := range w.allowing(reference) {
			users[grant.UID] = append(users[grant.UID], reference.From)
		}
	}
	for i := range w.Grants {
		grant, list := w.Grants[i].DeepCopy(), users[w.Grants[i].UID]
		slices.SortFunc(list, func(a, b v1beta1.GrantUser) int {
			return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
		})
		list = slices.Compact(list)
		grant.Status.InUseBy, grant.Status.UserCount = list[:min(len(list), maxUsers)], len(list)
		settle.Conclude(grant, cmp.Or(settle.Readable(grant), r.checkSelectors(grant)))
		err = errors.Join(err, lifecycle.UpdateStatus(ctx, r.client, &w.Grants[i], grant))
	}
	return app.Result(0, err)
}

func (r Reader) checkSelectors(grant *v1beta1.GarageReferenceGrant) *settle.Finding {
	for i, from := range grant.Spec.From {
		if _, err := metav1.LabelSelectorAsSelector(from.NamespaceSelector); err != nil {
			return settle.Refuse(settle.ReasonInvalidSpec, "spec.from[%d].namespaceSelector matches nothing: %v.", i, err)
		} else if from.NamespaceSelector != nil && !r.readsNamespaces {
			return settle.Refuse(settle.ReasonInvalidSpec, "spec.from[%d].namespaceSelector matches nothing under the chart's watchNamespaces. Name the namespace.", i)
		}
	}
	return nil
}

// references lists every one that is made now.
func (w World) references() (all []Reference) {
	for i := range w.Buckets {
		bucket := &w.Buckets[i]
		all = append(all, Foundations(bucket)...)
		for _, permission := range bucket.Spec.KeyPermissions {
			all = append(all, FromBucket(bucket, v1beta1.KindKey, permission.KeyRef))
		}
	}
	for i := range w.Keys {
		key := &w.Keys[i]
		toCluster := FromKey(key, v1beta1.KindCluster, key.Spec.ClusterRef)
		all = append(all, toCluster)
		for _, permission := range key.Spec.BucketPermissions {
			if permission.BucketRef != nil {
				all = append(all, FromKey(key, v1beta1.KindBucket, *permission.BucketRef))
			}
			for _, access := range key.Status.Access { // which is where an alias has been resolved
				if permission.BucketRef == nil && access.Via == Via(key, permission) {
					all = append(all, w.ByID(toCluster, access.BucketID))
				}
			}
		}
	}
	return all
}

// Via names an entry of a key's bucketPermissions in its status.
func Via(key *v1beta1.GarageKey, permission v1beta1.BucketPermission) string {
	switch {
	case permission.BucketRef != nil:
		return "bucketRef " + permission.BucketRef.From(key.Namespace).String()
	case permission.BucketID != "":
		return "bucketId " + permission.BucketID
	}
	return "globalAlias " + permission.GlobalAlias
}

// ViaBucketPrefix starts each name that ViaBucket gives.
const ViaBucketPrefix = "keyPermissions of "

// ViaBucket names an entry of a bucket's keyPermissions in the key's status.
func ViaBucket(bucket *v1beta1.GarageBucket) string {
	return ViaBucketPrefix + client.ObjectKeyFromObject(bucket).String()
}
