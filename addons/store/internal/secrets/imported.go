package secrets

import (
	"cmp"
	"context"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
)

// The default data keys of an S3 key's credentials. A scan's S3 output reads the same ones.
const (
	AccessKeyIDKey     = "access-key-id"
	SecretAccessKeyKey = "secret-access-key"
)

// Imported returns the access key ID and the secret from a key's spec.importKey, which must be set.
func Imported(ctx context.Context, kube owned.Writer, k *v1beta1.GarageKey) (admin.Credentials, error) {
	source := k.Spec.ImportKey
	if source.SecretRef == nil {
		return admin.Credentials{AccessKeyID: source.AccessKeyID, SecretAccessKey: source.SecretAccessKey}, nil
	}

	if err := grant.RequireSameNamespace("spec.importKey.secretRef", k.Namespace, *source.SecretRef); err != nil {
		return admin.Credentials{}, err
	}
	read := func(dataKey string) (string, error) {
		return Value(ctx, kube, k.Namespace, meta.SecretKey{Name: source.SecretRef.Name, Key: dataKey})
	}
	id, err := read(cmp.Or(source.AccessKeyIDKey, AccessKeyIDKey))
	if err != nil {
		return admin.Credentials{}, err
	}
	secret, err := read(cmp.Or(source.SecretAccessKeyKey, SecretAccessKeyKey))
	return admin.Credentials{AccessKeyID: id, SecretAccessKey: secret}, err
}
