package cosi

import (
	"context"

	cosiapi "github.com/stocktake-k8s/stocktake/addons/store/api/cosi"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
)

// syncBucket publishes the bucket's ID and readiness together, and a later error leaves the Bucket ready. COSI's
// controller copies readyToUse to the claim when it first sees the ID, and does not look again.
func (d driver) syncBucket(ctx context.Context, b *cosiapi.Bucket) error {
	b.Status.ReadyToUse = new(b.Status.BucketID != "")

	child, err := d.ensureGarageBucket(ctx, b)
	if err != nil {
		return err
	}
	if err := childError(child); err != nil {
		return err
	}
	info, err := d.bucketInfo(ctx, child)
	if err != nil {
		return err
	}

	b.Status.ReadyToUse = new(true)
	b.Status.BucketID = child.Status.BucketID
	b.Status.Protocols = []string{cosiapi.ProtocolS3}
	b.Status.BucketInfo = info
	return nil
}

func (d driver) ensureGarageBucket(ctx context.Context, b *cosiapi.Bucket) (*v1beta1.GarageBucket, error) {
	spec, err := garageBucketSpec(b, d.namespace)
	if err != nil {
		return nil, err
	}

	child := &v1beta1.GarageBucket{}
	found, err := d.getChild(ctx, b, child)
	if err != nil {
		return nil, err
	}
	if !found {
		child = &v1beta1.GarageBucket{ObjectMeta: d.childMeta(b), Spec: spec}
		return child, d.Create(ctx, child)
	}
	return child, d.patch(ctx, child, func() {
		child.Spec.Quotas = spec.Quotas
		child.Spec.DeletionPolicy = spec.DeletionPolicy
	})
}

func (d driver) bucketInfo(ctx context.Context, child *v1beta1.GarageBucket) (map[string]string, error) {
	cluster, err := connection.GetCluster(ctx, d, child.Spec.ClusterRef.From(child.Namespace))
	if err != nil {
		return nil, err
	}
	endpoints, err := connection.Endpoints(cluster)
	return map[string]string{
		// COSI means the name that S3 clients use, which is not Garage's ID.
		"COSI_S3_BUCKET_ID":        child.Status.GlobalAlias,
		"COSI_S3_ENDPOINT":         endpoints.S3,
		"COSI_S3_REGION":           cluster.Spec.S3API.Region,
		"COSI_S3_ADDRESSING_STYLE": "path",
	}, err
}

// finalizeBucket passes on the deletion policy at every attempt, so that a change to Retain ends a blocked deletion.
func (d driver) finalizeBucket(ctx context.Context, b *cosiapi.Bucket) error {
	child := &v1beta1.GarageBucket{}
	found, err := d.getChild(ctx, b, child)
	if !found {
		return err
	}

	policy := v1beta1.DeletionRetain
	if b.Spec.DeletionPolicy == cosiapi.DeletionDelete {
		policy = v1beta1.DeletionDelete
	}
	if err := d.patch(ctx, child, func() { child.Spec.DeletionPolicy = policy }); err != nil {
		return err
	}
	return d.deleteChild(ctx, child)
}
