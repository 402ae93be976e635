package v1beta2

import "github.com/stocktake-k8s/stocktake/addons/store/api/meta"

// Network configures the connections between nodes.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Network struct {
	// The port on which nodes accept connections from each other. The default is 3901. It cannot be changed.
	// +kubebuilder:default=3901
	// +kubebuilder:validation:Minimum=1024
	// +kubebuilder:validation:Maximum=65535
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a port cannot change: nodes and clients would lose their connections during the rollout"
	RPCBindPort int32 `json:"rpcBindPort,omitempty"`
	// The `host:port` that each node of the storage tier advertises to its peers. `{ordinal}` is replaced with the
	// node's number. The default is the address of the node's own Service.
	RPCPublicAddr string `json:"rpcPublicAddr,omitempty"`
	// The Secret with the RPC secret that all nodes share, which is 64 hex digits. By default the operator
	// generates it once, in the Secret `<name>-rpc-secret`.
	RPCSecretRef *meta.SecretKey `json:"rpcSecretRef,omitempty"`
	// The nodes of an existing Garage to join, each as `id@host:port`. The operator applies no first layout until
	// one of them responds, so set `rpcSecretRef` to that Garage's RPC secret from the start.
	// +kubebuilder:validation:items:Pattern=`^[0-9a-f]{64}@\S+:[0-9]+$`
	BootstrapPeers []string `json:"bootstrapPeers,omitempty"`
	// The settings of the Service `<name>`, which has the S3, admin and web ports.
	Service *Service `json:"service,omitempty"`
}

// S3API configures the S3 API.
//
// +kubebuilder:pruning:PreserveUnknownFields
type S3API struct {
	// The port of the S3 API. The default is 3900. It cannot be changed.
	// +kubebuilder:default=3900
	// +kubebuilder:validation:Minimum=1024
	// +kubebuilder:validation:Maximum=65535
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a port cannot change: nodes and clients would lose their connections during the rollout"
	BindPort int32 `json:"bindPort,omitempty"`
	// The region that clients sign their requests for. The default is `garage`.
	// +kubebuilder:default=garage
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9._-]+$`
	Region string `json:"region,omitempty"`
}

// Admin configures the admin API, which the operator calls.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Admin struct {
	// The port of the admin API. The default is 3903. It cannot be changed.
	// +kubebuilder:default=3903
	// +kubebuilder:validation:Minimum=1024
	// +kubebuilder:validation:Maximum=65535
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a port cannot change: nodes and clients would lose their connections during the rollout"
	BindPort int32 `json:"bindPort,omitempty"`
	// The Secret with the admin token, which must not contain a dot. By default the operator generates it once, in
	// the Secret `<name>-admin-token`. Changing the token restarts the nodes one at a time.
	AdminTokenSecretRef *meta.SecretKey `json:"adminTokenSecretRef,omitempty"`
	// The Secret with the bearer token for `/metrics`, which must not contain a dot. By default the operator generates
	// it once, in the Secret `<name>-metrics-token`. Changing the token restarts the nodes one at a time.
	MetricsTokenSecretRef *meta.SecretKey `json:"metricsTokenSecretRef,omitempty"`
}

// ConnectTo describes a Garage whose storage nodes the cluster does not run.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="has(self.clusterRef) != has(self.adminApiEndpoint)",message="set either clusterRef or adminApiEndpoint"
// +kubebuilder:validation:XValidation:rule="has(self.adminApiEndpoint) == has(self.adminTokenSecretRef)",message="set adminApiEndpoint and adminTokenSecretRef together"
type ConnectTo struct {
	// The GarageCluster whose Garage the gateways join.
	ClusterRef *ClusterRef `json:"clusterRef,omitempty"`
	// The Secret with the RPC secret of the Garage that the gateways join. With `clusterRef`, the default is that
	// cluster's RPC secret.
	RPCSecretRef *meta.SecretKey `json:"rpcSecretRef,omitempty"`
	// The URL of the external Garage's admin API.
	AdminAPIEndpoint string `json:"adminApiEndpoint,omitempty"`
	// The Secret with a token for the external Garage's admin API.
	AdminTokenSecretRef meta.SecretKey `json:"adminTokenSecretRef,omitzero"`
	// The URL of the external Garage's S3 API, which is written to the Secrets of keys. The default is the admin
	// API's host with the port `s3Api.bindPort`.
	S3Endpoint string `json:"s3Endpoint,omitempty"`
}

// ClusterRef refers to a GarageCluster in the same namespace.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ClusterRef struct {
	// The name of the GarageCluster, which must be in the same namespace.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// IsEdgeGateway reports whether the cluster runs gateways that join the Garage in connectTo.
func (s GarageClusterSpec) IsEdgeGateway() bool {
	if s.ConnectTo == nil {
		return false
	}
	if s.Gateway == nil {
		return s.ConnectTo.ClusterRef != nil && s.ConnectTo.AdminAPIEndpoint == ""
	}
	return s.ConnectTo.ClusterRef != nil || s.ConnectTo.RPCSecretRef != nil
}

// IsExternal reports whether the cluster runs no nodes, and only stands for the Garage in connectTo.
func (s GarageClusterSpec) IsExternal() bool { return s.ConnectTo != nil && !s.IsEdgeGateway() }

// RemoteCluster is another site of a federated Garage.
//
// +kubebuilder:pruning:PreserveUnknownFields
type RemoteCluster struct {
	// The name by which status messages refer to the site.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// The Garage zone of the site's nodes. Each site needs a different zone.
	// +kubebuilder:validation:MinLength=1
	Zone string `json:"zone"`
	// The connection to the site's admin API, from which the operator learns the site's nodes.
	Connection Connection `json:"connection"`
}

// Connection describes how to call another site's admin API.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Connection struct {
	// The URL of the site's admin API.
	AdminAPIEndpoint string `json:"adminApiEndpoint"`
	// The Secret with a token that may call GetClusterStatus and GetClusterLayout at the site. Without it, the
	// operator does not call the site.
	AdminTokenSecretRef *meta.SecretKey `json:"adminTokenSecretRef,omitempty"`
}
