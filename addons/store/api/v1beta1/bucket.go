package v1beta1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// GarageBucket is an S3 bucket in a GarageCluster.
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

	// The desired state of the bucket.
	Spec GarageBucketSpec `json:"spec"`
	// The observed state of the bucket.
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

// GarageBucketSpec describes a bucket to create, or an existing bucket to attach.
//
// +kubebuilder:pruning:PreserveUnknownFields
type GarageBucketSpec struct {
	// The GarageCluster that holds the bucket. It cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterRef cannot change: nothing can be moved from one Garage to another"
	ClusterRef Ref `json:"clusterRef"`
	// The bucket's name in S3. The default is the name of this object, except that an attached bucket keeps an
	// alias that it already has.
	GlobalAlias string `json:"globalAlias,omitempty"`
	// The ID of an existing bucket to attach. If it is set, the operator never creates a bucket.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{64}$`
	BucketID string `json:"bucketId,omitempty"`
	// The limits of the bucket. An attached bucket keeps its existing quotas until this field is set.
	Quotas *Quotas `json:"quotas,omitempty"`
	// Serves the bucket as a public website. The bucket keeps its existing settings until this field is set.
	Website *Website `json:"website,omitempty"`
	// Removes old objects and uploads. The bucket keeps its existing rules until this field is set.
	Lifecycle *Lifecycle `json:"lifecycle,omitempty"`
	// The keys that may use the bucket, in addition to keys that list it in their own `bucketPermissions`.
	// +kubebuilder:validation:MaxItems=100
	KeyPermissions []KeyPermission `json:"keyPermissions,omitempty"`
	// What happens to the bucket when this object is deleted. `Delete`, the default, removes the bucket once it is
	// empty. `Retain` leaves it in Garage.
	// +kubebuilder:validation:Enum=Delete;Retain
	// +kubebuilder:default=Delete
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// Problem describes the unknown or malformed fields of the stored spec. It is empty if there are none.
	Problem string `json:"-"`
}

// DeletionPolicy decides what happens to a bucket when its GarageBucket is deleted.
type DeletionPolicy string

// The deletion policies.
const (
	DeletionDelete DeletionPolicy = "Delete"
	DeletionRetain DeletionPolicy = "Retain"
)

// ConditionDeletionBlocked is true while a deleted GarageBucket's bucket is not empty.
const ConditionDeletionBlocked = "DeletionBlocked"

// Quotas are the limits of a bucket.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Quotas struct {
	// The maximum total size of the objects in the bucket.
	MaxSize *resource.Quantity `json:"maxSize,omitempty"`
	// The maximum number of objects in the bucket.
	// +kubebuilder:validation:Minimum=0
	MaxObjects *int64 `json:"maxObjects,omitempty"`
}

// Website configures how Garage's web endpoint serves a bucket.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Website struct {
	// If true, anyone who can reach Garage's web endpoint can read every object in the bucket.
	Enabled bool `json:"enabled,omitempty"`
	// The object that is served for a directory. The default is `index.html`.
	IndexDocument string `json:"indexDocument,omitempty"`
	// The object that is served for a path that does not exist.
	ErrorDocument string `json:"errorDocument,omitempty"`
}

// KeyPermission gives a key permissions on the bucket.
//
// +kubebuilder:pruning:PreserveUnknownFields
type KeyPermission struct {
	// The GarageKey that gets the permissions.
	KeyRef      Ref `json:"keyRef"`
	Permissions `json:",inline"`
}

// GarageBucketStatus is the observed state of a bucket.
type GarageBucketStatus struct {
	meta.Summary `json:",inline"`
	// The ID of the bucket in Garage. Save it before you delete an object whose policy is `Retain`, because you
	// need it to attach the bucket again.
	BucketID string `json:"bucketId,omitempty"`
	// The bucket's name in S3.
	GlobalAlias string `json:"globalAlias,omitempty"`
	// The total size of the objects in the bucket.
	Size string `json:"size,omitempty"`
	// The number of objects in the bucket.
	ObjectCount int64 `json:"objectCount,omitempty"`
	// True if the bucket was attached by its ID. Outside the cluster's namespace, an attached bucket keeps needing
	// the grant for that ID.
	Attached bool `json:"attached,omitempty"`
	// True if the bucket's quotas came from `spec.quotas`. The operator then removes them when that field is
	// removed.
	QuotasApplied bool `json:"quotasApplied,omitempty"`
	// True if `spec.website` has been applied. The operator then turns the website off when that field is removed.
	WebsiteApplied bool `json:"websiteApplied,omitempty"`
	// A hash of the `spec.lifecycle` that was last applied.
	LifecycleHash string `json:"lifecycleHash,omitempty"`
	// The ID of the temporary key with which the operator is applying `spec.lifecycle`.
	LifecycleKeyID string `json:"lifecycleKeyId,omitempty"`
	// The alias of the bucket while it is being created. The operator records it first, so that it can recognize
	// the bucket after a crash.
	Creating string `json:"creating,omitempty"`
}
