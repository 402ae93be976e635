package bucket

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// finalize deletes the object's bucket once it is empty. It leaves the bucket in Garage if the policy is
// Retain, or if the cluster or a required grant no longer exists.
func (r reconciler) finalize(ctx context.Context, b *v1beta1.GarageBucket) error {
	r.dropLifecycleKey(ctx, b)
	snapshot, err := r.grants.Snapshot(ctx)
	if err != nil {
		return err
	}
	neverCreated := b.Status.BucketID == "" && b.Status.Creating == ""
	if b.Spec.DeletionPolicy == v1beta1.DeletionRetain || neverCreated || !snapshot.AllowsOwnership(b) {
		return nil
	}

	garage, err := connection.Open(ctx, r.Writer, b.ClusterKey())
	if connection.IsClusterNotFound(err) {
		return nil
	}
	// An unknown field may be a misspelled "deletionPolicy: Retain".
	if invalid := status.DecodeError(b); invalid != nil {
		return invalid
	}
	if err != nil {
		return err
	}

	err = deleteOwnBucket(ctx, garage, snapshot, b)
	if admin.HasCode(err, admin.NoSuchBucket) {
		return nil
	}
	return err
}

func deleteOwnBucket(
	ctx context.Context,
	garage connection.Garage,
	snapshot grant.Snapshot,
	b *v1beta1.GarageBucket,
) error {
	if b.Status.BucketID != "" {
		bucket, err := garage.BucketByID(ctx, b.Status.BucketID)
		if err != nil {
			return err
		}
		return deleteIfEmpty(ctx, garage, b, bucket)
	}

	// Creation was interrupted, so only the alias is known. Another GarageBucket may own that bucket by now.
	bucket, err := garage.BucketByAlias(ctx, b.Status.Creating)
	if err != nil {
		return err
	}
	if snapshot.BucketOwner(b.ClusterKey(), bucket.ID) != nil {
		return nil
	}
	return deleteIfEmpty(ctx, garage, b, bucket)
}

// deleteIfEmpty deletes the bucket, or sets the DeletionBlocked condition and returns an error.
func deleteIfEmpty(ctx context.Context, garage connection.Garage, b *v1beta1.GarageBucket, bucket admin.Bucket) error {
	// Garage refuses to delete a bucket that has objects, but not one that has only unfinished uploads.
	if bucket.UnfinishedMultipartUploads <= 0 {
		err := garage.DeleteBucket(ctx, bucket.ID)
		if !admin.HasCode(err, admin.BucketNotEmpty) {
			return err
		}
	}

	blocked := status.Errorf(meta.PhaseDeleting, reasons.BucketNotEmpty,
		"The bucket holds %d objects and %d unfinished multipart uploads. "+
			"Remove them with an S3 client, or set deletionPolicy: Retain.",
		bucket.Objects, bucket.UnfinishedMultipartUploads)
	status.SetCondition(b, v1beta1.ConditionDeletionBlocked, metav1.ConditionTrue, blocked.Reason, blocked.Message)
	return blocked
}
