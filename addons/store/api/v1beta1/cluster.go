package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
)

// The annotations in which a v1beta1 GarageCluster carries the fields that only v1beta2 has. Conversion
// adds and removes them, so they are never stored.
const (
	// ReservedPrefix is the prefix of all of these annotations.
	ReservedPrefix    = meta.Group + "/v1beta2-"
	PoolsAnnotation   = ReservedPrefix + "node-local-pools"
	GatewayAnnotation = ReservedPrefix + "gateway-tier"
	// OtherAnnotation holds fields that v1beta2 does not support, and whose names have a meaning in v1beta1.
	OtherAnnotation = ReservedPrefix + "other-fields"
	// MarkerAnnotation lists which of PoolsAnnotation and GatewayAnnotation are present.
	MarkerAnnotation = ReservedPrefix + "only"
)

// GarageCluster is the older version of the v1beta2 GarageCluster. It describes a single tier of nodes.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=gc,categories=garage
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$')",message="the name is the prefix of Service names: use up to 40 letters, digits and dashes, starting with a letter"
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GarageCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the cluster.
	Spec GarageClusterSpec `json:"spec"`
	// The observed state of the cluster.
	// +optional
	Status v1beta2.GarageClusterStatus `json:"status,omitzero"`
}

// GarageClusterList is a list of GarageClusters.
//
// +kubebuilder:object:root=true
type GarageClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GarageCluster `json:"items"`
}

// GarageClusterSpec describes a Garage cluster with a single tier of nodes.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="has(self.connectTo) == has(oldSelf.connectTo)",message="connectTo cannot be added or removed: the existing buckets and keys would stay in the current Garage"
// +kubebuilder:validation:XValidation:rule="(has(self.connectTo) && (!has(self.connectTo.adminApiEndpoint) || has(self.gateway) && self.gateway && (has(self.connectTo.clusterRef) || has(self.connectTo.rpcSecretRef)))) == (has(oldSelf.connectTo) && (!has(oldSelf.connectTo.adminApiEndpoint) || has(oldSelf.gateway) && oldSelf.gateway && (has(oldSelf.connectTo.clusterRef) || has(oldSelf.connectTo.rpcSecretRef))))",message="whether the cluster is an edge gateway cannot change: gateway, connectTo.clusterRef and connectTo.rpcSecretRef decide that"
// +kubebuilder:validation:XValidation:rule="(has(self.storage) && has(self.storage.layoutPolicy) && self.storage.layoutPolicy == 'Manual') == (has(oldSelf.storage) && has(oldSelf.storage.layoutPolicy) && oldSelf.storage.layoutPolicy == 'Manual')",message="storage.layoutPolicy cannot change: every storage node would be replaced"
type GarageClusterSpec struct {
	// If true, the nodes are gateways, which store no objects. It cannot be changed.
	// +kubebuilder:default=false
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="gateway cannot change: use v1beta2 to add or remove a tier"
	Gateway bool `json:"gateway,omitempty"`
	// The number of nodes.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=256
	Replicas *int32 `json:"replicas,omitempty"`
	// The volumes of each node.
	Storage            *ClusterStorage `json:"storage,omitempty"`
	v1beta2.Scheduling `json:",inline"`
	// The resource requests and limits of each node's container.
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// The Garage image, as in v1beta2.
	Image string `json:"image,omitempty"`
	// The Garage zone of the nodes, as in v1beta2.
	Zone string `json:"zone,omitempty"`
	// The replication settings, as in v1beta2.
	// +kubebuilder:default={}
	Replication v1beta2.Replication `json:"replication,omitzero"`
	// Where the storage nodes come from, as in v1beta2.
	// +kubebuilder:validation:Enum=Auto;Manual
	// +kubebuilder:default=Auto
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="layoutPolicy cannot change: every storage node would be replaced"
	LayoutPolicy v1beta2.LayoutPolicy `json:"layoutPolicy,omitempty"`
	// The settings for connections between nodes, as in v1beta2.
	// +kubebuilder:default={}
	Network v1beta2.Network `json:"network,omitzero"`
	// The settings of the S3 API, as in v1beta2.
	// +kubebuilder:default={}
	S3API v1beta2.S3API `json:"s3Api,omitzero"`
	// The settings of the admin API, as in v1beta2.
	// +kubebuilder:default={}
	Admin v1beta2.Admin `json:"admin,omitzero"`
	// An external Garage to use, as in v1beta2.
	ConnectTo *v1beta2.ConnectTo `json:"connectTo,omitempty"`
	// The other sites of a federated Garage, as in v1beta2.
	// +listType=map
	// +listMapKey=name
	RemoteClusters []v1beta2.RemoteCluster `json:"remoteClusters,omitempty"`
	// The settings for manual maintenance, as in v1beta2.
	Maintenance v1beta2.Maintenance `json:"maintenance,omitzero"`
	// Where the zone of each storage node comes from, as in v1beta2.
	ZoneFrom *v1beta2.ZoneSource `json:"zoneFrom,omitempty"`
	// Additional conditions for a layout change, as in v1beta2.
	LayoutManagement v1beta2.LayoutManagement `json:"layoutManagement,omitzero"`
	// What deleting the cluster does, as in v1beta2.
	DeletionPolicy string `json:"deletionPolicy,omitempty"`
	// The settings of the metadata database, as in v1beta2.
	Database v1beta2.Database `json:"database,omitzero"`
	// Exposes the nodes' RPC ports, as in v1beta2.
	PublicEndpoint *v1beta2.PublicEndpoint `json:"publicEndpoint,omitempty"`
	// The endpoint that serves websites, as in v1beta2.
	WebAPI *v1beta2.WebAPI `json:"webApi,omitempty"`
}

// ClusterStorage describes the volumes of a cluster's nodes.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ClusterStorage struct {
	meta.Volumes `json:",inline"`
	// Whether the cluster accepts GarageNodes, as in v1beta2.
	// +kubebuilder:validation:Enum=Auto;Manual
	LayoutPolicy v1beta2.LayoutPolicy `json:"layoutPolicy,omitempty"`
}
