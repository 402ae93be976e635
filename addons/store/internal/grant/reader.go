package grant

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/internal/kube/nsmatch"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// Reader takes Snapshots from the manager's cache.
type Reader struct {
	client client.Client
	// canReadNamespaces is false when the operator has no cluster-wide permissions.
	canReadNamespaces bool
}

// NewReader returns a Reader that uses the app's cache.
func NewReader(a *app.App) Reader {
	return Reader{client: a.Manager.GetClient(), canReadNamespaces: a.ClusterWide()}
}

// Snapshot returns the current contents of the cache.
func (r Reader) Snapshot(ctx context.Context) (Snapshot, error) {
	var (
		namespaces nsmatch.Namespaces
		grants     v1beta1.GarageReferenceGrantList
		buckets    v1beta1.GarageBucketList
		keys       v1beta1.GarageKeyList
		err        error
	)
	if r.canReadNamespaces {
		namespaces, err = nsmatch.ListNamespaces(ctx, r.client)
	}
	for _, list := range []client.ObjectList{&grants, &buckets, &keys} {
		err = errors.Join(err, r.client.List(ctx, list, client.UnsafeDisableDeepCopy))
	}
	return Snapshot{Grants: grants.Items, Buckets: buckets.Items, Keys: keys.Items, Namespaces: namespaces}, err
}

// Watch makes a controller watch what authorization depends on: the grants, and the labels of namespaces.
func Watch[R comparable](r Reader, b *builder.TypedBuilder[R], enqueue handler.TypedEventHandler[client.Object, R]) {
	if r.canReadNamespaces {
		b.WatchesMetadata(&corev1.Namespace{}, enqueue, builder.WithPredicates(predicate.LabelChangedPredicate{}))
	}
	b.Watches(&v1beta1.GarageReferenceGrant{}, enqueue, lifecycle.SpecChanged)
}
