package key

import (
	"cmp"
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// requestsFromAllBuckets returns a request for every bucket that the key's allBuckets covers. A bucket that it
// no longer covers gets no request, so the key loses those permissions.
func (s scope) requestsFromAllBuckets(ctx context.Context) ([]request, error) {
	if s.object.Spec.AllBuckets == nil {
		return nil, nil
	}
	buckets, err := s.garage.Buckets(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(buckets, func(a, b admin.Bucket) int { return cmp.Compare(a.ID, b.ID) })

	var requests []request
	for _, bucket := range buckets {
		if s.snapshot.AllBucketsCovers(s.object, bucket.ID) {
			access := v1beta1.Access{Via: grant.ViaAllBuckets, BucketID: bucket.ID, Permissions: *s.object.Spec.AllBuckets}
			requests = append(requests, request{Access: access, authorized: true})
		}
	}
	return requests, nil
}

// requestsFromKey returns a request for every entry of the key's bucketPermissions, along with the error
// of the first entry that is not authorized.
func (s scope) requestsFromKey(ctx context.Context) ([]request, error) {
	var requests []request
	var firstErr error
	for _, permission := range s.object.Spec.BucketPermissions {
		bucketID, err := s.resolveBucket(ctx, permission)
		via := grant.ViaKey(s.object, permission)
		access := v1beta1.Access{Via: via, BucketID: bucketID, Permissions: permission.Permissions}
		requests = append(requests, request{Access: access, authorized: err == nil})
		firstErr = cmp.Or(firstErr, err)
	}
	return requests, firstErr
}

// resolveBucket returns the ID of the bucket in an entry of bucketPermissions. It fails if the key may not use it.
func (s scope) resolveBucket(ctx context.Context, permission v1beta1.BucketPermission) (string, error) {
	if permission.BucketRef != nil {
		return resolveBucketRef(s.snapshot, s.object, *permission.BucketRef)
	}
	return s.resolveIDOrAlias(ctx, permission)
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
	case b.ClusterKey() != k.ClusterKey():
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
func (s scope) resolveIDOrAlias(ctx context.Context, permission v1beta1.BucketPermission) (string, error) {
	lookUp := s.garage.BucketByAlias
	if permission.BucketID != "" {
		lookUp = s.garage.BucketByID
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
	return bucket.ID, s.snapshot.AuthorizeBucketID(s.object, bucket.ID)
}

// requestsFromBuckets returns a request for every entry of keyPermissions that names the key. If such an
// entry is not authorized, the bucket's controller reports it.
func requestsFromBuckets(snapshot grant.Snapshot, k *v1beta1.GarageKey) []request {
	var requests []request
	for i := range snapshot.Buckets {
		b := &snapshot.Buckets[i]
		if b.ClusterKey() != k.ClusterKey() {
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
