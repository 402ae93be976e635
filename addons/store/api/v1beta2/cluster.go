package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// ConnectNodesAnnotation lists nodes to connect to, as id@host:port with commas between. It is
// removed once that is done.
const ConnectNodesAnnotation = meta.Group + "/connect-nodes"

// LostNodesAnnotation lists leaving nodes that will not return to hand over their data, by the
// first 16 digits of their IDs or more, with commas between. Each is removed unless its node is down.
const LostNodesAnnotation = meta.Group + "/lost-nodes"

// GarageCluster is a Garage that the operator runs, or one that it only connects to.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=gc,categories=garage
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:subresource:scale:specpath=.spec.storage.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$')",message="the name starts those of Services: use up to 40 letters, digits and dashes, starting with a letter"
// +kubebuilder:printcolumn:name="Storage",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Health",type=string,JSONPath=`.status.health.status`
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
	Status GarageClusterStatus `json:"status,omitzero"`
}

// GarageClusterList is a list of GarageClusters.
//
// +kubebuilder:object:root=true
type GarageClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GarageCluster `json:"items"`
}

// GarageClusterSpec describes a Garage.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="has(self.connectTo) == has(oldSelf.connectTo)",message="connectTo cannot be added or removed: the buckets and keys are in the Garage that this is now"
type GarageClusterSpec struct {
	// A Garage 2 image, with the program at `/garage`. The default is the chart's `store.garage.image`.
	Image string `json:"image,omitempty"`
	// The zone of the tiers' nodes. The default is `default`.
	Zone string `json:"zone,omitempty"`
	// How objects are copied.
	// +kubebuilder:default={}
	Replication Replication `json:"replication,omitzero"`
	// Where storage nodes come from: the storage tier for `Auto`, and GarageNodes for `Manual`. It cannot change.
	// +kubebuilder:validation:Enum=Auto;Manual
	// +kubebuilder:default=Auto
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="layoutPolicy cannot change: every storage node would be replaced"
	LayoutPolicy LayoutPolicy `json:"layoutPolicy,omitempty"`
	// The nodes that store objects.
	Storage *Storage `json:"storage,omitempty"`
	// Nodes that only serve requests.
	Gateway *Gateway `json:"gateway,omitempty"`
	// How nodes reach each other.
	// +kubebuilder:default={}
	Network Network `json:"network,omitzero"`
	// The S3 API.
	// +kubebuilder:default={}
	S3API S3API `json:"s3Api,omitzero"`
	// The admin API.
	// +kubebuilder:default={}
	Admin Admin `json:"admin,omitzero"`
	// A Garage that runs elsewhere, in place of any nodes. Its layout is left alone.
	ConnectTo *ConnectTo `json:"connectTo,omitempty"`
	// The other sites of one Garage, which all have the same RPC secret and replication factor.
	// +listType=map
	// +listMapKey=name
	RemoteClusters []RemoteCluster `json:"remoteClusters,omitempty"`
	// For work by hand.
	Maintenance Maintenance `json:"maintenance,omitzero"`

	// Problem says what was stored in the spec that is not above.
	Problem string `json:"-"`
}

// LayoutPolicy says where storage nodes come from.
type LayoutPolicy string

// The policies.
const (
	LayoutAuto   LayoutPolicy = "Auto"
	LayoutManual LayoutPolicy = "Manual"
)

// Replication says how objects are copied.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Replication struct {
	// How many nodes hold each object. The default is 3. It cannot change.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=7
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="replication.factor cannot change: Garage would have to discard its layout, which risks the data"
	Factor int32 `json:"factor,omitempty"`
	// `consistent`, the default, reads and writes a majority of the copies. `degraded` reads one,
	// and `dangerous` also writes one.
	// +kubebuilder:validation:Enum=consistent;degraded;dangerous
	// +kubebuilder:default=consistent
	ConsistencyMode string `json:"consistencyMode,omitempty"`
}

// Storage is the tier that stores objects.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Storage struct {
	// How many nodes. The default is 3, and `kubectl scale` sets it.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=256
	Replicas     *int32 `json:"replicas,omitempty"`
	meta.Volumes `json:",inline"`
	// More nodes, on Kubernetes nodes' own disks.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	NodeLocalPools []NodeLocalPool `json:"nodeLocalPools,omitempty"`
	// Each container's requests and limits.
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
}

// Gateway is the tier that stores no objects.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Gateway struct {
	// How many nodes. The default is 2.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=256
	Replicas *int32 `json:"replicas,omitempty"`
	// Holds the node's identity.
	Metadata meta.Volume `json:"metadata,omitzero"`
	// Each container's requests and limits.
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
}

// Maintenance pauses the operator.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Maintenance struct {
	// Leaves the nodes and the layout as they are. Status, buckets and keys are still kept.
	Suspended bool `json:"suspended,omitempty"`
}
