package revocation

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
)

// Revoke deletes those of the credentials that Garage still has. It attempts all of them, even if one fails.
func (q Queue) Revoke(ctx context.Context, pending Pending, garage admin.Client) error {
	var firstErr error
	for _, credential := range slices.Sorted(maps.Keys(pending.configMap.Data)) {
		var err error
		if id, isToken := strings.CutPrefix(credential, tokenPrefix); isToken {
			err = garage.DeleteToken(ctx, id)
		} else {
			err = q.revokeKey(ctx, pending.cluster, garage, strings.TrimPrefix(credential, keyPrefix))
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return firstErr
}

// revokeKey deletes a key, unless another GarageKey imports it. Garage could never import a deleted key again, so
// such a key only loses the permissions of the deleted object.
func (q Queue) revokeKey(ctx context.Context, cluster client.ObjectKey, garage admin.Client, id string) error {
	key, err := garage.Key(ctx, id)
	if admin.HasCode(err, admin.NoSuchKey) {
		return nil
	}
	if err != nil {
		return err
	}

	importer, err := q.findImporter(ctx, cluster, key)
	if err != nil {
		return err
	}
	if importer == nil {
		return garage.DeleteKey(ctx, id)
	}
	return revokeOtherPermissions(ctx, garage, key, importer)
}

// findImporter returns the GarageKey that manages the key through any cluster of the same Garage, or that waits
// to import it through this cluster. It returns nil if there is none.
func (q Queue) findImporter(ctx context.Context, cluster client.ObjectKey, key admin.Key) (*v1beta1.GarageKey, error) {
	snapshot, err := q.Grants.Snapshot(ctx)
	if err != nil {
		return nil, err
	}

	for i := range snapshot.Keys {
		k := &snapshot.Keys[i]
		if k.DeletionTimestamp != nil {
			continue
		}
		imports := k.Status.Fingerprint == key.Fingerprint()
		if !imports && k.ClusterKey() == cluster && snapshot.Allows(grant.KeyToCluster(k)) {
			imports, err = q.waitsToImport(ctx, k, key)
		}
		if imports || err != nil {
			return k, err
		}
	}
	return nil, nil
}

// waitsToImport reports whether a GarageKey that has no key yet asks for this one, and knows its secret.
func (q Queue) waitsToImport(ctx context.Context, k *v1beta1.GarageKey, key admin.Key) (bool, error) {
	if k.Spec.ImportKey == nil || k.Status.AccessKeyID != "" {
		return false, nil
	}
	credentials, err := secrets.Imported(ctx, q.Kube, k)
	if _, isSpecFault := errors.AsType[*reasons.ConditionError](err); isSpecFault {
		return false, nil // A missing Secret must not hold up a revocation.
	}
	return credentials.AccessKeyID == key.AccessKeyID && key.HasSecret(credentials.SecretAccessKey), err
}

// revokeOtherPermissions revokes the key's permissions, except for those that the importer manages.
func revokeOtherPermissions(
	ctx context.Context,
	garage admin.Client,
	key admin.Key,
	importer *v1beta1.GarageKey,
) error {
	var err error
	if key.Permissions.CreateBucket && !importer.Status.PermissionsApplied {
		err = garage.SetCreateBucket(ctx, key.AccessKeyID, false)
	}
	for _, bucket := range key.Buckets {
		sameBucket := func(access v1beta1.Access) bool { return access.BucketID == bucket.ID }
		if bucket.Permissions != (admin.Permissions{}) && !slices.ContainsFunc(importer.Status.Access, sameBucket) {
			err = errors.Join(err, garage.Deny(ctx, key.AccessKeyID, bucket.ID, bucket.Permissions))
		}
	}
	return err
}
