// Package bucket reconciles GarageBuckets. It only reports on their keyPermissions, which package key applies.
package bucket

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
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

	b := app.Controller[reconcile.Request](a, "buckets", 4).
		For(&v1beta1.GarageBucket{}, lifecycle.SpecChanged).
		Watches(&v1beta2.GarageCluster{}, lifecycle.EnqueueMatching(kube, buckets, usesCluster))
	grant.Watch(grants, b, lifecycle.EnqueueMatching(kube, buckets, mayNeedGrant))
	return b.Complete(controller.Reconciler[*v1beta1.GarageBucket]{
		Client:    kube,
		Intervals: intervals,
		Sync:      r.sync,
		Finalize:  r.finalize,
	})
}

func clusterOf(b *v1beta1.GarageBucket) client.ObjectKey { return b.Spec.ClusterRef.From(b.Namespace) }

func usesCluster(b *v1beta1.GarageBucket, cluster client.Object) bool {
	return clusterOf(b) == client.ObjectKeyFromObject(cluster)
}

func mayNeedGrant(b *v1beta1.GarageBucket, _ client.Object) bool {
	return clusterOf(b).Namespace != b.Namespace || len(b.Spec.KeyPermissions) > 0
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

	garage, err := connection.Open(ctx, r.Writer, clusterOf(b))
	if err != nil {
		return err
	}
	bucket, err := r.ensureBucket(ctx, garage, b)
	if err != nil {
		return err
	}
	b.Status.Size = humanize.IBytes(uint64(max(bucket.Bytes, 0)))
	b.Status.ObjectCount = bucket.Objects

	// A rejected alias does not keep the quotas from being applied.
	aliasErr := syncAlias(ctx, garage, b, bucket)
	quotasErr := syncQuotas(ctx, garage, b, bucket)
	return cmp.Or(aliasErr, quotasErr, checkKeyPermissions(snapshot, b))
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
	return nil
}

// desiredAlias returns the alias that the bucket should have. An attached bucket keeps an alias that it
// already has, unless the spec sets one.
func desiredAlias(b *v1beta1.GarageBucket, bucket admin.Bucket) string {
	keepsAlias := b.Spec.BucketID != "" && b.Spec.GlobalAlias == "" && len(bucket.GlobalAliases) > 0
	switch {
	case !keepsAlias:
		return cmp.Or(b.Spec.GlobalAlias, b.Name)
	case slices.Contains(bucket.GlobalAliases, b.Status.GlobalAlias):
		return b.Status.GlobalAlias
	default:
		return slices.Min(bucket.GlobalAliases)
	}
}

// syncAlias adds the new alias before it removes the previous one, so that the bucket always has a name.
func syncAlias(ctx context.Context, garage connection.Garage, b *v1beta1.GarageBucket, bucket admin.Bucket) error {
	alias := desiredAlias(b, bucket)
	if !slices.Contains(bucket.GlobalAliases, alias) {
		if err := garage.AddAlias(ctx, bucket.ID, alias); err != nil {
			return err
		}
	}

	previous := b.Status.GlobalAlias
	if previous != alias && slices.Contains(bucket.GlobalAliases, previous) {
		if err := garage.RemoveAlias(ctx, bucket.ID, previous); err != nil {
			return err
		}
	}
	b.Status.GlobalAlias = alias
	return nil
}

// syncQuotas applies spec.quotas. Without that field, it clears only quotas that the operator set earlier.
func syncQuotas(ctx context.Context, garage connection.Garage, b *v1beta1.GarageBucket, bucket admin.Bucket) error {
	quotas := b.Spec.Quotas
	if quotas == nil && !b.Status.QuotasApplied {
		return nil
	}

	var desired admin.Quotas
	if quotas != nil {
		desired.MaxObjects = quotas.MaxObjects
		if quotas.MaxSize != nil {
			desired.MaxSize = new(quotas.MaxSize.Value())
		}
	}
	if !reflect.DeepEqual(desired, bucket.Quotas) {
		if err := garage.SetQuotas(ctx, bucket.ID, desired); err != nil {
			return err
		}
	}
	b.Status.QuotasApplied = quotas != nil
	return nil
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
		case key.Spec.ClusterRef.From(key.Namespace) != clusterOf(b):
			return status.InvalidSpec(
				"The GarageKey %s is in another GarageCluster. Correct spec.keyPermissions.", toKey.To)
		case !slices.Contains(key.Status.Access, access):
			return status.Pending(reasons.KeyNotReady,
				"The GarageKey %s has not been given its permissions yet. See its status for the cause.", toKey.To)
		}
	}
	return nil
}
