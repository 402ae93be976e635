// Package v1beta2 holds the garage.rajsingh.info/v1beta2 API: GarageCluster.
//
// +kubebuilder:object:generate=true
// +groupName=garage.rajsingh.info
package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// GroupVersion is the group and version of this API.
var GroupVersion = schema.GroupVersion{Group: meta.Group, Version: "v1beta2"}

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &GarageCluster{}, &GarageClusterList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
