// Package v1alpha1 holds the stocktake.dev/v1alpha1 API: ImageScan, WorkloadSlice, ScanGrant and
// VulnerabilityException.
//
// +kubebuilder:object:generate=true
// +groupName=stocktake.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "stocktake.dev", Version: "v1alpha1"}

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&ImageScan{}, &ImageScanList{},
		&WorkloadSlice{}, &WorkloadSliceList{},
		&ScanGrant{}, &ScanGrantList{},
		&VulnerabilityException{}, &VulnerabilityExceptionList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
