package v1beta2

import "github.com/stocktake-k8s/stocktake/addons/store/api/meta"

// Network says how nodes reach each other.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Network struct {
	// The default is 3901. It cannot change.
	// +kubebuilder:default=3901
	// +kubebuilder:validation:Minimum=1024
	// +kubebuilder:validation:Maximum=65535
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a port cannot change: nodes and clients would lose each other mid-rollout"
	RPCBindPort int32 `json:"rpcBindPort,omitempty"`
	// The `host:port` that a node of the storage tier gives its peers, with `{ordinal}` for its number.
	// The default is the address of its own Service.
	RPCPublicAddr string `json:"rpcPublicAddr,omitempty"`
	// The 64 hex digits that the nodes share. The default is made once, as the Secret `<name>-rpc-secret`.
	RPCSecretRef *meta.SecretKey `json:"rpcSecretRef,omitempty"`
	// Nodes of a Garage to join, as `id@host:port`. No first layout is made until one answers,
	// so give that Garage's `rpcSecretRef` from the start.
	// +kubebuilder:validation:items:Pattern=`^[0-9a-f]{64}@\S+:[0-9]+$`
	BootstrapPeers []string `json:"bootstrapPeers,omitempty"`
}

// S3API configures what clients reach.
//
// +kubebuilder:pruning:PreserveUnknownFields
type S3API struct {
	// The default is 3900. It cannot change.
	// +kubebuilder:default=3900
	// +kubebuilder:validation:Minimum=1024
	// +kubebuilder:validation:Maximum=65535
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a port cannot change: nodes and clients would lose each other mid-rollout"
	BindPort int32 `json:"bindPort,omitempty"`
	// The region that clients sign for. The default is `garage`.
	// +kubebuilder:default=garage
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9._-]+$`
	Region string `json:"region,omitempty"`
}

// Admin configures what the operator reaches.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Admin struct {
	// The default is 3903. It cannot change.
	// +kubebuilder:default=3903
	// +kubebuilder:validation:Minimum=1024
	// +kubebuilder:validation:Maximum=65535
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a port cannot change: nodes and clients would lose each other mid-rollout"
	BindPort int32 `json:"bindPort,omitempty"`
	// The token, which cannot hold a dot. The default is made once, as the Secret `<name>-admin-token`. A new one rolls the nodes.
	AdminTokenSecretRef *meta.SecretKey `json:"adminTokenSecretRef,omitempty"`
}

// ConnectTo leads to a Garage that runs elsewhere.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ConnectTo struct {
	// The URL of its admin API.
	AdminAPIEndpoint string `json:"adminApiEndpoint"`
	// A token for that API.
	AdminTokenSecretRef meta.SecretKey `json:"adminTokenSecretRef"`
	// The URL of its S3 API, for the keys' Secrets. The default is the admin API's host, at `s3Api.bindPort`.
	S3Endpoint string `json:"s3Endpoint,omitempty"`
}

// RemoteCluster is another site of the same Garage.
//
// +kubebuilder:pruning:PreserveUnknownFields
type RemoteCluster struct {
	// Names it in messages.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// The zone of its nodes, which no other site has.
	// +kubebuilder:validation:MinLength=1
	Zone string `json:"zone"`
	// How to ask it for its nodes.
	Connection Connection `json:"connection"`
}

// Connection leads to another site's admin API.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Connection struct {
	// The API's URL.
	AdminAPIEndpoint string `json:"adminApiEndpoint"`
	// A token that may call GetClusterStatus and GetClusterLayout. The default is this cluster's own.
	AdminTokenSecretRef *meta.SecretKey `json:"adminTokenSecretRef,omitempty"`
}
