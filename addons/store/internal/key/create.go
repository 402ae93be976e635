package key

import (
	"context"
	"crypto/sha256"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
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
		return getKey(ctx, garage, k)
	}

	credentials, err := r.initialCredentials(ctx, k)
	if err != nil {
		return admin.Key{}, err
	}
	if err := r.checkNoPendingRevocation(ctx, k, credentials.AccessKeyID); err != nil {
		return admin.Key{}, err
	}
	key, err := garage.EnsureKey(ctx, credentials)
	if admin.HasCode(err, admin.NoSuchKey) {
		return admin.Key{}, status.Failed(reasons.KeyRevoked,
			"Garage has deleted the key %s, as it does when a GarageKey is deleted, and never accepts an ID twice. "+
				"Put a new ID and secret in the Secret of importKey, or create this object again with new credentials "+
				"or without importKey. The buckets and their objects are not affected.", credentials.AccessKeyID)
	}
	if err != nil {
		return admin.Key{}, err
	}
	if !mayAdopt(k, key, credentials) {
		return admin.Key{}, status.Failed(reasons.KeyTaken,
			"Garage already has a key %s with another secret.", credentials.AccessKeyID)
	}
	return key, r.takeOwnership(ctx, k, key)
}

// checkNoPendingRevocation makes an import wait until the cluster has handled the revocation of the same key. The
// cluster spares the key, but first takes away the permissions of the earlier GarageKey.
func (r reconciler) checkNoPendingRevocation(ctx context.Context, k *v1beta1.GarageKey, id string) error {
	pending, err := r.revocations.Get(ctx, k.ClusterKey())
	if err != nil || !pending.Has(revocation.Key(id)) {
		return err
	}
	return status.Waiting("Waiting for the GarageCluster to revoke the key %s of an earlier GarageKey.", id)
}

// getKey returns the key that the object manages, and keeps status.fingerprint current.
func getKey(ctx context.Context, garage connection.Garage, k *v1beta1.GarageKey) (admin.Key, error) {
	id := k.Status.AccessKeyID
	key, err := garage.Key(ctx, id)
	if admin.HasCode(err, admin.NoSuchKey) {
		return admin.Key{}, status.Failed(reasons.KeyNotFound,
			"The key %s was deleted in Garage, which never accepts an ID twice. "+
				"Delete this object and apply it again, with another key in importKey or without that field.", id)
	}
	if err == nil {
		k.Status.Fingerprint = key.Fingerprint()
	}
	return key, err
}

// mayAdopt reports whether the key in Garage is the one that the object describes. An imported key has to
// match by its secret. A generated key matches by its name, because each attempt generates a new secret.
func mayAdopt(k *v1beta1.GarageKey, key admin.Key, credentials admin.Credentials) bool {
	if k.Spec.ImportKey == nil {
		return key.Name == credentials.Name
	}
	return key.HasSecret(credentials.SecretAccessKey)
}

// initialCredentials returns the credentials from spec.importKey, or generates new ones.
func (r reconciler) initialCredentials(ctx context.Context, k *v1beta1.GarageKey) (admin.Credentials, error) {
	if k.Spec.ImportKey == nil {
		return admin.Credentials{Name: defaultName(k), AccessKeyID: generatedID(k), SecretAccessKey: secrets.Random()}, nil
	}
	credentials, err := secrets.Imported(ctx, r.Writer, k)
	credentials.Name = defaultName(k)
	return credentials, err
}

// takeOwnership writes the key's ID to the object's status, unless another GarageKey manages the key
// through any cluster of the same Garage.
func (r reconciler) takeOwnership(ctx context.Context, k *v1beta1.GarageKey, key admin.Key) error {
	id := key.AccessKeyID
	r.ownership.Lock()
	defer r.ownership.Unlock()

	snapshot, err := r.grants.Snapshot(ctx)
	if err != nil {
		return err
	}
	for i := range snapshot.Keys {
		other := &snapshot.Keys[i]
		inSameGarage := other.ClusterKey() == k.ClusterKey() || other.Status.Fingerprint == key.Fingerprint()
		if other.Status.AccessKeyID == id && inSameGarage {
			return status.Failed(reasons.KeyTaken,
				"The key %s belongs to the GarageKey %s.", id, client.ObjectKeyFromObject(other))
		}
	}

	k.Status.AccessKeyID = id
	k.Status.Fingerprint = key.Fingerprint()
	return r.Status().Update(ctx, k)
}
