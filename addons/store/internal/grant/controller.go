package grant

import (
	"cmp"
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// maxListedUsers limits the length of status.inUseBy.
const maxListedUsers = 1000

// allGrants is the controller's only request. One reconcile updates the status of every grant.
type allGrants struct{}

type reconciler struct{ Reader }

// Setup registers the controller that writes the status of GarageReferenceGrants.
func Setup(a *app.App, reader Reader) error {
	enqueue := handler.TypedEnqueueRequestsFromMapFunc(func(context.Context, client.Object) []allGrants {
		return []allGrants{{}}
	})

	b := app.Controller[allGrants](a, "grants", 1).
		Watches(&v1beta1.GarageBucket{}, enqueue).
		Watches(&v1beta1.GarageKey{}, enqueue)
	Watch(reader, b, enqueue)
	return b.Complete(reconciler{Reader: reader})
}

func (r reconciler) Reconcile(ctx context.Context, _ allGrants) (reconcile.Result, error) {
	snapshot, err := r.Snapshot(ctx)
	if err != nil {
		return app.Result(0, err)
	}

	users := snapshot.usersByGrant()
	for i := range snapshot.Grants {
		cached := &snapshot.Grants[i]
		grant := cached.DeepCopy()
		setUsers(grant, users[grant.UID])
		status.SetReady(grant, cmp.Or(status.DecodeError(grant), r.validateSelectors(grant)))
		err = errors.Join(err, lifecycle.UpdateStatus(ctx, r.client, cached, grant))
	}
	return app.Result(0, err)
}

func setUsers(grant *v1beta1.GarageReferenceGrant, users []v1beta1.GrantUser) {
	slices.SortFunc(users, func(a, b v1beta1.GrantUser) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	users = slices.Compact(users)

	grant.Status.InUseBy = users[:min(len(users), maxListedUsers)]
	grant.Status.UserCount = len(users)
}

func (r reconciler) validateSelectors(grant *v1beta1.GarageReferenceGrant) *reasons.ConditionError {
	for i, from := range grant.Spec.From {
		if _, err := metav1.LabelSelectorAsSelector(from.NamespaceSelector); err != nil {
			return status.InvalidSpec("spec.from[%d].namespaceSelector matches nothing: %v.", i, err)
		}
		if from.NamespaceSelector != nil && !r.canReadNamespaces {
			return status.InvalidSpec("spec.from[%d].namespaceSelector matches nothing while the chart's "+
				"watchNamespaces is set. Name the namespace instead.", i)
		}
	}
	return nil
}

// usersByGrant maps each grant's UID to the objects that rely on the grant. An object may appear more than once.
func (s Snapshot) usersByGrant() map[types.UID][]v1beta1.GrantUser {
	var references []Reference
	for i := range s.Buckets {
		references = append(references, bucketReferences(&s.Buckets[i])...)
	}
	for i := range s.Keys {
		references = append(references, s.keyReferences(&s.Keys[i])...)
	}

	users := map[types.UID][]v1beta1.GrantUser{}
	for _, reference := range references {
		for _, grant := range s.grantsFor(reference) {
			users[grant.UID] = append(users[grant.UID], reference.From)
		}
	}
	for i := range s.Keys {
		if key := &s.Keys[i]; key.Spec.MayCreateBuckets() {
			for _, grant := range s.grantsFor(CreateBucket(key)) {
				users[grant.UID] = append(users[grant.UID], KeyToCluster(key).From)
			}
		}
	}
	return users
}

func bucketReferences(bucket *v1beta1.GarageBucket) []Reference {
	references := ownershipReferences(bucket)
	for _, permission := range bucket.Spec.KeyPermissions {
		references = append(references, FromBucket(bucket, v1beta1.KindKey, permission.KeyRef))
	}
	return references
}

func (s Snapshot) keyReferences(key *v1beta1.GarageKey) []Reference {
	toCluster := KeyToCluster(key)
	references := append(s.allBucketsReferences(key), toCluster)
	for _, permission := range key.Spec.BucketPermissions {
		if permission.BucketRef != nil {
			references = append(references, FromKey(key, v1beta1.KindBucket, *permission.BucketRef))
			continue
		}
		// The key's status records which bucket ID an alias resolved to.
		for _, access := range key.Status.Access {
			if access.Via == ViaKey(key, permission) {
				references = append(references, s.ToBucketID(toCluster, access.BucketID))
			}
		}
	}
	return references
}

func (s Snapshot) allBucketsReferences(key *v1beta1.GarageKey) []Reference {
	var references []Reference
	for _, access := range key.Status.Access {
		if access.Via == ViaAllBuckets && key.ClusterKey().Namespace != key.Namespace {
			references = append(references, s.ToBucketID(KeyToCluster(key), access.BucketID))
		}
	}
	return references
}
