package key

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// viaPending marks an entry of status.access for a bucket whose permissions are about to change.
const viaPending = "pending"

// syncPermissions makes the key's permissions in Garage match the specs of the key and of the buckets.
// If nothing else fails, it returns the error of the first entry of bucketPermissions that cannot be applied.
func (r reconciler) syncPermissions(
	ctx context.Context,
	garage connection.Garage,
	snapshot grant.Snapshot,
	k *v1beta1.GarageKey,
	key admin.Key,
) error {
	keyRequests, requestErr := requestsFromKey(ctx, garage, snapshot, k)
	state := accessState{
		requests: append(keyRequests, requestsFromBuckets(snapshot, k)...),
		recorded: k.Status.Access,
		actual:   map[string]permissions{},
		isManaged: func(bucketID string) bool {
			return snapshot.BucketOwner(clusterOf(k), bucketID) != nil
		},
	}
	for _, bucket := range key.Buckets {
		state.actual[bucket.ID] = permissions(bucket.Permissions)
	}
	access, changes := state.plan()

	if err := r.recordPendingBuckets(ctx, k, changes); err != nil {
		return err
	}
	if err := applyChanges(ctx, garage, key.AccessKeyID, changes); err != nil {
		return err
	}
	k.Status.Access = access
	return requestErr
}

// recordPendingBuckets adds each bucket to status.access before the key gets access to it. Otherwise a
// crash could leave a permission that the operator does not know about and never revokes.
func (r reconciler) recordPendingBuckets(ctx context.Context, k *v1beta1.GarageKey, changes []change) error {
	added := false
	for _, change := range changes {
		sameBucket := func(access v1beta1.Access) bool { return access.BucketID == change.bucketID }
		if !slices.ContainsFunc(k.Status.Access, sameBucket) {
			k.Status.Access = append(k.Status.Access, v1beta1.Access{Via: viaPending, BucketID: change.bucketID})
			added = true
		}
	}
	if !added {
		return nil
	}
	return r.Status().Update(ctx, k)
}

// applyChanges attempts every change, so that one failure does not delay a revocation.
func applyChanges(ctx context.Context, garage connection.Garage, keyID string, changes []change) error {
	var err error
	for _, change := range changes {
		if change.deny != noPermissions {
			err = errors.Join(err, garage.Deny(ctx, keyID, change.bucketID, admin.Permissions(change.deny)))
		}
		if change.allow != noPermissions {
			err = errors.Join(err, garage.Allow(ctx, keyID, change.bucketID, admin.Permissions(change.allow)))
		}
	}
	return err
}

// requestsFromKey returns a request for every entry of the key's bucketPermissions, along with the error
// of the first entry that is not authorized.
func requestsFromKey(
	ctx context.Context,
	garage connection.Garage,
	snapshot grant.Snapshot,
	k *v1beta1.GarageKey,
) ([]request, error) {
	var requests []request
	var firstErr error
	for _, permission := range k.Spec.BucketPermissions {
		var bucketID string
		var err error
		if permission.BucketRef != nil {
			bucketID, err = resolveBucketRef(snapshot, k, *permission.BucketRef)
		} else {
			bucketID, err = resolveIDOrAlias(ctx, garage, snapshot, k, permission)
		}

		access := v1beta1.Access{Via: grant.ViaKey(k, permission), BucketID: bucketID, Permissions: permission.Permissions}
		requests = append(requests, request{Access: access, authorized: err == nil})
		firstErr = cmp.Or(firstErr, err)
	}
	return requests, firstErr
}

// resolveBucketRef returns the ID of a GarageBucket's bucket. It fails if the key may not use the bucket.
func resolveBucketRef(snapshot grant.Snapshot, k *v1beta1.GarageKey, ref v1beta1.Ref) (string, error) {
	toBucket := grant.FromKey(k, v1beta1.KindBucket, ref)
	if err := snapshot.Authorize(toBucket); err != nil {
		return "", err
	}

	b := snapshot.Bucket(toBucket.To)
	switch {
	case b == nil:
		return "", status.Pending(reasons.BucketNotFound,
			"There is no GarageBucket %s. Create it, or correct spec.bucketPermissions.", toBucket.To)
	case b.Spec.ClusterRef.From(b.Namespace) != clusterOf(k):
		return "", status.InvalidSpec(
			"The GarageBucket %s is in another GarageCluster. Correct spec.bucketPermissions.", toBucket.To)
	case b.Status.BucketID == "":
		return "", status.Pending(reasons.BucketNotReady,
			"The GarageBucket %s has no bucket yet. See its status for the cause.", toBucket.To)
	default:
		return b.Status.BucketID, snapshot.AuthorizeOwnership(b)
	}
}

// resolveIDOrAlias looks up a bucket in Garage and returns its ID. It fails if the key may not use the bucket.
func resolveIDOrAlias(
	ctx context.Context,
	garage connection.Garage,
	snapshot grant.Snapshot,
	k *v1beta1.GarageKey,
	permission v1beta1.BucketPermission,
) (string, error) {
	lookUp := garage.BucketByAlias
	if permission.BucketID != "" {
		lookUp = garage.BucketByID
	}
	idOrAlias := cmp.Or(permission.BucketID, permission.GlobalAlias)
	bucket, err := lookUp(ctx, idOrAlias)
	if admin.HasCode(err, admin.NoSuchBucket) {
		return "", status.Pending(reasons.BucketNotFound,
			"Garage has no bucket %s. Create it, or correct spec.bucketPermissions.", idOrAlias)
	}
	if err != nil {
		return "", err
	}

	if err := snapshot.Authorize(snapshot.ToBucketID(clusterReference(k), bucket.ID)); err != nil {
		return bucket.ID, err
	}
	if owner := snapshot.BucketOwner(clusterOf(k), bucket.ID); owner != nil {
		return bucket.ID, snapshot.AuthorizeOwnership(owner)
	}
	return bucket.ID, nil
}

// requestsFromBuckets returns a request for every entry of keyPermissions that names the key. If such an
// entry is not authorized, the bucket's controller reports it.
func requestsFromBuckets(snapshot grant.Snapshot, k *v1beta1.GarageKey) []request {
	var requests []request
	for i := range snapshot.Buckets {
		b := &snapshot.Buckets[i]
		if b.Spec.ClusterRef.From(b.Namespace) != clusterOf(k) {
			continue
		}
		for _, permission := range b.Spec.KeyPermissions {
			toKey := grant.FromBucket(b, v1beta1.KindKey, permission.KeyRef)
			if toKey.To != client.ObjectKeyFromObject(k) {
				continue
			}

			bucketUsable := b.Status.BucketID != "" && b.Spec.Problem == "" && snapshot.AllowsOwnership(b)
			access := v1beta1.Access{Via: grant.ViaBucket(b), BucketID: b.Status.BucketID, Permissions: permission.Permissions}
			requests = append(requests, request{
				Access:     access,
				authorized: bucketUsable && snapshot.Allows(toKey),
			})
		}
	}
	return requests
}
