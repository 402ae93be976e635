// Package key reconciles GarageKeys. It is the only writer of a key's permissions, whether they come
// from the key's bucketPermissions or from a bucket's keyPermissions.
package key

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/revocation"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// The default data keys of a key's Secret. A scan's S3 output reads the same ones.
const (
	defaultAccessKeyIDKey     = "access-key-id"
	defaultSecretAccessKeyKey = "secret-access-key"
	defaultEndpointKey        = "endpoint"
)

type reconciler struct {
	owned.Writer
	grants      grant.Reader
	revocations revocation.Queue
	// ownership is locked from the check that a key has no owner until the new owner's status is written.
	ownership *sync.Mutex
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

	b := app.Controller[reconcile.Request](a, "keys", 4).
		For(&v1beta1.GarageKey{}, lifecycle.SpecChanged).
		Owns(&corev1.Secret{}).
		Watches(&v1beta1.GarageBucket{}, lifecycle.EnqueueMatching(kube, keys, relatesToBucket)).
		Watches(&v1beta2.GarageCluster{}, lifecycle.EnqueueMatching(kube, keys, usesCluster))
	grant.Watch(grants, b, lifecycle.EnqueueMatching(kube, keys, everyKey))
	return b.Complete(controller.Reconciler[*v1beta1.GarageKey]{
		Client:    kube,
		Intervals: intervals,
		Sync:      r.sync,
		Finalize:  r.finalize,
	})
}

func clusterOf(k *v1beta1.GarageKey) client.ObjectKey { return k.Spec.ClusterRef.From(k.Namespace) }

func clusterReference(k *v1beta1.GarageKey) grant.Reference {
	return grant.FromKey(k, v1beta1.KindCluster, k.Spec.ClusterRef)
}

func usesCluster(k *v1beta1.GarageKey, cluster client.Object) bool {
	return clusterOf(k) == client.ObjectKeyFromObject(cluster)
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
	return slices.ContainsFunc(b.Spec.KeyPermissions, namesKey) ||
		slices.ContainsFunc(k.Spec.BucketPermissions, namesBucket)
}

func (r reconciler) sync(ctx context.Context, k *v1beta1.GarageKey) error {
	snapshot, err := r.grants.Snapshot(ctx)
	if err != nil {
		return err
	}
	if err := snapshot.Authorize(clusterReference(k)); err != nil {
		return err
	}

	garage, err := connection.Open(ctx, r.Writer, clusterOf(k))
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
	permissionsErr := r.syncPermissions(ctx, garage, snapshot, k, key)
	if permissionsErr != nil && k.Status.SecretRef == nil {
		return permissionsErr
	}
	secretErr := r.writeSecret(ctx, garage, k, key)
	k.Status.Binding = k.Status.SecretRef
	if err := cmp.Or(secretErr, permissionsErr); err != nil {
		return err
	}

	if expired {
		return status.Errorf(meta.PhaseExpired, reasons.KeyExpired,
			"Garage no longer accepts the key. Set spec.expiresAt to a later time.")
	}
	return nil
}

// syncExpiry applies spec.expiresAt, and reports whether the key has expired. An imported key keeps the expiry
// that it has in Garage until the spec sets one.
func syncExpiry(ctx context.Context, garage connection.Garage, k *v1beta1.GarageKey, key admin.Key) (bool, error) {
	if k.Spec.ImportKey != nil && k.Spec.ExpiresAt == nil && !k.Status.ExpiryApplied {
		return key.Expired, nil
	}

	var expiresAt time.Time
	if k.Spec.ExpiresAt != nil {
		expiresAt = k.Spec.ExpiresAt.Truncate(time.Second)
	}
	if !expiresAt.Equal(key.Expiration) {
		var err error
		key, err = garage.SetExpiry(ctx, key.AccessKeyID, expiresAt)
		if err != nil {
			return false, err
		}
	}
	k.Status.ExpiryApplied = k.Spec.ExpiresAt != nil
	return key.Expired, nil
}

func (r reconciler) writeSecret(
	ctx context.Context,
	garage connection.Garage,
	k *v1beta1.GarageKey,
	key admin.Key,
) error {
	endpoint, err := url.Parse(garage.Endpoints.S3)
	if err != nil {
		return err
	}

	template := k.Spec.SecretTemplate
	entries := []secrets.Entry{
		{Key: cmp.Or(template.AccessKeyIDKey, defaultAccessKeyIDKey), Value: key.AccessKeyID},
		{Key: cmp.Or(template.SecretAccessKeyKey, defaultSecretAccessKeyKey), Value: key.SecretAccessKey},
		{Key: cmp.Or(template.EndpointKey, defaultEndpointKey), Value: garage.Endpoints.S3},
		{Key: "host", Value: endpoint.Host},
		{Key: "scheme", Value: endpoint.Scheme},
		{Key: "region", Value: garage.Cluster.Spec.S3API.Region},
	}
	output := secrets.Output{
		Name:     cmp.Or(template.Name, k.Name),
		Entries:  append(secrets.Entries(template.AdditionalData), entries...),
		Previous: k.Status.SecretRef,
	}
	if err := secrets.Write(ctx, r.Writer, k, output); err != nil {
		return err
	}
	k.Status.SecretRef = &v1beta1.SecretRef{Name: output.Name}
	return nil
}

// finalize deletes the key even if its grant has been removed, because a credential should not outlive its object.
func (r reconciler) finalize(ctx context.Context, k *v1beta1.GarageKey) error {
	snapshot, err := r.grants.Snapshot(ctx)
	if err != nil {
		return err
	}
	if k.Status.AccessKeyID == "" && !snapshot.Allows(clusterReference(k)) {
		return nil
	}

	garage, err := connection.Open(ctx, r.Writer, clusterOf(k))
	if connection.IsClusterNotFound(err) {
		return r.revokeLater(ctx, k)
	}
	if err != nil {
		return err
	}

	err = garage.DeleteKey(ctx, cmp.Or(k.Status.AccessKeyID, generatedID(k)))
	if admin.HasCode(err, admin.NoSuchKey) {
		return nil
	}
	return err
}

// revokeLater leaves the key to be revoked when its cluster is applied again. A key without a recorded ID has
// no permissions, and no Secret.
func (r reconciler) revokeLater(ctx context.Context, k *v1beta1.GarageKey) error {
	if k.Status.AccessKeyID == "" {
		return nil
	}
	return r.revocations.Add(ctx, clusterOf(k), revocation.Key(k.Status.AccessKeyID), k)
}
