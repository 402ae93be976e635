package key

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/revocation"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// generatedID derives an access key ID from the object's UID. Garage accepts each ID only once, so a
// retry cannot create a second key.
func generatedID(k *v1beta1.GarageKey) string {
	sum := sha256.Sum256([]byte(k.UID))
	return fmt.Sprintf("GK%x", sum[:12])
}

// ensureKey returns the object's key. On the first reconcile it creates or imports the key. It never
// recreates a key that was deleted in Garage.
func (r reconciler) ensureKey(ctx context.Context, garage connection.Garage, k *v1beta1.GarageKey) (admin.Key, error) {
	if k.Status.AccessKeyID != "" {
		return getKey(ctx, garage, k.Status.AccessKeyID)
	}

	credentials, err := r.initialCredentials(ctx, k)
	if err != nil {
		return admin.Key{}, err
	}
	if err := r.checkNoPendingRevocation(ctx, k, credentials.AccessKeyID); err != nil {
		return admin.Key{}, err
	}
	key, err := getOrImportKey(ctx, garage, credentials)
	if err != nil {
		return admin.Key{}, err
	}
	if !mayAdopt(k, key, credentials) {
		return admin.Key{}, status.Failed(reasons.KeyTaken,
			"Garage already has a key %s with another secret.", credentials.AccessKeyID)
	}
	return key, r.takeOwnership(ctx, k, key.AccessKeyID)
}

// checkNoPendingRevocation protects a key that is imported into a new Garage under the name of an earlier
// cluster. The revocation that is left from the earlier cluster would delete it for good.
func (r reconciler) checkNoPendingRevocation(ctx context.Context, k *v1beta1.GarageKey, id string) error {
	pending, err := r.revocations.Get(ctx, clusterOf(k))
	if err != nil || !pending.Has(revocation.Key(id)) {
		return err
	}
	return status.Waiting("Waiting for the GarageCluster to revoke the key %s of an earlier GarageKey.", id)
}

func getKey(ctx context.Context, garage connection.Garage, id string) (admin.Key, error) {
	key, err := garage.Key(ctx, id)
	if admin.HasCode(err, admin.NoSuchKey) {
		return admin.Key{}, status.Failed(reasons.KeyNotFound,
			"The key %s was deleted in Garage, which never accepts an ID twice. "+
				"Delete this object and apply it again, with another key in importKey or without that field.", id)
	}
	return key, err
}

func getOrImportKey(ctx context.Context, garage connection.Garage, credentials admin.Credentials) (admin.Key, error) {
	key, err := garage.Key(ctx, credentials.AccessKeyID)
	if !admin.HasCode(err, admin.NoSuchKey) {
		return key, err
	}

	err = garage.ImportKey(ctx, credentials)
	if err != nil && !admin.HasCode(err, admin.KeyAlreadyExists) {
		return admin.Key{}, err
	}
	return getKey(ctx, garage, credentials.AccessKeyID)
}

// mayAdopt reports whether the key in Garage is the one that the object describes. An imported key has to
// match by its secret. A generated key matches by its name, because each attempt generates a new secret.
func mayAdopt(k *v1beta1.GarageKey, key admin.Key, credentials admin.Credentials) bool {
	if k.Spec.ImportKey == nil {
		return key.Name == credentials.Name
	}
	return subtle.ConstantTimeCompare([]byte(key.SecretAccessKey), []byte(credentials.SecretAccessKey)) == 1
}

// initialCredentials returns the credentials from spec.importKey, or generates new ones.
func (r reconciler) initialCredentials(ctx context.Context, k *v1beta1.GarageKey) (admin.Credentials, error) {
	name := client.ObjectKeyFromObject(k).String()
	source := k.Spec.ImportKey
	if source == nil {
		return admin.Credentials{Name: name, AccessKeyID: generatedID(k), SecretAccessKey: secrets.Random()}, nil
	}
	if source.SecretRef == nil {
		return admin.Credentials{
			Name:            name,
			AccessKeyID:     source.AccessKeyID,
			SecretAccessKey: source.SecretAccessKey,
		}, nil
	}

	if err := grant.RequireSameNamespace("spec.importKey.secretRef", k.Namespace, *source.SecretRef); err != nil {
		return admin.Credentials{}, err
	}
	read := func(dataKey string) (string, error) {
		return secrets.Value(ctx, r.Writer, k.Namespace, meta.SecretKey{Name: source.SecretRef.Name, Key: dataKey})
	}
	id, err := read(cmp.Or(source.AccessKeyIDKey, defaultAccessKeyIDKey))
	if err != nil {
		return admin.Credentials{}, err
	}
	secret, err := read(cmp.Or(source.SecretAccessKeyKey, defaultSecretAccessKeyKey))
	return admin.Credentials{Name: name, AccessKeyID: id, SecretAccessKey: secret}, err
}

// takeOwnership writes the key's ID to the object's status, unless another GarageKey manages the key.
func (r reconciler) takeOwnership(ctx context.Context, k *v1beta1.GarageKey, id string) error {
	r.ownership.Lock()
	defer r.ownership.Unlock()

	snapshot, err := r.grants.Snapshot(ctx)
	if err != nil {
		return err
	}
	for i := range snapshot.Keys {
		other := &snapshot.Keys[i]
		if other.Status.AccessKeyID == id && clusterOf(other) == clusterOf(k) {
			return status.Failed(reasons.KeyTaken,
				"The key %s belongs to the GarageKey %s.", id, client.ObjectKeyFromObject(other))
		}
	}

	k.Status.AccessKeyID = id
	return r.Status().Update(ctx, k)
}
