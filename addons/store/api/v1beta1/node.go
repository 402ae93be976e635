package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// GarageNode is one Garage node. It belongs to a GarageCluster whose layoutPolicy is Manual, or to a
// node-local pool.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=gn,categories=garage
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([a-z0-9-]{0,50}[a-z0-9])?$')",message="the name is also used for a StatefulSet: use up to 52 letters, digits and dashes, starting with a letter"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterRef.name`
// +kubebuilder:printcolumn:name="Zone",type=string,JSONPath=`.spec.zone`
// +kubebuilder:printcolumn:name="Capacity",type=string,JSONPath=`.spec.capacity`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GarageNode struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the node.
	Spec GarageNodeSpec `json:"spec"`
	// The observed state of the node.
	// +optional
	Status GarageNodeStatus `json:"status,omitzero"`
}

// GarageNodeList is a list of GarageNodes.
//
// +kubebuilder:object:root=true
type GarageNodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GarageNode `json:"items"`
}

// GarageNodeSpec describes a node and its role in the layout.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="self.gateway != has(self.capacity)",message="set capacity, or gateway: true"
// +kubebuilder:validation:XValidation:rule="has(self.external) == has(self.nodeId)",message="nodeId must be set for an external node, and only for an external node"
// +kubebuilder:validation:XValidation:rule="!has(self.external) || !(has(self.storage) || has(self.resources))",message="an external node has no pod: remove storage and resources"
// +kubebuilder:validation:XValidation:rule="has(self.nodeId) == has(oldSelf.nodeId) && (!has(self.nodeId) || self.nodeId == oldSelf.nodeId)",message="nodeId cannot change: add another GarageNode, and delete this one"
type GarageNodeSpec struct {
	// The GarageCluster that the node belongs to. It must be in the same namespace, and cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterRef cannot change: nothing can be moved from one Garage to another"
	ClusterRef Ref `json:"clusterRef"`
	// The Garage zone of the node. Garage spreads the copies of an object over as many zones as it can.
	// +kubebuilder:validation:MinLength=1
	Zone string `json:"zone"`
	// The amount of data that the node should store. It is also the default size of the node's data PVC.
	Capacity *resource.Quantity `json:"capacity,omitempty"`
	// If true, the node serves requests but stores no objects. It cannot be changed.
	// +kubebuilder:default=false
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="gateway cannot change: add another GarageNode, and delete this one"
	Gateway bool `json:"gateway,omitempty"`
	// Tags that Garage shows next to the node.
	Tags []string `json:"tags,omitempty"`
	// The volumes of the node. A gateway has only the metadata volume.
	Storage NodeStorage `json:"storage,omitzero"`
	NodePod `json:",inline"`
	// The settings for manual maintenance.
	Maintenance NodeMaintenance `json:"maintenance,omitzero"`
	// The resource requests and limits of the node's container.
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
	// The RPC address of a node that the operator does not run. That node must use the cluster's RPC secret.
	External *External `json:"external,omitempty"`
	// The ID of an external node, as printed by `garage node id`.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{64}$`
	// +kubebuilder:validation:MaxLength=64
	NodeID string `json:"nodeId,omitempty"`
	// Set to `NodeLocalPool` if the node belongs to a pool. Only the operator writes such GarageNodes.
	Backing string `json:"backing,omitempty"`
	// The name of the pool that the node belongs to. Only the operator sets it.
	NodeLocalPoolName string `json:"nodeLocalPoolName,omitempty"`
	// The Kubernetes node that a pool's node runs on. Only the operator sets it.
	KubernetesNodeName string `json:"kubernetesNodeName,omitempty"`

	// Problem describes the unknown or malformed fields of the stored spec. It is empty if there are none.
	Problem string `json:"-"`
}

// BackingPool is the spec.backing of a node that belongs to a pool.
const BackingPool = "NodeLocalPool"

// External is the RPC address of a node that the operator does not run.
//
// +kubebuilder:pruning:PreserveUnknownFields
type External struct {
	// The host name or IP address of the node.
	// +kubebuilder:validation:MinLength=1
	Address string `json:"address"`
	// The RPC port of the node. The default is 3901.
	// +kubebuilder:default=3901
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
}

// GarageNodeStatus is the observed state of a node.
type GarageNodeStatus struct {
	meta.Summary `json:",inline"`
	// The ID of the node in Garage.
	NodeID string `json:"nodeId,omitempty"`
	// True if the node is up.
	Connected bool `json:"connected,omitempty"`
	// True if the node has a role in the layout.
	InLayout bool `json:"inLayout,omitempty"`
}
