package cosi

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cosiapi "github.com/stocktake-k8s/stocktake/addons/store/api/cosi"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
)

// accessFinalizer keeps a BucketAccess until its key is revoked, even if COSI's controller releases it earlier.
const accessFinalizer = meta.Group + "/cosi-protection"

// The data keys of the credentials. The GarageKey's own Secret has them too, instead of the default ones. It is in
// the release namespace, where a scan could otherwise name it as its credentials.
const (
	accessKeyIDKey     = "COSI_S3_ACCESS_KEY_ID"
	secretAccessKeyKey = "COSI_S3_ACCESS_SECRET_KEY"
)

func usesBucket(a *cosiapi.BucketAccess, bucket client.Object) bool {
	return slices.ContainsFunc(a.Status.AccessedBuckets, func(accessed cosiapi.AccessedBucket) bool {
		return accessed.BucketName == bucket.GetName()
	})
}

func (d driver) syncAccess(ctx context.Context, a *cosiapi.BucketAccess) error {
	err := d.grantAccess(ctx, a)
	a.Status.ReadyToUse = new(err == nil)
	if err == nil {
		// Unlike the access key ID, the GarageKey's name stays the same when the key is replaced.
		a.Status.AccountID = childName(a)
	}
	return err
}

// grantAccess gives a new access all of its buckets or none. An existing access loses a bucket that it may no longer
// use, because a retained bucket can be given to another tenant.
func (d driver) grantAccess(ctx context.Context, a *cosiapi.BucketAccess) error {
	if err := validateAccess(a); err != nil {
		return err
	}
	key := &v1beta1.GarageKey{}
	found, keyErr := d.getChild(ctx, a, key)
	buckets, bucketsErr := d.accessedBuckets(ctx, a)
	if err := cmp.Or(keyErr, bucketsErr); err != nil {
		return err
	}

	isNew := !found && a.Status.AccountID == ""
	state := accessState{access: a, buckets: buckets, defaultNamespace: d.namespace, isNew: isNew}
	claims, claimsErr := state.allowedClaims()
	if claimsErr != nil && isNew {
		return claimsErr
	}
	if err := d.writeKey(ctx, a, key, bucketPermissions(claims)); err != nil {
		return err
	}

	secretsErr := d.writeSecrets(ctx, a, key, claims)
	return cmp.Or(claimsErr, secretsErr, childError(key))
}

// accessedBuckets returns the value of accessState.buckets.
func (d driver) accessedBuckets(ctx context.Context, a *cosiapi.BucketAccess) (map[string]*cosiapi.Bucket, error) {
	buckets := map[string]*cosiapi.Bucket{}
	for _, accessed := range a.Status.AccessedBuckets {
		bucket := &cosiapi.Bucket{}
		err := d.Get(ctx, client.ObjectKey{Name: accessed.BucketName}, bucket)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if err == nil && bucket.Status.BucketID == accessed.BucketID {
			buckets[accessed.BucketClaimName] = bucket
		}
	}
	return buckets, nil
}

// writeKey sets the permissions of the access's GarageKey. It creates the object if key is empty.
func (d driver) writeKey(
	ctx context.Context,
	a *cosiapi.BucketAccess,
	key *v1beta1.GarageKey,
	permissions []v1beta1.BucketPermission,
) error {
	if key.UID != "" {
		return d.patch(ctx, key, func() { key.Spec.BucketPermissions = permissions })
	}

	key.ObjectMeta = d.childMeta(a)
	key.Spec = v1beta1.GarageKeySpec{
		ClusterRef:        parameters(a.Status.Parameters).cluster(d.namespace),
		BucketPermissions: permissions,
		SecretTemplate:    v1beta1.KeySecretTemplate{AccessKeyIDKey: accessKeyIDKey, SecretAccessKeyKey: secretAccessKeyKey},
	}
	return d.Create(ctx, key)
}

// writeSecrets writes the Secret of each claim, even if another one fails. It does nothing until the key has a
// Secret, which is once its permissions are in effect.
func (d driver) writeSecrets(
	ctx context.Context,
	a *cosiapi.BucketAccess,
	key *v1beta1.GarageKey,
	claims []allowedClaim,
) error {
	if key.Status.SecretRef == nil {
		return nil
	}
	shared := []secrets.Entry{{Key: "COSI_PROTOCOL", Value: cosiapi.ProtocolS3}}
	for _, dataKey := range []string{accessKeyIDKey, secretAccessKeyKey} {
		value, err := secrets.Value(ctx, d.Writer, d.namespace, meta.SecretKey{Name: key.Status.SecretRef.Name, Key: dataKey})
		if err != nil {
			return err
		}
		shared = append(shared, secrets.Entry{Key: dataKey, Value: value})
	}

	var firstErr error
	for _, claim := range claims {
		entries := append(secrets.Entries(claim.bucket.Status.BucketInfo), shared...)
		err := secrets.Write(ctx, d.Writer, a, secrets.Output{Name: claim.AccessSecretName, Entries: entries})
		firstErr = cmp.Or(firstErr, err)
	}
	return firstErr
}

// finalizeAccess hands the access back to COSI's controller once the GarageKey is gone, and so has been revoked.
func (d driver) finalizeAccess(ctx context.Context, a *cosiapi.BucketAccess) error {
	key := &v1beta1.GarageKey{}
	found, err := d.getChild(ctx, a, key)
	if err != nil {
		return err
	}
	if found {
		return d.deleteChild(ctx, key)
	}

	for _, claim := range a.Spec.BucketClaims {
		if err := d.DeleteOwned(ctx, a, secrets.Named(a.Namespace, claim.AccessSecretName)); err != nil {
			return err
		}
	}
	return d.patch(ctx, a, func() { metav1.SetMetaDataAnnotation(&a.ObjectMeta, cosiapi.CleanupFinishedAnnotation, "") })
}
