// Package bucket reconciles GarageBuckets. Their keyPermissions are carried out by package key.
package bucket

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/reach"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

type reconciler struct {
	owned.Writer
	grants grant.Reader
	// claiming is held from seeing that nobody has a bucket until status says who does.
	claiming *sync.Mutex
}

// Setup adds the controller.
func Setup(a *app.App, keeper owned.Writer, grants grant.Reader, pace settle.Pace) error {
	r := reconciler{Writer: keeper, grants: grants, claiming: &sync.Mutex{}}
	each := func(concerns func(*v1beta1.GarageBucket, client.Object) bool) handler.EventHandler {
		return lifecycle.EnqueueMatching(keeper, &v1beta1.GarageBucketList{}, concerns)
	}
	controller := app.Controller[reconcile.Request](a, "buckets", 4).For(&v1beta1.GarageBucket{}, lifecycle.SpecChanged).
		Watches(&v1beta2.GarageCluster{}, each(func(b *v1beta1.GarageBucket, cluster client.Object) bool {
			return b.Spec.ClusterRef.From(b.Namespace) == client.ObjectKeyFromObject(cluster)
		}))
	return grant.Watch(grants, controller, each(func(b *v1beta1.GarageBucket, _ client.Object) bool {
		return b.Spec.ClusterRef.From(b.Namespace).Namespace != b.Namespace || len(b.Spec.KeyPermissions) > 0
	})).Complete(settle.Loop[*v1beta1.GarageBucket]{Client: keeper, Pace: pace, Sync: r.sync, Release: r.release})
}

func (r reconciler) sync(ctx context.Context, b *v1beta1.GarageBucket) error {
	world, err := r.grants.Read(ctx)
	toCluster := grant.FromBucket(b, v1beta1.KindCluster, b.Spec.ClusterRef)
	if err := cmp.Or(err, validate(b), world.Stands(b)); err != nil {
		return err
	}
	garage, err := reach.Open(ctx, r.Writer, toCluster.To)
	if err != nil {
		return err
	}
	bucket, err := r.find(ctx, garage, b)
	if err != nil {
		return err
	}
	b.Status.Size, b.Status.ObjectCount = humanize.IBytes(uint64(max(bucket.Bytes, 0))), bucket.Objects
	return cmp.Or(name(ctx, garage, b, bucket), limit(ctx, garage, b, bucket), checkKeys(world, b))
}

func validate(b *v1beta1.GarageBucket) error {
	if quotas := b.Spec.Quotas; quotas != nil && quotas.MaxSize != nil && quotas.MaxSize.CmpInt64(1024) < 0 {
		return settle.Refuse(settle.ReasonInvalidSpec, "spec.quotas.maxSize is %s. Use at least 1Ki, as in 500Mi.", quotas.MaxSize)
	}
	if id := b.Spec.BucketID; id != "" && id != cmp.Or(b.Status.BucketID, id) {
		return settle.Refuse(settle.ReasonInvalidSpec, "spec.bucketId is %s, but this is the bucket %s. Make another GarageBucket.", id, b.Status.BucketID)
	}
	return nil
}

// name adds the alias before it removes the last one, so that the bucket always has a name.
func name(ctx context.Context, garage reach.Garage, b *v1beta1.GarageBucket, bucket admin.Bucket) error {
	old, alias := b.Status.GlobalAlias, cmp.Or(b.Spec.GlobalAlias, b.Name)
	if b.Spec.BucketID != "" && b.Spec.GlobalAlias == "" && len(bucket.GlobalAliases) > 0 {
		if alias = old; !slices.Contains(bucket.GlobalAliases, old) {
			alias = slices.Min(bucket.GlobalAliases)
		}
	}
	if !slices.Contains(bucket.GlobalAliases, alias) {
		if err := garage.AddAlias(ctx, bucket.ID, alias); err != nil {
			return err
		}
	}
	if old != alias && slices.Contains(bucket.GlobalAliases, old) {
		if err := garage.RemoveAlias(ctx, bucket.ID, old); err != nil {
			return err
		}
	}
	b.Status.GlobalAlias = alias
	return nil
}

func limit(ctx context.Context, garage reach.Garage, b *v1beta1.GarageBucket, bucket admin.Bucket) error {
	var want admin.Quotas
	if quotas := b.Spec.Quotas; quotas != nil {
		if want.MaxObjects = quotas.MaxObjects; quotas.MaxSize != nil {
			want.MaxSize = new(quotas.MaxSize.Value())
		}
	} else if !b.Status.QuotasApplied {
		return nil
	}
	if !reflect.DeepEqual(want, bucket.Quotas) {
		if err := garage.SetQuotas(ctx, bucket.ID, want); err != nil {
			return err
		}
	}
	b.Status.QuotasApplied = b.Spec.Quotas != nil
	return nil
}

// checkKeys reports the first of the keyPermissions that has not been carried out.
func checkKeys(world grant.World, b *v1beta1.GarageBucket) error {
	for _, permission := range b.Spec.KeyPermissions {
		reference := grant.FromBucket(b, v1beta1.KindKey, permission.KeyRef)
		if err := world.Check(reference); err != nil {
			return err
		}
		i := slices.IndexFunc(world.Keys, func(key v1beta1.GarageKey) bool { return client.ObjectKeyFromObject(&key) == reference.To })
		if i < 0 {
			return settle.Wait("KeyNotFound", "There is no GarageKey %s. Create it, or correct spec.keyPermissions.", reference.To)
		}
		key, want := &world.Keys[i], v1beta1.Access{Via: grant.ViaBucket(b), BucketID: b.Status.BucketID, Rights: permission.Rights}
		if key.Spec.ClusterRef.From(key.Namespace) != b.Spec.ClusterRef.From(b.Namespace) {
			return settle.Refuse(settle.ReasonInvalidSpec, "The GarageKey %s is in another GarageCluster. Correct spec.keyPermissions.", reference.To)
		} else if !slices.Contains(key.Status.Access, want) {
			return settle.Wait("KeyNotReady", "The GarageKey %s has not been given its rights yet. Its status says why.", reference.To)
		}
	}
	return nil
}
