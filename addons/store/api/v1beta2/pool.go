package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeLocalPool is a storage node on each of some Kubernetes nodes, on their own disks.
//
// +kubebuilder:pruning:PreserveUnknownFields
type NodeLocalPool struct {
	// It ends the DaemonSet's name.
	// +kubebuilder:validation:Pattern=`^[a-z]([a-z0-9-]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=40
	Name string `json:"name"`
	// The Kubernetes nodes. One that no longer matches is drained.
	Selector metav1.LabelSelector `json:"selector"`
	// How much each is to store.
	Capacity resource.Quantity `json:"capacity"`
	// Holds each node's identity and its index of objects.
	Metadata HostPath `json:"metadata"`
	// Holds the objects' contents.
	Data HostPath `json:"data"`
}

// HostPath is a directory of each Kubernetes node.
//
// +kubebuilder:pruning:PreserveUnknownFields
type HostPath struct {
	// A directory that root owns, and that nothing else uses. It cannot change.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="hostPath cannot change: the nodes would lose their identities and data. Add another pool, and move nodes to it by their labels"
	HostPath string `json:"hostPath"`
	// The default is `Directory`, which has to exist.
	// +kubebuilder:validation:Enum=Directory;DirectoryOrCreate
	// +kubebuilder:default=Directory
	HostPathType corev1.HostPathType `json:"hostPathType,omitempty"`
}

// Pools returns the spec's, if it has a storage tier.
func (s GarageClusterSpec) Pools() []NodeLocalPool {
	if s.Storage == nil {
		return nil
	}
	return s.Storage.NodeLocalPools
}
