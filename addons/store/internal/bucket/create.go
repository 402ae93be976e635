package bucket

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// ensureBucket returns the object's bucket. On the first reconcile it creates or attaches the bucket.
// It never recreates a bucket that has disappeared, because that would hide the loss of data.
func (r reconciler) ensureBucket(
	ctx context.Context,
	garage connection.Garage,
	b *v1beta1.GarageBucket,
) (admin.Bucket, error) {
	if b.Status.BucketID != "" {
		return getBucket(ctx, garage, b.Status.BucketID)
	}

	var bucket admin.Bucket
	var err error
	if b.Spec.BucketID != "" {
		bucket, err = getBucket(ctx, garage, b.Spec.BucketID)
	} else {
		bucket, err = r.createBucket(ctx, garage, b)
	}
	if err != nil {
		return admin.Bucket{}, err
	}
	return bucket, r.takeOwnership(ctx, b, bucket.ID)
}

func getBucket(ctx context.Context, garage connection.Garage, id string) (admin.Bucket, error) {
	bucket, err := garage.BucketByID(ctx, id)
	if admin.HasCode(err, admin.NoSuchBucket) {
		return admin.Bucket{}, status.Failed(reasons.BucketNotFound,
			"Garage has no bucket %s. To get a new bucket, delete this object and apply it without bucketId.", id)
	}
	return bucket, err
}

// createBucket records the alias in status.creating before it creates the bucket. It adopts an existing
// bucket only under that recorded alias, which is how it recovers from a crash between the two steps.
func (r reconciler) createBucket(
	ctx context.Context,
	garage connection.Garage,
	b *v1beta1.GarageBucket,
) (admin.Bucket, error) {
	if b.Status.Creating != "" {
		bucket, err := garage.BucketByAlias(ctx, b.Status.Creating)
		if !admin.HasCode(err, admin.NoSuchBucket) {
			b.Status.GlobalAlias = b.Status.Creating
			return bucket, err
		}
	}

	alias := cmp.Or(b.Spec.GlobalAlias, b.Name)
	if err := checkAliasFree(ctx, garage, alias); err != nil {
		return admin.Bucket{}, err
	}
	if b.Status.Creating != alias {
		b.Status.Creating = alias
		if err := r.Status().Update(ctx, b); err != nil {
			return admin.Bucket{}, err
		}
	}

	bucket, err := garage.CreateBucket(ctx, alias)
	if admin.HasCode(err, admin.BucketAlreadyExists) {
		// Someone else took the alias since the check. The next reconcile must not adopt their bucket.
		b.Status.Creating = ""
	}
	return bucket, err
}

func checkAliasFree(ctx context.Context, garage connection.Garage, alias string) error {
	existing, err := garage.BucketByAlias(ctx, alias)
	if admin.HasCode(err, admin.NoSuchBucket) {
		return nil
	}
	if err != nil {
		return err
	}
	return status.Failed(reasons.AliasTaken,
		"Garage already has a bucket named %s. Choose another globalAlias, or attach it with bucketId: %s.",
		alias, existing.ID)
}

// takeOwnership writes the bucket's ID to the object's status. It fails if another GarageBucket manages
// the bucket, or if attaching the bucket needs a grant that is missing.
func (r reconciler) takeOwnership(ctx context.Context, b *v1beta1.GarageBucket, id string) error {
	r.ownership.Lock()
	defer r.ownership.Unlock()

	snapshot, err := r.grants.Snapshot(ctx)
	if err != nil {
		return err
	}
	if owner := snapshot.BucketOwner(b.ClusterKey(), id); owner != nil {
		b.Status.Creating = ""
		b.Status.GlobalAlias = ""
		return status.Failed(reasons.BucketTaken,
			"The bucket belongs to the GarageBucket %s.", client.ObjectKeyFromObject(owner))
	}

	attached := b.Spec.BucketID != ""
	if attached {
		toCluster := grant.FromBucket(b, v1beta1.KindCluster, b.Spec.ClusterRef)
		if err := snapshot.Authorize(snapshot.ToBucketID(toCluster, id)); err != nil {
			return err
		}
	}

	b.Status.BucketID = id
	b.Status.Creating = ""
	b.Status.Attached = attached
	return r.Status().Update(ctx, b)
}
