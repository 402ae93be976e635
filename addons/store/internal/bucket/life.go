package bucket

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/reach"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// find returns the object's bucket, which it attaches or makes the first time. One that has gone is
// never made again, since that would hide the loss.
func (r reconciler) find(ctx context.Context, garage reach.Garage, b *v1beta1.GarageBucket) (bucket admin.Bucket, err error) {
	id := cmp.Or(b.Status.BucketID, b.Spec.BucketID)
	if id == "" {
		bucket, err = r.create(ctx, garage, b)
	} else if bucket, err = garage.Bucket(ctx, id); admin.Is(err, admin.NoSuchBucket) {
		err = settle.Refuse("BucketNotFound", "Garage has no bucket %s. For a new one, delete this object and apply it without bucketId.", id)
	}
	if err != nil || b.Status.BucketID != "" {
		return bucket, err
	}
	return bucket, r.claim(ctx, b, bucket.ID)
}

// create takes a bucket that has the alias for its own only if status says that it was about to make it.
func (r reconciler) create(ctx context.Context, garage reach.Garage, b *v1beta1.GarageBucket) (admin.Bucket, error) {
	alias := cmp.Or(b.Spec.GlobalAlias, b.Name)
	if b.Status.Creating != "" {
		if bucket, err := garage.BucketNamed(ctx, b.Status.Creating); !admin.Is(err, admin.NoSuchBucket) {
			b.Status.GlobalAlias = b.Status.Creating
			return bucket, err
		}
	}
	if bucket, err := garage.BucketNamed(ctx, alias); err == nil {
		return bucket, settle.Refuse("AliasTaken", "Garage already has a bucket named %s. Choose another globalAlias, or attach it with bucketId: %s.", alias, bucket.ID)
	} else if !admin.Is(err, admin.NoSuchBucket) {
		return bucket, err
	}
	if b.Status.Creating != alias {
		b.Status.Creating = alias
		if err := r.Status().Update(ctx, b); err != nil {
			return admin.Bucket{}, err
		}
	}
	bucket, err := garage.CreateBucket(ctx, alias)
	if admin.Is(err, admin.BucketAlreadyExists) { // somebody was quicker
		b.Status.Creating = ""
	}
	return bucket, err
}

// claim records the bucket as the object's, if it is no other's and may be had.
func (r reconciler) claim(ctx context.Context, b *v1beta1.GarageBucket, id string) error {
	r.claiming.Lock()
	defer r.claiming.Unlock()
	world, err := r.grants.Read(ctx)
	if err != nil {
		return err
	}
	toCluster := grant.FromBucket(b, v1beta1.KindCluster, b.Spec.ClusterRef)
	if other := world.Manager(toCluster.To, id); other != nil {
		b.Status.Creating, b.Status.GlobalAlias = "", ""
		return settle.Refuse("BucketTaken", "The bucket belongs to the GarageBucket %s.", client.ObjectKeyFromObject(other))
	}
	if b.Spec.BucketID != "" {
		if err := world.Check(world.ByID(toCluster, id)); err != nil {
			return err
		}
	}
	b.Status.BucketID, b.Status.Creating, b.Status.Attached = id, "", b.Spec.BucketID != ""
	return r.Status().Update(ctx, b)
}

// release leaves the bucket in Garage where there is no cluster to ask, or no grant to ask it with.
func (r reconciler) release(ctx context.Context, b *v1beta1.GarageBucket) error {
	world, err := r.grants.Read(ctx)
	toCluster := grant.FromBucket(b, v1beta1.KindCluster, b.Spec.ClusterRef)
	if err != nil || b.Spec.DeletionPolicy == v1beta1.DeletionRetain || b.Status.BucketID+b.Status.Creating == "" || world.Stands(b) != nil {
		return err
	}
	garage, err := reach.Open(ctx, r.Writer, toCluster.To)
	if reach.Gone(err) {
		return nil
	} else if unreadable := settle.Readable(b); unreadable != nil { // it may be a misspelt Retain
		return unreadable
	} else if err != nil {
		return err
	}
	var bucket admin.Bucket
	if b.Status.BucketID != "" {
		bucket, err = garage.Bucket(ctx, b.Status.BucketID)
	} else if bucket, err = garage.BucketNamed(ctx, b.Status.Creating); err == nil && world.Manager(toCluster.To, bucket.ID) != nil {
		return nil
	}
	if err == nil && bucket.UnfinishedMultipartUploads <= 0 { // Garage would not refuse for those alone
		if err = garage.DeleteBucket(ctx, bucket.ID); err == nil {
			return nil
		}
	}
	if admin.Is(err, admin.NoSuchBucket) {
		return nil
	} else if err != nil && !admin.Is(err, admin.BucketNotEmpty) {
		return err
	}
	message := fmt.Sprintf("The bucket holds %d objects and %d unfinished multipart uploads. Remove them with an S3 client, or set deletionPolicy: Retain.",
		bucket.Objects, bucket.UnfinishedMultipartUploads)
	settle.Set(b, v1beta1.ConditionDeletionBlocked, metav1.ConditionTrue, admin.BucketNotEmpty, message)
	return &settle.Finding{Phase: meta.PhaseDeleting, Reason: admin.BucketNotEmpty, Message: message}
}
