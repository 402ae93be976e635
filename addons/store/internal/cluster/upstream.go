package cluster

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// loadUpstream reads the GarageCluster that an edge gateway refers to, if there is one.
func (s *scope) loadUpstream(ctx context.Context) error {
	connectTo := s.cluster.Spec.ConnectTo
	if connectTo == nil || connectTo.ClusterRef == nil {
		return nil
	}

	key := client.ObjectKey{Namespace: s.cluster.Namespace, Name: connectTo.ClusterRef.Name}
	upstream, err := connection.GetCluster(ctx, s, key)
	switch {
	case connection.IsClusterNotFound(err):
		return status.Pending(reasons.ClusterNotFound,
			"There is no GarageCluster %s. Create it, or correct spec.connectTo.clusterRef.", key)
	case err != nil:
		return err
	case upstream.Spec.ConnectTo != nil:
		return status.InvalidSpec("spec.connectTo.clusterRef names %s, which runs no storage nodes.", key.Name)
	}
	s.upstream = upstream
	return nil
}

// rpcSecretRef returns the Secret with the cluster's RPC secret, or nil if the operator generates it.
func (s *scope) rpcSecretRef() *meta.SecretKey {
	spec := s.cluster.Spec
	ref := spec.Network.RPCSecretRef
	if spec.ConnectTo != nil {
		ref = cmp.Or(ref, spec.ConnectTo.RPCSecretRef)
	}
	if ref == nil && s.upstream != nil {
		return new(secrets.RefWithDefaults(s.upstream, s.upstream.Spec.Network.RPCSecretRef, secrets.RPCSecretKey))
	}
	return ref
}

// joinUpstream connects the nodes of an edge gateway to the Garage in spec.connectTo, as if that were another site.
func (s *scope) joinUpstream(ctx context.Context) *reasons.ConditionError {
	if !s.cluster.Spec.IsEdgeGateway() {
		return nil
	}
	site := &remoteSite{RemoteCluster: v1beta2.RemoteCluster{Connection: s.upstreamConnection()}}
	return siteError("in spec.connectTo", s.joinUpstreamSite(ctx, site))
}

func (s *scope) joinUpstreamSite(ctx context.Context, site *remoteSite) error {
	if err := s.observeSite(ctx, site); err != nil {
		return err
	}
	if site.layout.Version == 0 {
		return status.Waiting("It has no layout yet.")
	}
	if theirs, ours := site.layout.ReplicationFactor(), s.state.ReplicationFactor; theirs != ours {
		return status.InvalidSpec("It has the replication factor %d, and spec.replication.factor is %d. "+
			"Garage would stop the nodes with the lower factor. Recreate this cluster with the factor %[1]d, "+
			"under another name.", theirs, ours)
	}
	return s.joinSite(ctx, site, []admin.Layout{*s.state.Layout, site.layout})
}

func (s *scope) upstreamConnection() v1beta2.Connection {
	if s.upstream == nil {
		connectTo := s.cluster.Spec.ConnectTo
		return v1beta2.Connection{
			AdminAPIEndpoint:    connectTo.AdminAPIEndpoint,
			AdminTokenSecretRef: &connectTo.AdminTokenSecretRef,
		}
	}
	endpoints, _ := connection.Endpoints(s.upstream) // Only connectTo can make this fail.
	return v1beta2.Connection{
		AdminAPIEndpoint:    endpoints.Admin,
		AdminTokenSecretRef: new(connection.AdminTokenRef(s.upstream)),
	}
}
