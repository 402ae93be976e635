// Package bucket reconciles GarageBuckets. It only reports on their keyPermissions, which package key applies.
package bucket

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// minSizeQuota catches a size with a missing or mistyped unit.
const minSizeQuota = 1024

type reconciler struct {
	owned.Writer
	grants grant.Reader
	// ownership is locked from the check that a bucket has no owner until the new owner's status is written.
	ownership *sync.Mutex
}

// Setup registers the GarageBucket controller.
func Setup(a *app.App, kube owned.Writer, grants grant.Reader, intervals controller.Intervals) error {
	r := reconciler{Writer: kube, grants: grants, ownership: &sync.Mutex{}}
	buckets := &v1beta1.GarageBucketList{}

	b := controller.New[*v1beta1.GarageBucket](a, "buckets", 4, buckets)
	grant.Watch(grants, b, lifecycle.EnqueueMatching(kube, buckets, mayNeedGrant))
	return b.Complete(controller.Reconciler[*v1beta1.GarageBucket]{
		Client:    kube,
		Intervals: intervals,
		Sync:      r.sync,
		Finalize:  r.finalize,
	})
}

func mayNeedGrant(b *v1beta1.GarageBucket, _ client.Object) bool {
	return b.ClusterKey().Namespace != b.Namespace || len(b.Spec.KeyPermissions) > 0
}

func (r reconciler) sync(ctx context.Context, b *v1beta1.GarageBucket) error {
	snapshot, err := r.grants.Snapshot(ctx)
	if err != nil {
		return err
	}
	if err := validate(b); err != nil {
		return err
	}
	if err := snapshot.AuthorizeOwnership(b); err != nil {
		return err
	}

	garage, err := connection.Open(ctx, r.Writer, b.ClusterKey())
	if err != nil {
		return err
	}
	bucket, err := r.ensureBucket(ctx, garage, b)
	if err != nil {
		return err
	}
	b.Status.Size = humanize.IBytes(uint64(max(bucket.Bytes, 0)))
	b.Status.ObjectCount = bucket.Objects

	// One rejected setting does not keep the others from being applied.
	return cmp.Or(
		syncAlias(ctx, garage, b, bucket),
		syncQuotas(ctx, garage, b, bucket),
		r.syncWebsite(ctx, garage, b, bucket),
		r.syncLifecycle(ctx, garage, b),
		checkKeyPermissions(snapshot, b),
	)
}

func validate(b *v1beta1.GarageBucket) error {
	quotas := b.Spec.Quotas
	if quotas != nil && quotas.MaxSize != nil && quotas.MaxSize.CmpInt64(minSizeQuota) < 0 {
		return status.InvalidSpec("spec.quotas.maxSize is %s. Use at least 1Ki, for example 500Mi.", quotas.MaxSize)
	}

	wanted, current := b.Spec.BucketID, b.Status.BucketID
	if wanted != "" && current != "" && wanted != current {
		return status.InvalidSpec(
			"spec.bucketId is %s, but this object manages the bucket %s. Create another GarageBucket.", wanted, current)
	}
	return validateLifecycle(b.Spec.Lifecycle)
}

// checkKeyPermissions returns an error for the first entry of keyPermissions that is not in effect.
func checkKeyPermissions(snapshot grant.Snapshot, b *v1beta1.GarageBucket) error {
	for _, permission := range b.Spec.KeyPermissions {
		toKey := grant.FromBucket(b, v1beta1.KindKey, permission.KeyRef)
		if err := snapshot.Authorize(toKey); err != nil {
			return err
		}

		key := snapshot.Key(toKey.To)
		access := v1beta1.Access{Via: grant.ViaBucket(b), BucketID: b.Status.BucketID, Permissions: permission.Permissions}
		switch {
		case key == nil:
			return status.Pending(reasons.KeyNotFound,
				"There is no GarageKey %s. Create it, or correct spec.keyPermissions.", toKey.To)
		case key.ClusterKey() != b.ClusterKey():
			return status.InvalidSpec(
				"The GarageKey %s is in another GarageCluster. Correct spec.keyPermissions.", toKey.To)
		case !slices.Contains(key.Status.Access, access):
			return status.Pending(reasons.KeyNotReady,
				"The GarageKey %s has not been given its permissions yet. See its status for the cause.", toKey.To)
		}
	}
	return nil
}
