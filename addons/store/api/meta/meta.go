// Package meta holds what the versions of the store's API share.
//
// +kubebuilder:object:generate=true
package meta

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Group is the API group.
const Group = "garage.rajsingh.info"

// ConditionReady is true when an object is as its spec asks.
const ConditionReady = "Ready"

// Phase is a status in one word.
type Phase string

// The phases. A cluster is PhaseRunning where the other kinds are PhaseReady.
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

// Summary is the part of a status that every kind has.
type Summary struct {
	// The status in one word.
	Phase Phase `json:"phase,omitempty"`
	// The generation that this status is for.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// `Ready`, and any that the kind adds.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// SecretKey names a value in a Secret beside the object.
//
// +kubebuilder:pruning:PreserveUnknownFields
type SecretKey struct {
	// The Secret, in this namespace.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// The key within it. The default is `admin-token` or `rpc-secret`.
	Key string `json:"key,omitempty"`
}

// VolumeClaim is the one type of volume.
const VolumeClaim = "PersistentVolumeClaim"

// Volume describes a claim that each node gets.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Volume struct {
	// It can grow if its class allows, and cannot shrink. The default is 1Gi for metadata and 10Gi for data.
	Size *resource.Quantity `json:"size,omitempty"`
	// The default is the cluster's default class. It cannot change.
	StorageClassName *string `json:"storageClassName,omitempty"`
	// Only `PersistentVolumeClaim`. `EmptyDir` is refused, since a restart would lose the node.
	Type string `json:"type,omitempty"`
}

// Volumes are a node's two claims.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Volumes struct {
	// Holds the node's identity and its index of objects.
	Metadata Volume `json:"metadata,omitzero"`
	// Holds the objects' contents.
	Data Volume `json:"data,omitzero"`
}
