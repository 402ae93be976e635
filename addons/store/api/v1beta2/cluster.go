package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// ConnectNodesAnnotation asks the operator to connect to other nodes. Its value is a comma-separated list of
// id@host:port. The operator removes the annotation once it has connected to all of them.
const ConnectNodesAnnotation = meta.Group + "/connect-nodes"

// LostNodesAnnotation declares that some leaving nodes will never return to hand over their data. Its value is
// a comma-separated list of node IDs, each at least 16 digits long. The operator removes an ID once its node
// is retired or responds again.
const LostNodesAnnotation = meta.Group + "/lost-nodes"

// GarageCluster is a Garage cluster that the operator runs, or an external one that it only connects to.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=gc,categories=garage
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:subresource:scale:specpath=.spec.storage.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$')",message="the name is the prefix of Service names: use up to 40 letters, digits and dashes, starting with a letter"
// +kubebuilder:printcolumn:name="Storage",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Health",type=string,JSONPath=`.status.health.status`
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

// GarageClusterSpec describes a Garage cluster.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="has(self.connectTo) == has(oldSelf.connectTo)",message="connectTo cannot be added or removed: the existing buckets and keys would stay in the current Garage"
// +kubebuilder:validation:XValidation:rule="(has(self.connectTo) && (!has(self.connectTo.adminApiEndpoint) || has(self.gateway) && (has(self.connectTo.clusterRef) || has(self.connectTo.rpcSecretRef)))) == (has(oldSelf.connectTo) && (!has(oldSelf.connectTo.adminApiEndpoint) || has(oldSelf.gateway) && (has(oldSelf.connectTo.clusterRef) || has(oldSelf.connectTo.rpcSecretRef))))",message="whether the cluster is an edge gateway cannot change: gateway, connectTo.clusterRef and connectTo.rpcSecretRef decide that"
// +kubebuilder:validation:XValidation:rule="(has(self.storage) && has(self.storage.layoutPolicy) && self.storage.layoutPolicy == 'Manual') == (has(oldSelf.storage) && has(oldSelf.storage.layoutPolicy) && oldSelf.storage.layoutPolicy == 'Manual')",message="storage.layoutPolicy cannot change: every storage node would be replaced"
type GarageClusterSpec struct {
	// The container image. It must contain Garage 2 at `/garage`. The default is the chart's `store.garage.image`.
	Image string `json:"image,omitempty"`
	// The Garage zone of the storage tier, the gateway tier and the pools. The default is `default`.
	Zone string `json:"zone,omitempty"`
	// Takes the zone of each node of the storage tier and the pools from a label of its Kubernetes node. A node
	// whose Kubernetes node lacks the label is in `zone`.
	ZoneFrom *ZoneSource `json:"zoneFrom,omitempty"`
	// The replication settings.
	// +kubebuilder:default={}
	Replication Replication `json:"replication,omitzero"`
	// Where the storage nodes come from. With `Auto`, the default, they come from `storage`. With `Manual` they
	// come from GarageNodes. It cannot be changed.
	// +kubebuilder:validation:Enum=Auto;Manual
	// +kubebuilder:default=Auto
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="layoutPolicy cannot change: every storage node would be replaced"
	LayoutPolicy LayoutPolicy `json:"layoutPolicy,omitempty"`
	// Additional conditions for a layout change.
	LayoutManagement LayoutManagement `json:"layoutManagement,omitzero"`
	// What deleting the cluster does. It must be `Destroy`, the default: the nodes stop without handing over their
	// data, and their PVCs and host paths are kept.
	DeletionPolicy string `json:"deletionPolicy,omitempty"`
	// The settings of the metadata database.
	Database Database `json:"database,omitzero"`
	// The storage tier, whose nodes store the objects.
	Storage *Storage `json:"storage,omitempty"`
	// The gateway tier, whose nodes serve requests but store no objects.
	Gateway *Gateway `json:"gateway,omitempty"`
	// The settings for connections between nodes.
	// +kubebuilder:default={}
	Network Network `json:"network,omitzero"`
	// Exposes the RPC port of each node of the storage tier outside the Kubernetes cluster. In a cluster without
	// that tier, it exposes the gateways.
	PublicEndpoint *PublicEndpoint `json:"publicEndpoint,omitempty"`
	// The endpoint that serves buckets as websites. Without this field, the nodes serve no websites.
	WebAPI *WebAPI `json:"webApi,omitempty"`
	// The settings of the S3 API.
	// +kubebuilder:default={}
	S3API S3API `json:"s3Api,omitzero"`
	// The settings of the admin API.
	// +kubebuilder:default={}
	Admin Admin `json:"admin,omitzero"`
	// Another Garage. With `clusterRef` or `rpcSecretRef`, the gateway tier joins it. Otherwise the operator uses it
	// instead of running nodes, and does not change its layout.
	ConnectTo *ConnectTo `json:"connectTo,omitempty"`
	// The other sites of a federated Garage. All sites must have the same RPC secret and replication factor.
	// +listType=map
	// +listMapKey=name
	RemoteClusters []RemoteCluster `json:"remoteClusters,omitempty"`
	// The settings for manual maintenance.
	Maintenance Maintenance `json:"maintenance,omitzero"`

	// Problem describes the unknown or malformed fields of the stored spec. It is empty if there are none.
	Problem string `json:"-"`
}

