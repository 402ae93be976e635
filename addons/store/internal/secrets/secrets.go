// Package secrets reads the Secrets that the store add-on's objects refer to, and writes the Secrets
// of keys and admin tokens.
package secrets

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// The default data keys of a cluster's Secrets. They are also the suffixes of the Secrets' default names.
const (
	AdminTokenKey   = "admin-token"
	MetricsTokenKey = "metrics-token"
	RPCSecretKey    = "rpc-secret"
)

// Named returns an empty Secret with the given namespace and name.
func Named(namespace, name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

// Random returns 64 random hex digits, which is the format of all of Garage's secrets.
func Random() string {
	var data [32]byte
	rand.Read(data[:])
	return hex.EncodeToString(data[:])
}

// RefWithDefaults completes a Secret reference from a cluster's spec. A nil ref stands for the Secret
// that the operator generates.
func RefWithDefaults(cluster *v1beta2.GarageCluster, ref *meta.SecretKey, defaultKey string) meta.SecretKey {
	if ref == nil {
		return meta.SecretKey{Name: cluster.Name + "-" + defaultKey, Key: defaultKey}
	}
	return meta.SecretKey{Name: ref.Name, Key: cmp.Or(ref.Key, defaultKey)}
}

// Value reads one value from a Secret, and trims the white space around it.
func Value(ctx context.Context, kube owned.Writer, namespace string, ref meta.SecretKey) (string, error) {
	secret := Named(namespace, ref.Name)
	found, err := kube.Fetch(ctx, secret)
	if err != nil {
		return "", err
	}
	if !found {
		return "", status.Pending(reasons.SecretNotFound,
			"There is no Secret %s/%s. Create it, or correct the reference.", namespace, ref.Name)
	}

	value := strings.TrimSpace(string(secret.Data[ref.Key]))
	if value == "" || strings.ContainsFunc(value, isNotVisibleASCII) {
		return "", status.Failed(reasons.SecretInvalid,
			"The Secret %s/%s needs a value under the key %q, in printable ASCII without spaces.",
			namespace, ref.Name, ref.Key)
	}
	return value, nil
}

// StaticToken is Value for a token that goes into a node's configuration.
func StaticToken(ctx context.Context, kube owned.Writer, namespace string, ref meta.SecretKey) (string, error) {
	token, err := Value(ctx, kube, namespace, ref)
	if strings.Contains(token, ".") {
		return "", status.Failed(reasons.SecretInvalid,
			"The token in the Secret %s/%s must not contain a dot. Garage would mistake it for a token that it issued.",
			namespace, ref.Name)
	}
	return token, err
}

func isNotVisibleASCII(r rune) bool { return r <= ' ' || r > '~' }
