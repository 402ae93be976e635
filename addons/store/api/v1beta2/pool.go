package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeLocalPool runs a storage node on each selected Kubernetes node, using that node's local disks.
//
// +kubebuilder:pruning:PreserveUnknownFields
type NodeLocalPool struct {
	// The name of the pool. It is also the suffix of the name of the pool's DaemonSet.
	// +kubebuilder:validation:Pattern=`^[a-z]([a-z0-9-]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=40
	Name string `json:"name"`
	// Selects the Kubernetes nodes by their labels. If a Kubernetes node stops matching, its storage node is
	// drained.
	Selector metav1.LabelSelector `json:"selector"`
	// The amount of data that each of the pool's nodes should store.
	Capacity resource.Quantity `json:"capacity"`
	// The directory that holds each node's identity and its index of objects.
	Metadata HostPath `json:"metadata"`
	// The directory that holds the contents of the objects.
	Data HostPath `json:"data"`
	// The settings for connections from other sites.
	Network PoolNetwork `json:"network,omitzero"`
	// The settings of the pool's pods.
	PodTemplate PoolPodTemplate `json:"podTemplate,omitzero"`
}

// PoolNetwork configures the connections to a pool's members.
//
// +kubebuilder:pruning:PreserveUnknownFields
type PoolNetwork struct {
	// The `host:port` at which other sites reach each member. It must contain `{nodeName}`, which is replaced with
	// the name of the Kubernetes node. The address is published in the tag `rpc-address:` of the member's role.
	RPCPublicAddrTemplate string `json:"rpcPublicAddrTemplate,omitempty"`
}

// PoolPodTemplate configures a pool's pods.
//
// +kubebuilder:pruning:PreserveUnknownFields
type PoolPodTemplate struct {
	// The resource requests and limits of each member's container. The default is `storage.resources`.
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
	// The PriorityClass of the pods. The classes whose names start with `system-` are rejected.
	PriorityClassName string `json:"priorityClassName,omitempty"`
}

// HostPath is a directory on each of a pool's Kubernetes nodes.
//
// +kubebuilder:pruning:PreserveUnknownFields
type HostPath struct {
	// The absolute path of a directory that root owns and that nothing else uses. It cannot be changed.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="hostPath cannot change: the nodes would lose their identities and data. Add another pool, and move nodes to it by their labels"
	HostPath string `json:"hostPath"`
	// The type of the hostPath volume. With `Directory`, the default, the directory must already exist.
	// +kubebuilder:validation:Enum=Directory;DirectoryOrCreate
	// +kubebuilder:default=Directory
	HostPathType corev1.HostPathType `json:"hostPathType,omitempty"`
}

// Pools returns the node-local pools, or nil if the spec has no storage tier.
func (s GarageClusterSpec) Pools() []NodeLocalPool {
	if s.Storage == nil {
		return nil
	}
	return s.Storage.NodeLocalPools
}
