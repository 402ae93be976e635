// Package key reconciles GarageKeys. It is the only writer of a key's permissions, whether they come
// from the key's bucketPermissions or from a bucket's keyPermissions.
package key

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/revocation"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

type reconciler struct {
	owned.Writer
	grants      grant.Reader
	revocations revocation.Queue
	// ownership is locked from the check that a key has no owner until the new owner's status is written.
	ownership *sync.Mutex
}

// scope holds the state of one reconcile of one key.
type scope struct {
	reconciler
	garage   connection.Garage
	snapshot grant.Snapshot
	object   *v1beta1.GarageKey
}

// Setup registers the GarageKey controller.
func Setup(
	a *app.App,
	kube owned.Writer,
	grants grant.Reader,
	revocations revocation.Queue,
	intervals controller.Intervals,
) error {
	r := reconciler{Writer: kube, grants: grants, revocations: revocations, ownership: &sync.Mutex{}}
	keys := &v1beta1.GarageKeyList{}
	everyKey := func(*v1beta1.GarageKey, client.Object) bool { return true }

	b := controller.New[*v1beta1.GarageKey](a, "keys", 4, keys).
		Owns(&corev1.Secret{}).
		Watches(&v1beta1.GarageBucket{}, lifecycle.EnqueueMatching(kube, keys, relatesToBucket))
	grant.Watch(grants, b, lifecycle.EnqueueMatching(kube, keys, everyKey))
	return b.Complete(controller.Reconciler[*v1beta1.GarageKey]{
		Client:    kube,
		Intervals: intervals,
		Sync:      r.sync,
		Finalize:  r.finalize,
	})
}

// relatesToBucket reports whether the key refers to the bucket, or the bucket to the key.
func relatesToBucket(k *v1beta1.GarageKey, bucket client.Object) bool {
	b := bucket.(*v1beta1.GarageBucket)
	namesKey := func(p v1beta1.KeyPermission) bool {
		return p.KeyRef.From(b.Namespace) == client.ObjectKeyFromObject(k)
	}
	namesBucket := func(p v1beta1.BucketPermission) bool {
		return p.BucketRef != nil && p.BucketRef.From(k.Namespace) == client.ObjectKeyFromObject(b)
	}
	return k.Spec.AllBuckets != nil && k.ClusterKey() == b.ClusterKey() ||
		slices.ContainsFunc(b.Spec.KeyPermissions, namesKey) ||
		slices.ContainsFunc(k.Spec.BucketPermissions, namesBucket)
}

func (r reconciler) sync(ctx context.Context, k *v1beta1.GarageKey) error {
	if err := validate(k.Spec); err != nil {
		return err
	}
	snapshot, err := r.grants.Snapshot(ctx)
	if err != nil {
		return err
	}
	if err := snapshot.Authorize(grant.KeyToCluster(k)); err != nil {
		return err
	}

	garage, err := connection.Open(ctx, r.Writer, k.ClusterKey())
	if err != nil {
		return err
	}
	key, err := r.ensureKey(ctx, garage, k)
	if err != nil {
		return err
	}
	expired, err := syncExpiry(ctx, garage, k, key)
	if err != nil {
		return err
	}

	// The Secret is not created until the permissions are in effect. Otherwise a pod that waits for the
	// Secret would start too early and fail.
	s := scope{reconciler: r, garage: garage, snapshot: snapshot, object: k}
	permissionsErr := cmp.Or(s.syncPermissions(ctx, key), s.syncCreateBucket(ctx, key))
	if permissionsErr != nil && k.Status.SecretRef == nil {
		return permissionsErr
	}
	secretErr := s.writeSecret(ctx, key)
	k.Status.Binding = k.Status.SecretRef
	if err := cmp.Or(secretErr, permissionsErr, syncName(ctx, garage, k, key)); err != nil {
		return err
	}

	if expired {
		return status.Errorf(meta.PhaseExpired, reasons.KeyExpired,
			"Garage no longer accepts the key. Set spec.expiresAt to a later time.")
	}
	return nil
}

func validate(spec v1beta1.GarageKeySpec) error {
	if spec.NeverExpires && spec.ExpiresAt != nil {
		return status.InvalidSpec("spec.neverExpires and spec.expiresAt are both set. Remove one.")
	}
	if spec.SecretTemplate.IncludeBucketName && len(spec.BucketPermissions) != 1 {
		return status.InvalidSpec("spec.secretTemplate.includeBucketName needs exactly one entry in " +
			"spec.bucketPermissions. Put the name in additionalData instead.")
	}
	for _, label := range slices.Sorted(maps.Keys(spec.SecretTemplate.Labels)) {
		if label == owned.Label || strings.HasPrefix(label, meta.Group+"/") {
			return status.InvalidSpec("spec.secretTemplate.labels sets %s, which is the operator's. Remove it.", label)
		}
	}
	return nil
}

// finalize deletes the key even if its grant has been removed, because a credential should not outlive its object.
func (r reconciler) finalize(ctx context.Context, k *v1beta1.GarageKey) error {
	snapshot, err := r.grants.Snapshot(ctx)
	if err != nil {
		return err
	}
	if k.Status.AccessKeyID == "" && !snapshot.Allows(grant.KeyToCluster(k)) {
		return nil
	}

	garage, err := connection.Open(ctx, r.Writer, k.ClusterKey())
	if connection.IsClusterNotFound(err) {
		return r.revocations.Add(ctx, k, revocation.Key(k.Status.AccessKeyID))
	}
	if err != nil {
		return err
	}
	return garage.DeleteKey(ctx, cmp.Or(k.Status.AccessKeyID, generatedID(k)))
}
