package key

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/reach"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// permit makes the key's rights those that are asked for. It returns the first of the key's own entries that is not met.
func (r reconciler) permit(ctx context.Context, garage reach.Garage, world grant.World, k *v1beta1.GarageKey, key admin.Key) error {
	var (
		wishes []wish
		unmet  error
	)
	for _, permission := range k.Spec.BucketPermissions {
		id, err := resolve(ctx, garage, world, k, permission)
		wishes, unmet = append(wishes, wish{Access: v1beta1.Access{Via: grant.Via(k, permission), BucketID: id, Rights: permission.Rights}, met: err == nil}), cmp.Or(unmet, err)
	}
	held := map[string]v1beta1.Rights{}
	for _, bucket := range key.Buckets {
		held[bucket.ID] = v1beta1.Rights(bucket.Permissions)
	}
	cluster := k.Spec.ClusterRef.From(k.Namespace)
	access, changes := decide(append(wishes, offers(world, k)...), k.Status.Access, held, func(id string) bool { return world.Manager(cluster, id) != nil })

	// A bucket is recorded before it is opened, so that no crash leaves a right that nothing will take back.
	recorded := len(k.Status.Access)
	for _, change := range changes {
		if !slices.ContainsFunc(k.Status.Access, func(a v1beta1.Access) bool { return a.BucketID == change.bucket }) {
			k.Status.Access = append(k.Status.Access, v1beta1.Access{Via: "pending", BucketID: change.bucket})
		}
	}
	if len(k.Status.Access) > recorded {
		if err := r.Status().Update(ctx, k); err != nil {
			return err
		}
	}
	var failed error
	for _, change := range changes {
		if change.deny != (v1beta1.Rights{}) {
			failed = errors.Join(failed, garage.Deny(ctx, key.AccessKeyID, change.bucket, admin.Rights(change.deny)))
		}
		if change.allow != (v1beta1.Rights{}) {
			failed = errors.Join(failed, garage.Allow(ctx, key.AccessKeyID, change.bucket, admin.Rights(change.allow)))
		}
	}
	if failed == nil {
		k.Status.Access = access
	}
	return cmp.Or(failed, unmet)
}

// resolve returns the ID of the bucket that an entry names, if the key may have it.
func resolve(ctx context.Context, garage reach.Garage, world grant.World, k *v1beta1.GarageKey, permission v1beta1.BucketPermission) (string, error) {
	toCluster := grant.FromKey(k, v1beta1.KindCluster, k.Spec.ClusterRef)
	if permission.BucketRef == nil {
		lookUp, name := garage.Bucket, permission.BucketID
		if name == "" {
			lookUp, name = garage.BucketNamed, permission.GlobalAlias
		}
		bucket, err := lookUp(ctx, name)
		if admin.Is(err, admin.NoSuchBucket) {
			return "", settle.Wait("BucketNotFound", "Garage has no bucket %s. Create it, or correct spec.bucketPermissions.", name)
		} else if err != nil {
			return "", err
		}
		if err = world.Check(world.ByID(toCluster, bucket.ID)); err == nil && world.Manager(toCluster.To, bucket.ID) != nil {
			err = world.Stands(world.Manager(toCluster.To, bucket.ID))
		}
		return bucket.ID, err
	}
	reference := grant.FromKey(k, v1beta1.KindBucket, *permission.BucketRef)
	if err := world.Check(reference); err != nil {
		return "", err
	}
	i := slices.IndexFunc(world.Buckets, func(b v1beta1.GarageBucket) bool { return client.ObjectKeyFromObject(&b) == reference.To })
	if i < 0 {
		return "", settle.Wait("BucketNotFound", "There is no GarageBucket %s. Create it, or correct spec.bucketPermissions.", reference.To)
	}
	switch b := &world.Buckets[i]; {
	case b.Spec.ClusterRef.From(b.Namespace) != toCluster.To:
		return "", settle.Refuse(settle.ReasonInvalidSpec, "The GarageBucket %s is in another GarageCluster. Correct spec.bucketPermissions.", reference.To)
	case b.Status.BucketID == "":
		return "", settle.Wait("BucketNotReady", "The GarageBucket %s has no bucket yet. Its status says why.", reference.To)
	default:
		return b.Status.BucketID, world.Stands(b)
	}
}

// offers returns the keyPermissions that name the key. One that is not met is the bucket's to report.
func offers(world grant.World, k *v1beta1.GarageKey) (wishes []wish) {
	for i := range world.Buckets {
		b := &world.Buckets[i]
		toCluster := grant.FromBucket(b, v1beta1.KindCluster, b.Spec.ClusterRef)
		for _, permission := range b.Spec.KeyPermissions {
			reference := grant.FromBucket(b, v1beta1.KindKey, permission.KeyRef)
			if reference.To == client.ObjectKeyFromObject(k) && toCluster.To == k.Spec.ClusterRef.From(k.Namespace) {
				wishes = append(wishes, wish{
					Access: v1beta1.Access{Via: grant.ViaBucket(b), BucketID: b.Status.BucketID, Rights: permission.Rights},
					met:    b.Status.BucketID != "" && b.Spec.Problem == "" && world.Stands(b) == nil && world.Check(reference) == nil,
				})
			}
		}
	}
	return wishes
}
