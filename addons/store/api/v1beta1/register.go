// Package v1beta1 holds the garage.rajsingh.info/v1beta1 API: buckets, keys, nodes, admin tokens, reference
// grants, and the older version of GarageCluster.
//
// +kubebuilder:object:generate=true
// +groupName=garage.rajsingh.info
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// GroupVersion is the group and version of this API.
var GroupVersion = schema.GroupVersion{Group: meta.Group, Version: "v1beta1"}

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&GarageBucket{}, &GarageBucketList{},
		&GarageKey{}, &GarageKeyList{},
		&GarageNode{}, &GarageNodeList{},
		&GarageAdminToken{}, &GarageAdminTokenList{},
		&GarageReferenceGrant{}, &GarageReferenceGrantList{},
		&GarageCluster{}, &GarageClusterList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
