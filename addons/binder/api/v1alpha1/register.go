// Package v1alpha1 holds the apps.openshift.io/v1alpha1 API: ServiceBindingRequest.
//
// +kubebuilder:object:generate=true
// +groupName=apps.openshift.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of the types in this package.
var GroupVersion = schema.GroupVersion{Group: "apps.openshift.io", Version: "v1alpha1"}

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &ServiceBindingRequest{}, &ServiceBindingRequestList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