// LayoutPolicy decides where a cluster's storage nodes come from.
type LayoutPolicy string

// The layout policies.
const (
	LayoutAuto   LayoutPolicy = "Auto"
	LayoutManual LayoutPolicy = "Manual"
)

// Replication configures how Garage replicates objects.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Replication struct {
	// The number of nodes that hold a copy of each object. The default is 3. It cannot be changed.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=7
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="replication.factor cannot change: Garage would have to discard its layout, which risks the data"
	Factor int32 `json:"factor,omitempty"`
	// How many copies a request needs. With `consistent`, the default, reads and writes need a majority. With
	// `degraded`, a read needs only one copy. With `dangerous`, a write also needs only one.
	// +kubebuilder:validation:Enum=consistent;degraded;dangerous
	// +kubebuilder:default=consistent
	ConsistencyMode string `json:"consistencyMode,omitempty"`
	// Over how many zones the copies of an object are spread. With `Maximum`, as many as possible. With `AtLeast`,
	// `zoneRedundancyMinZones` or more. By default the layout keeps its setting, which starts as `Maximum`.
	// +kubebuilder:validation:Enum=Maximum;AtLeast
	ZoneRedundancyMode string `json:"zoneRedundancyMode,omitempty"`
	// The number of zones for the mode `AtLeast`, which requires it. It must not exceed `factor`.
	// +kubebuilder:validation:Minimum=1
	ZoneRedundancyMinZones int32 `json:"zoneRedundancyMinZones,omitempty"`
}

// Storage describes the tier of nodes that store objects.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Storage struct {
	// The number of storage nodes outside pools. The default is 3. `kubectl scale` sets this field.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=256
	Replicas     *int32 `json:"replicas,omitempty"`
	meta.Volumes `json:",inline"`
	Scheduling   `json:",inline"`
	// With `Manual`, the cluster accepts GarageNodes in addition to its pools, and `replicas` must be 0. The default
	// is `Auto`. It cannot be changed.
	// +kubebuilder:validation:Enum=Auto;Manual
	LayoutPolicy LayoutPolicy `json:"layoutPolicy,omitempty"`
	// Pools of additional storage nodes, which use the local disks of Kubernetes nodes.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	NodeLocalPools []NodeLocalPool `json:"nodeLocalPools,omitempty"`
	// The resource requests and limits of each storage node's container.
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
}

// Gateway describes the tier of nodes that serve requests but store no objects.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Gateway struct {
	// The number of gateway nodes. The default is 2.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=256
	Replicas   *int32 `json:"replicas,omitempty"`
	Scheduling `json:",inline"`
	// The `host:port` that each gateway advertises to its peers. `{ordinal}` is replaced with the gateway's number.
	RPCPublicAddr string `json:"rpcPublicAddr,omitempty"`
	// The volume that holds the node's identity.
	Metadata meta.Volume `json:"metadata,omitzero"`
	// The resource requests and limits of each gateway's container.
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
}

// Maintenance pauses the operator's changes to a cluster.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Maintenance struct {
	// If true, the operator does not change the nodes or the layout. It still updates the status, and still
	// reconciles buckets and keys.
	Suspended bool `json:"suspended,omitempty"`
}
