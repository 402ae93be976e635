package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
)

// The annotations in which a v1beta1 GarageCluster carries what only v1beta2 can say. They are never stored.
const (
	// ReservedPrefix starts each of them.
	ReservedPrefix    = meta.Group + "/v1beta2-"
	PoolsAnnotation   = ReservedPrefix + "node-local-pools"
	GatewayAnnotation = ReservedPrefix + "gateway-tier"
	// OtherAnnotation holds unsupported fields whose names mean something else in v1beta1.
	OtherAnnotation = ReservedPrefix + "other-fields"
	// MarkerAnnotation says which of the first two there are.
	MarkerAnnotation = ReservedPrefix + "only"
)

// GarageCluster is the v1beta2 kind with one tier, for older clients.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=gc,categories=garage
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$')",message="the name starts those of Services: use up to 40 letters, digits and dashes, starting with a letter"
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GarageCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What is asked for.
	Spec GarageClusterSpec `json:"spec"`
	// What there is.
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

// GarageClusterSpec describes a Garage with one tier.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="has(self.connectTo) == has(oldSelf.connectTo)",message="connectTo cannot be added or removed: the buckets and keys are in the Garage that this is now"
type GarageClusterSpec struct {
	// Whether the tier is of gateways. It cannot change.
	// +kubebuilder:default=false
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="gateway cannot change: use v1beta2 to add or remove a tier"
	Gateway bool `json:"gateway,omitempty"`
	// How many nodes it has.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=256
	Replicas *int32 `json:"replicas,omitempty"`
	// Their claims.
	Storage *meta.Volumes `json:"storage,omitempty"`
	// Each container's requests and limits.
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// As in v1beta2.
	Image string `json:"image,omitempty"`
	// As in v1beta2.
	Zone string `json:"zone,omitempty"`
	// As in v1beta2.
	// +kubebuilder:default={}
	Replication v1beta2.Replication `json:"replication,omitzero"`
	// As in v1beta2.
	// +kubebuilder:validation:Enum=Auto;Manual
	// +kubebuilder:default=Auto
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="layoutPolicy cannot change: every storage node would be replaced"
	LayoutPolicy v1beta2.LayoutPolicy `json:"layoutPolicy,omitempty"`
	// As in v1beta2.
	// +kubebuilder:default={}
	Network v1beta2.Network `json:"network,omitzero"`
	// As in v1beta2.
	// +kubebuilder:default={}
	S3API v1beta2.S3API `json:"s3Api,omitzero"`
	// As in v1beta2.
	// +kubebuilder:default={}
	Admin v1beta2.Admin `json:"admin,omitzero"`
	// As in v1beta2.
	ConnectTo *v1beta2.ConnectTo `json:"connectTo,omitempty"`
	// As in v1beta2.
	// +listType=map
	// +listMapKey=name
	RemoteClusters []v1beta2.RemoteCluster `json:"remoteClusters,omitempty"`
	// As in v1beta2.
	Maintenance v1beta2.Maintenance `json:"maintenance,omitzero"`
}
