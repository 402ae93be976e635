// Package revocation remembers the keys and admin tokens whose objects were deleted after their GarageCluster.
// Garage's data outlives a GarageCluster, so they would otherwise work again once the cluster is applied again.
package revocation

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
)

const (
	keyPrefix   = "key."
	tokenPrefix = "token."
)

// Credential identifies a key or an admin token. It holds nothing secret.
type Credential string

// Key returns the Credential of an S3 key.
func Key(id string) Credential { return Credential(keyPrefix + id) }

// Token returns the Credential of an admin token.
func Token(id string) Credential { return Credential(tokenPrefix + id) }

// Queue keeps each cluster's pending revocations in a ConfigMap that has no owner.
type Queue struct {
	Kube   owned.Writer
	Grants grant.Reader
	// Namespace is the operator's own. Host paths and an external Garage outlive the cluster's namespace too.
	Namespace string
}

// Pending holds the revocations that wait for one cluster.
type Pending struct {
	cluster   client.ObjectKey
	configMap *corev1.ConfigMap
}

// Get returns a cluster's pending revocations. The read is uncached, because a stale entry could revoke a key
// that has been imported since.
func (q Queue) Get(ctx context.Context, cluster client.ObjectKey) (Pending, error) {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: q.Namespace,
		Name:      q.Kube.ManagedBy + "-revoke." + cluster.Namespace + "." + cluster.Name,
	}}
	err := q.Kube.APIReader.Get(ctx, client.ObjectKeyFromObject(configMap), configMap)
	return Pending{cluster: cluster, configMap: configMap}, client.IgnoreNotFound(err)
}

// Add records the credential of a deleted object, which is revoked when its cluster is applied again.
func (q Queue) Add(ctx context.Context, object controller.Object, credential Credential) error {
	if credential == keyPrefix || credential == tokenPrefix {
		return nil // The object has no ID, so it never had a working Secret.
	}
	pending, err := q.Get(ctx, object.ClusterKey())
	if err != nil {
		return err
	}

	configMap := pending.configMap
	metav1.SetMetaDataLabel(&configMap.ObjectMeta, owned.Label, q.Kube.ManagedBy)
	if configMap.Data == nil {
		configMap.Data = map[string]string{}
	}
	configMap.Data[string(credential)] = client.ObjectKeyFromObject(object).String()
	if configMap.UID != "" {
		return q.Kube.Update(ctx, configMap)
	}

	err = q.Kube.Create(ctx, configMap)
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil // The operator itself is being removed, and a retry would only block that.
	}
	return err
}

// Remove forgets revocations that are complete. It fails with a conflict if one was added since they were read.
func (q Queue) Remove(ctx context.Context, done Pending) error {
	unchanged := client.Preconditions{ResourceVersion: &done.configMap.ResourceVersion}
	return client.IgnoreNotFound(q.Kube.Delete(ctx, done.configMap, unchanged))
}

// IsEmpty reports whether there is nothing to revoke.
func (p Pending) IsEmpty() bool { return len(p.configMap.Data) == 0 }

// Has reports whether a credential is waiting to be revoked.
func (p Pending) Has(credential Credential) bool {
	_, ok := p.configMap.Data[string(credential)]
	return ok
}
