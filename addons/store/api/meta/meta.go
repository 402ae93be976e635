// Package meta holds the types that all versions of the store add-on's API share.
//
// +kubebuilder:object:generate=true
package meta

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Group is the API group.
const Group = "garage.rajsingh.info"

// ConditionReady is true when an object's actual state matches its spec.
const ConditionReady = "Ready"

// Phase is a one-word summary of an object's status.
type Phase string

// The phases. A ready GarageCluster has PhaseRunning, and a ready object of any other kind has PhaseReady.
const (
	PhasePending   Phase = "Pending"
	PhaseReady     Phase = "Ready"
	PhaseRunning   Phase = "Running"
	PhaseUpdating  Phase = "Updating"
	PhaseDegraded  Phase = "Degraded"
	PhaseSuspended Phase = "Suspended"
	PhaseExpired   Phase = "Expired"
	PhaseFailed    Phase = "Failed"
	PhaseDeleting  Phase = "Deleting"
)

// Summary holds the status fields that every kind has.
type Summary struct {
	// A one-word summary of the status.
	Phase Phase `json:"phase,omitempty"`
	// The generation of the object that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The `Ready` condition, and any conditions that are specific to the kind.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// SecretKey selects a value in a Secret in the object's namespace.
//
// +kubebuilder:pruning:PreserveUnknownFields
type SecretKey struct {
	// The name of the Secret, which must be in the same namespace.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// The key of the value in the Secret. The default is `admin-token` for an admin token, `metrics-token` for
	// the metrics token, and `rpc-secret` for the RPC secret.
	Key string `json:"key,omitempty"`
}

// The volume types.
const (
	VolumeClaim    = "PersistentVolumeClaim"
	VolumeEmptyDir = "EmptyDir"
)

// Volume describes a volume that the operator creates for each node.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Volume struct {
	// The size of the PVC. It can grow if the storage class allows expansion, and cannot shrink. The default is
	// 1Gi for metadata. For data it is 10Gi, or the `capacity` of a GarageNode. For an `EmptyDir` it is
	// the size limit, and by default there is none.
	Size *resource.Quantity `json:"size,omitempty"`
	// The storage class of the PVC. The default is the Kubernetes cluster's default class. It cannot be changed.
	StorageClassName *string `json:"storageClassName,omitempty"`
	// The access modes of the PVC. The default is `ReadWriteOnce`. They cannot be changed.
	// +kubebuilder:validation:items:Enum=ReadWriteOnce;ReadWriteOncePod;ReadWriteMany
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`
	// The type of the volume: `PersistentVolumeClaim`, the default, or `EmptyDir`. With `EmptyDir`, a node loses
	// its identity and its data whenever its pod is replaced. A node's two volumes must have the same type, which
	// cannot be changed.
	Type string `json:"type,omitempty"`
}

// IsEmptyDir reports whether the volume lasts only as long as its pod.
func (v Volume) IsEmptyDir() bool { return v.Type == VolumeEmptyDir }

// Volumes describes a node's two volumes.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Volumes struct {
	// The volume that holds the node's identity and its index of objects.
	Metadata Volume `json:"metadata,omitzero"`
	// The volume that holds the contents of the objects.
	Data Volume `json:"data,omitzero"`
}
