package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Lifecycle holds the rules by which Garage removes a bucket's old objects and uploads.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Lifecycle struct {
	// The rules, which replace all others on the bucket.
	// +listType=map
	// +listMapKey=id
	// +kubebuilder:validation:MaxItems=1000
	Rules []LifecycleRule `json:"rules,omitempty"`
}

// LifecycleRule selects objects, and says when to remove them.
//
// +kubebuilder:pruning:PreserveUnknownFields
type LifecycleRule struct {
	// The name of the rule.
	// +kubebuilder:validation:MinLength=1
	ID string `json:"id"`
	// Whether Garage runs the rule. The default is `Enabled`.
	// +kubebuilder:validation:Enum=Enabled;Disabled
	Status string `json:"status,omitempty"`
	// The conditions that an object must all meet. By default the rule covers every object.
	Filter LifecycleFilter `json:"filter,omitzero"`
	// The age in days at which an object is deleted. It cannot be combined with `expirationDate`.
	// +kubebuilder:validation:Minimum=1
	ExpirationDays int32 `json:"expirationDays,omitempty"`
	// The time from which the objects are deleted. It must be midnight in UTC.
	ExpirationDate *metav1.Time `json:"expirationDate,omitempty"`
	// The age in days at which an unfinished multipart upload is aborted.
	// +kubebuilder:validation:Minimum=1
	AbortIncompleteMultipartUploadDays int32 `json:"abortIncompleteMultipartUploadDays,omitempty"`
}

// LifecycleFilter selects the objects of a LifecycleRule.
//
// +kubebuilder:pruning:PreserveUnknownFields
type LifecycleFilter struct {
	// The start of the object's name.
	Prefix string `json:"prefix,omitempty"`
	// The size in bytes that the object must exceed.
	// +kubebuilder:validation:Minimum=0
	ObjectSizeGreaterThan *int64 `json:"objectSizeGreaterThan,omitempty"`
	// The size in bytes that the object must stay below.
	// +kubebuilder:validation:Minimum=1
	ObjectSizeLessThan *int64 `json:"objectSizeLessThan,omitempty"`
}
