// Package v1alpha1 holds the core.krateo.io/v1alpha1 API, and the types that all generated kinds share.
//
// +kubebuilder:object:generate=true
// +groupName=core.krateo.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of this API.
var GroupVersion = schema.GroupVersion{Group: "core.krateo.io", Version: "v1alpha1"}

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &CompositionDefinition{}, &CompositionDefinitionList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
