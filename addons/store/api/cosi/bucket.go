package cosi

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// ProtectionFinalizer belongs to the driver on a Bucket, and to COSI's controller on a BucketAccess.
	ProtectionFinalizer = "objectstorage.k8s.io/protection"
	// ClaimBeingDeletedAnnotation marks a Bucket whose BucketClaim is being deleted. COSI spells it "k8.io".
	ClaimBeingDeletedAnnotation = "objectstorage.k8.io/bucketclaim-being-deleted"
	// DeletionDelete is the deletion policy that removes the bucket from the object store.
	DeletionDelete = "Delete"
)

// Bucket is a cluster-scoped request for a bucket. COSI's controller creates one for each BucketClaim, and an
// administrator creates one for an existing bucket.
//
// +kubebuilder:object:root=true
type Bucket struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   BucketSpec   `json:"spec"`
	Status BucketStatus `json:"status,omitzero"`
}

// Readiness returns the status fields that both kinds have.
func (b *Bucket) Readiness() *Readiness { return &b.Status.Readiness }

// ManagedBy reports whether the named driver is responsible for the Bucket.
func (b *Bucket) ManagedBy(driver string) bool { return b.Spec.DriverName == driver }

// BucketList is a list of Buckets.
//
// +kubebuilder:object:root=true
type BucketList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Bucket `json:"items"`
}

// BucketSpec describes a bucket. Only its deletion policy can change.
type BucketSpec struct {
	DriverName       string            `json:"driverName"`
	DeletionPolicy   string            `json:"deletionPolicy"`
	Parameters       map[string]string `json:"parameters,omitempty"`
	Protocols        []string          `json:"protocols,omitempty"`
	BucketClaimRef   ClaimRef          `json:"bucketClaimRef"`
	ExistingBucketID string            `json:"existingBucketID,omitempty"`
}

// ClaimRef names the only BucketClaim that may use a Bucket.
type ClaimRef struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// BucketStatus is written by the driver.
type BucketStatus struct {
	Readiness `json:",inline"`
	// BucketID cannot change once it is set.
	BucketID  string   `json:"bucketID,omitempty"`
	Protocols []string `json:"protocols,omitempty"`
	// BucketInfo holds the entries of an access's Secret that describe the bucket.
	BucketInfo map[string]string `json:"bucketInfo,omitempty"`
}
