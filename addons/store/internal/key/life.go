package key

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/reach"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// ownID comes from the object's UID. Garage takes an ID once, so no retry can make a second key.
func ownID(k *v1beta1.GarageKey) string {
	sum := sha256.Sum256([]byte(k.UID))
	return fmt.Sprintf("GK%x", sum[:12])
}

// find returns the object's key, which it makes or imports the first time. One that was revoked stays so.
func (r reconciler) find(ctx context.Context, garage reach.Garage, k *v1beta1.GarageKey) (admin.Key, error) {
	want, err := r.wanted(ctx, k)
	if err != nil {
		return admin.Key{}, err
	}
	isNew := k.Status.AccessKeyID == ""
	key, err := garage.Key(ctx, want.AccessKeyID)
	if isNew && admin.Is(err, admin.NoSuchKey) {
		if err = garage.ImportKey(ctx, want); err == nil || admin.Is(err, admin.KeyAlreadyExists) {
			key, err = garage.Key(ctx, want.AccessKeyID)
		}
	}
	switch {
	case admin.Is(err, admin.NoSuchKey):
		return key, settle.Refuse("KeyNotFound", "The key %s was deleted in Garage, which never takes an ID twice. "+
			"Delete this object and apply it again, with another key in importKey or without that field.", want.AccessKeyID)
	case err != nil || !isNew:
		return key, err
	case k.Spec.ImportKey == nil && key.Name != want.Name,
		k.Spec.ImportKey != nil && subtle.ConstantTimeCompare([]byte(key.SecretAccessKey), []byte(want.SecretAccessKey)) == 0:
		return key, settle.Refuse("KeyTaken", "Garage has a key %s with another secret.", want.AccessKeyID)
	}
	return key, r.claim(ctx, k, key.AccessKeyID)
}

// wanted has a secret only for a key that status does not know yet.
func (r reconciler) wanted(ctx context.Context, k *v1beta1.GarageKey) (want admin.Credentials, err error) {
	want = admin.Credentials{Name: client.ObjectKeyFromObject(k).String(), AccessKeyID: k.Status.AccessKeyID}
	switch source := k.Spec.ImportKey; {
	case want.AccessKeyID != "":
	case source == nil:
		want.AccessKeyID, want.SecretAccessKey = ownID(k), reach.NewSecret()
	case source.SecretRef == nil:
		want.AccessKeyID, want.SecretAccessKey = source.AccessKeyID, source.SecretAccessKey
	default:
		if foreign := grant.Local("spec.importKey.secretRef", k.Namespace, *source.SecretRef); foreign != nil {
			return want, foreign
		}
		read := func(key string) (string, error) {
			return reach.Value(ctx, r.Writer, k.Namespace, meta.SecretKey{Name: source.SecretRef.Name, Key: key})
		}
		if want.AccessKeyID, err = read(cmp.Or(source.AccessKeyIDKey, idKey)); err == nil {
			want.SecretAccessKey, err = read(cmp.Or(source.SecretAccessKeyKey, secretKey))
		}
	}
	return want, err
}

// claim records the key as the object's, if it is no other's.
func (r reconciler) claim(ctx context.Context, k *v1beta1.GarageKey, id string) error {
	r.claiming.Lock()
	defer r.claiming.Unlock()
	world, err := r.grants.Read(ctx)
	if err != nil {
		return err
	}
	for i := range world.Keys {
		if other := &world.Keys[i]; other.Status.AccessKeyID == id && other.Spec.ClusterRef.From(other.Namespace) == k.Spec.ClusterRef.From(k.Namespace) {
			return settle.Refuse("KeyTaken", "The key %s belongs to the GarageKey %s.", id, client.ObjectKeyFromObject(other))
		}
	}
	k.Status.AccessKeyID = id
	return r.Status().Update(ctx, k)
}

// release revokes the key even if its grant has gone: a credential should not outlive its object.
func (r reconciler) release(ctx context.Context, k *v1beta1.GarageKey) error {
	world, err := r.grants.Read(ctx)
	toCluster := grant.FromKey(k, v1beta1.KindCluster, k.Spec.ClusterRef)
	if err != nil || k.Status.AccessKeyID == "" && world.Check(toCluster) != nil {
		return err
	}
	garage, err := reach.Open(ctx, r.Writer, toCluster.To)
	if err == nil {
		err = garage.DeleteKey(ctx, cmp.Or(k.Status.AccessKeyID, ownID(k)))
	}
	if reach.Gone(err) || admin.Is(err, admin.NoSuchKey) {
		return nil
	}
	return err
}
