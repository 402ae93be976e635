// Package cosi holds the fields of objectstorage.k8s.io/v1alpha2 that the store's COSI driver uses. The types are
// incomplete, so their objects must be patched and never updated. The CRDs come from the COSI project.
//
// +kubebuilder:object:generate=true
// +kubebuilder:skip
package cosi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of this API.
var GroupVersion = schema.GroupVersion{Group: "objectstorage.k8s.io", Version: "v1alpha2"}

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Bucket{}, &BucketList{}, &BucketAccess{}, &BucketAccessList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// ProtocolS3 is the name of the S3 protocol.
const ProtocolS3 = "S3"

// Readiness holds the status fields that both kinds have.
type Readiness struct {
	// ReadyToUse is a pointer so that a patch includes false. The CRDs require the field.
	ReadyToUse *bool  `json:"readyToUse,omitempty"`
	Error      *Error `json:"error,omitempty"`
}

// Error is the most recent error, and the time at which it first occurred.
type Error struct {
	Time    metav1.Time `json:"time,omitzero"`
	Message string      `json:"message,omitempty"`
}
