package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// GarageNode is one node of a GarageCluster whose layoutPolicy is Manual, or of a node-local pool.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=gn,categories=garage
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([a-z0-9-]{0,50}[a-z0-9])?$')",message="the name is also a StatefulSet's: use up to 52 letters, digits and dashes, starting with a letter"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterRef.name`
// +kubebuilder:printcolumn:name="Zone",type=string,JSONPath=`.spec.zone`
// +kubebuilder:printcolumn:name="Capacity",type=string,JSONPath=`.spec.capacity`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GarageNode struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What is asked for.
	Spec GarageNodeSpec `json:"spec"`
	// What there is.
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

// GarageNodeSpec describes a node and its role. Its cluster must be in the same namespace.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="self.gateway != has(self.capacity)",message="set capacity, or gateway: true"
// +kubebuilder:validation:XValidation:rule="has(self.external) == has(self.nodeId)",message="an external node needs nodeId, and no other takes it"
// +kubebuilder:validation:XValidation:rule="!has(self.external) || !(has(self.storage) || has(self.resources))",message="an external node has no pod: remove storage and resources"
// +kubebuilder:validation:XValidation:rule="has(self.nodeId) == has(oldSelf.nodeId) && (!has(self.nodeId) || self.nodeId == oldSelf.nodeId)",message="nodeId cannot change: add another GarageNode, and delete this one"
type GarageNodeSpec struct {
	// The GarageCluster. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterRef cannot change: what is in one Garage cannot move to another"
	ClusterRef Ref `json:"clusterRef"`
	// Where the node is. Garage puts an object's copies in as many zones as it can.
	// +kubebuilder:validation:MinLength=1
	Zone string `json:"zone"`
	// How much it is to store, and the default size of its data claim.
	Capacity *resource.Quantity `json:"capacity,omitempty"`
	// Serves requests, and stores no objects. It cannot change.
	// +kubebuilder:default=false
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="gateway cannot change: add another GarageNode, and delete this one"
	Gateway bool `json:"gateway,omitempty"`
	// Words that Garage shows beside it.
	Tags []string `json:"tags,omitempty"`
	// Its claims. A gateway has only the first.
	Storage meta.Volumes `json:"storage,omitzero"`
	// Its container's requests and limits.
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
	// Where a node that the operator does not run listens. It needs the cluster's RPC secret.
	External *External `json:"external,omitempty"`
	// An external node's ID, from `garage node id`.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{64}$`
	// +kubebuilder:validation:MaxLength=64
	NodeID string `json:"nodeId,omitempty"`
	// `NodeLocalPool` for a node of a pool. Only the operator writes those.
	Backing string `json:"backing,omitempty"`
	// That pool.
	NodeLocalPoolName string `json:"nodeLocalPoolName,omitempty"`
	// The Kubernetes node that it is on.
	KubernetesNodeName string `json:"kubernetesNodeName,omitempty"`

	// Problem says what was stored in the spec that is not above.
	Problem string `json:"-"`
}

// BackingPool is the backing of a pool's node.
const BackingPool = "NodeLocalPool"

// External is a node's RPC address.
//
// +kubebuilder:pruning:PreserveUnknownFields
type External struct {
	// A host name or IP address.
	// +kubebuilder:validation:MinLength=1
	Address string `json:"address"`
	// The default is 3901.
	// +kubebuilder:default=3901
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
}

// GarageNodeStatus is what Garage reports of the node.
type GarageNodeStatus struct {
	meta.Summary `json:",inline"`
	// Its ID.
	NodeID string `json:"nodeId,omitempty"`
	// Whether it is up.
	Connected bool `json:"connected,omitempty"`
	// Whether it has a role.
	InLayout bool `json:"inLayout,omitempty"`
}
