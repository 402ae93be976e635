// Package connection finds a GarageCluster's endpoints and admin token, and builds an admin API client from them.
package connection

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// Garage is an admin API client, together with the cluster that it calls.
type Garage struct {
	admin.Client
	Cluster   *v1beta2.GarageCluster
	Endpoints v1beta2.Endpoints
}

// ClusterNotFound returns the error for a reference to a GarageCluster that does not exist.
func ClusterNotFound(key client.ObjectKey) *reasons.ConditionError {
	return status.Pending(reasons.ClusterNotFound,
		"There is no GarageCluster %s. Create it, or correct spec.clusterRef.", key)
}

// IsClusterNotFound reports whether err came from ClusterNotFound.
func IsClusterNotFound(err error) bool { return reasons.Of(err) == reasons.ClusterNotFound }

// GetCluster reads a GarageCluster. A cluster that is being deleted counts as not found, unless the
// operator's finalizer keeps it for its buckets, keys and tokens.
func GetCluster(ctx context.Context, reader client.Reader, key client.ObjectKey) (*v1beta2.GarageCluster, error) {
	var cluster v1beta2.GarageCluster
	err := reader.Get(ctx, key, &cluster)
	finalized := cluster.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(&cluster, controller.Finalizer)
	if apierrors.IsNotFound(err) || finalized {
		return nil, ClusterNotFound(key)
	}
	return &cluster, err
}

// Open returns a client for a cluster. It does not wait for the cluster to be Ready, because the admin
// API reports by itself whether it can serve a call. If only the token cannot be read, Open returns the
// cluster and its endpoints along with the error.
func Open(ctx context.Context, kube owned.Writer, key client.ObjectKey) (Garage, error) {
	cluster, err := GetCluster(ctx, kube, key)
	if err != nil {
		return Garage{}, err
	}
	endpoints, err := Endpoints(cluster)
	if err != nil {
		return Garage{}, err
	}

	token, err := AdminToken(ctx, kube, cluster)
	if cluster.DeletionTimestamp != nil && reasons.Of(err) == reasons.SecretNotFound {
		// Deleting a namespace removes both the cluster and its token, so Garage can never be called again.
		return Garage{}, ClusterNotFound(key)
	}
	return Garage{
		Client:    admin.Client{Endpoint: endpoints.Admin, Token: token},
		Cluster:   cluster,
		Endpoints: endpoints,
	}, err
}

// AdminToken reads a cluster's admin token.
func AdminToken(ctx context.Context, kube owned.Writer, cluster *v1beta2.GarageCluster) (string, error) {
	if cluster.Spec.IsExternal() {
		return secrets.Value(ctx, kube, cluster.Namespace, AdminTokenRef(cluster))
	}
	return secrets.StaticToken(ctx, kube, cluster.Namespace, AdminTokenRef(cluster))
}

// AdminTokenRef returns the Secret and the data key that hold a cluster's admin token.
func AdminTokenRef(cluster *v1beta2.GarageCluster) meta.SecretKey {
	ref := cluster.Spec.Admin.AdminTokenSecretRef
	if cluster.Spec.IsExternal() {
		ref = &cluster.Spec.ConnectTo.AdminTokenSecretRef
	}
	return secrets.RefWithDefaults(cluster, ref, secrets.AdminTokenKey)
}
