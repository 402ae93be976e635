package v1beta1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// GarageBucket is a bucket in a Garage.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=gb,categories=garage
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterRef.name`
// +kubebuilder:printcolumn:name="Alias",type=string,JSONPath=`.status.globalAlias`
// +kubebuilder:printcolumn:name="Size",type=string,JSONPath=`.status.size`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GarageBucket struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What is asked for.
	Spec GarageBucketSpec `json:"spec"`
	// What there is.
	// +optional
	Status GarageBucketStatus `json:"status,omitzero"`
}

// GarageBucketList is a list of GarageBuckets.
//
// +kubebuilder:object:root=true
type GarageBucketList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GarageBucket `json:"items"`
}

// GarageBucketSpec describes a new bucket, or one that exists.
//
// +kubebuilder:pruning:PreserveUnknownFields
type GarageBucketSpec struct {
	// The GarageCluster. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterRef cannot change: what is in one Garage cannot move to another"
	ClusterRef Ref `json:"clusterRef"`
	// The bucket's name in S3. The default is the object's name, unless an attached bucket has an alias.
	GlobalAlias string `json:"globalAlias,omitempty"`
	// Attaches the bucket that has this ID, and never makes one.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{64}$`
	BucketID string `json:"bucketId,omitempty"`
	// Limits. An attached bucket keeps its own until these are set.
	Quotas *Quotas `json:"quotas,omitempty"`
	// Keys that may use the bucket, in addition to those that ask for it themselves.
	// +kubebuilder:validation:MaxItems=100
	KeyPermissions []KeyPermission `json:"keyPermissions,omitempty"`
	// What deleting this object does: `Delete` removes the bucket once it is empty, and `Retain` leaves it.
	// +kubebuilder:validation:Enum=Delete;Retain
	// +kubebuilder:default=Delete
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// Problem says what was stored in the spec that is not above.
	Problem string `json:"-"`
}

// DeletionPolicy says what becomes of a bucket when its object is deleted.
type DeletionPolicy string

// The policies.
const (
	DeletionDelete DeletionPolicy = "Delete"
	DeletionRetain DeletionPolicy = "Retain"
)

// ConditionDeletionBlocked is true while a deleted GarageBucket's bucket is not empty.
const ConditionDeletionBlocked = "DeletionBlocked"

// Quotas limit a bucket.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Quotas struct {
	// The most bytes.
	MaxSize *resource.Quantity `json:"maxSize,omitempty"`
	// The most objects.
	// +kubebuilder:validation:Minimum=0
	MaxObjects *int64 `json:"maxObjects,omitempty"`
}

// KeyPermission gives a key rights to the bucket.
//
// +kubebuilder:pruning:PreserveUnknownFields
type KeyPermission struct {
	// The GarageKey.
	KeyRef Ref `json:"keyRef"`
	Rights `json:",inline"`
}

// GarageBucketStatus is what Garage reports of the bucket.
type GarageBucketStatus struct {
	meta.Summary `json:",inline"`
	// The bucket's ID. Note it before deleting an object whose policy is `Retain`.
	BucketID string `json:"bucketId,omitempty"`
	// Its name in S3.
	GlobalAlias string `json:"globalAlias,omitempty"`
	// The size of its objects.
	Size string `json:"size,omitempty"`
	// How many there are.
	ObjectCount int64 `json:"objectCount,omitempty"`
	// Whether it was attached by its ID, and so rests on any grant for that.
	Attached bool `json:"attached,omitempty"`
	// Whether its quotas came from the spec, and so go when they leave it.
	QuotasApplied bool `json:"quotasApplied,omitempty"`
	// The alias under which the bucket is being made. It is written first, so that after a crash
	// the bucket is recognised.
	Creating string `json:"creating,omitempty"`
}
