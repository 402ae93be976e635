// Package v1 holds the servicebinding.io/v1 API: ServiceBinding and ClusterWorkloadResourceMapping.
//
// +kubebuilder:object:generate=true
// +groupName=servicebinding.io
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of the types in this package.
var GroupVersion = schema.GroupVersion{Group: "servicebinding.io", Version: "v1"}

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&ServiceBinding{}, &ServiceBindingList{},
		&ClusterWorkloadResourceMapping{}, &ClusterWorkloadResourceMappingList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
