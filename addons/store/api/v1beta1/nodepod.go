package v1beta1

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
)

// AllowNodesLabel lets GarageNodes run as a ServiceAccount that has this label with the value "true".
const AllowNodesLabel = meta.Group + "/allow-nodes"

// NodePod holds the settings that only a node that the operator runs can have.
type NodePod struct {
	// The pull policy of the Garage image.
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`
	// The ServiceAccount of the pod. It must have the label `garage.rajsingh.info/allow-nodes: "true"`. Its token
	// is not mounted.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// The user and the groups of the pod. The defaults come from the chart's `store.garage`.
	SecurityContext PodSecurityContext `json:"securityContext,omitzero"`
	// The restrictions on the container. They cannot be loosened.
	ContainerSecurityContext ContainerSecurityContext `json:"containerSecurityContext,omitzero"`
	// The topology spread constraints of the pod.
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
	// The settings for connections from other nodes.
	Network NodeNetwork `json:"network,omitzero"`
	// Exposes the node's RPC port outside the Kubernetes cluster.
	PublicEndpoint *v1beta2.PublicEndpoint `json:"publicEndpoint,omitempty"`
}

// PodSecurityContext is the part of a pod's security context that cannot raise its privileges.
//
// +kubebuilder:pruning:PreserveUnknownFields
type PodSecurityContext struct {
	// It must be true if it is set. The pod never runs as root.
	RunAsNonRoot *bool `json:"runAsNonRoot,omitempty"`
	// The user ID, which must not be 0.
	RunAsUser *int64 `json:"runAsUser,omitempty"`
	// The group ID, which must not be 0.
	RunAsGroup *int64 `json:"runAsGroup,omitempty"`
	// The group that owns the volumes, which must not be 0.
	FSGroup *int64 `json:"fsGroup,omitempty"`
}

// ContainerSecurityContext is the part of a container's security context that a GarageNode may state.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ContainerSecurityContext struct {
	// It must be false if it is set.
	AllowPrivilegeEscalation bool `json:"allowPrivilegeEscalation,omitempty"`
	// It must be true if it is set.
	ReadOnlyRootFilesystem *bool `json:"readOnlyRootFilesystem,omitempty"`
}

// NodeNetwork configures the connections to one node.
//
// +kubebuilder:pruning:PreserveUnknownFields
type NodeNetwork struct {
	// The `host:port` that the node advertises to its peers. The default is the address of its `publicEndpoint`, or
	// else of its Service.
	RPCPublicAddr string `json:"rpcPublicAddr,omitempty"`
}

// NodeStorage describes a node's volumes, and how it writes to them.
//
// +kubebuilder:pruning:PreserveUnknownFields
type NodeStorage struct {
	meta.Volumes `json:",inline"`
	// If false, the node does not flush its metadata to disk after each write. The default is true.
	MetadataFsync *bool `json:"metadataFsync,omitempty"`
	// If false, the node does not flush each block to disk. The default is true.
	DataFsync *bool `json:"dataFsync,omitempty"`
}

// NodeMaintenance pauses the operator's changes to one node.
//
// +kubebuilder:pruning:PreserveUnknownFields
type NodeMaintenance struct {
	// If true, the operator does not create or change the node's StatefulSet, PVCs, Service or role. It still drains
	// the node if the GarageNode is deleted.
	Suspended bool `json:"suspended,omitempty"`
}
