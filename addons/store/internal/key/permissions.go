package key

import (
	"context"
	"errors"
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
)

// viaPending marks an entry of status.access for a bucket whose permissions are about to change.
const viaPending = "pending"

// syncPermissions makes the key's permissions in Garage match the specs of the key and of the buckets.
// If nothing else fails, it returns the error of the first entry of bucketPermissions that cannot be applied.
func (s scope) syncPermissions(ctx context.Context, key admin.Key) error {
	allBuckets, err := s.requestsFromAllBuckets(ctx)
	if err != nil {
		return err
	}
	keyRequests, requestErr := s.requestsFromKey(ctx)
	state := accessState{
		requests: slices.Concat(allBuckets, keyRequests, requestsFromBuckets(s.snapshot, s.object)),
		recorded: s.object.Status.Access,
		actual:   map[string]permissions{},
		isManaged: func(bucketID string) bool {
			return s.snapshot.BucketOwner(s.object.ClusterKey(), bucketID) != nil
		},
	}
	for _, bucket := range key.Buckets {
		state.actual[bucket.ID] = permissions(bucket.Permissions)
	}
	access, changes := state.plan()

	if err := s.recordPendingBuckets(ctx, s.object, changes); err != nil {
		return err
	}
	if err := applyChanges(ctx, s.garage, key.AccessKeyID, changes); err != nil {
		return err
	}
	s.object.Status.Access = access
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
