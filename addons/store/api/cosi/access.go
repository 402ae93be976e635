package cosi

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// CleanupFinishedAnnotation tells COSI's controller that a deleted BucketAccess has been revoked.
	CleanupFinishedAnnotation = "objectstorage.k8s.io/sidecar-cleanup-finished"
	// ManagementOverrideAnnotation is how COSI's controller takes a BucketAccess back from its driver.
	ManagementOverrideAnnotation = "objectstorage.k8s.io/controller-management-override"
	// AuthenticationKey is the authentication type that uses an access key.
	AuthenticationKey = "Key"
)

// BucketAccess is a request for credentials to the buckets of one or more BucketClaims in its namespace.
//
// +kubebuilder:object:root=true
type BucketAccess struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   BucketAccessSpec   `json:"spec"`
	Status BucketAccessStatus `json:"status,omitzero"`
}

// Readiness returns the status fields that both kinds have.
func (a *BucketAccess) Readiness() *Readiness { return &a.Status.Readiness }

// ManagedBy reports whether COSI's controller has handed the access to the named driver. An override ends with the
// deletion, because only the driver can revoke the credentials.
func (a *BucketAccess) ManagedBy(driver string) bool {
	overridden := metav1.HasAnnotation(a.ObjectMeta, ManagementOverrideAnnotation) && a.DeletionTimestamp == nil
	return a.Status.DriverName == driver && !overridden
}

// BucketAccessList is a list of BucketAccesses.
//
// +kubebuilder:object:root=true
type BucketAccessList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []BucketAccess `json:"items"`
}

// BucketAccessSpec describes an access. It cannot change.
type BucketAccessSpec struct {
	BucketClaims []ClaimAccess `json:"bucketClaims"`
	Protocol     string        `json:"protocol"`
}

// ClaimAccess asks for access to the bucket of one BucketClaim.
type ClaimAccess struct {
	BucketClaimName  string `json:"bucketClaimName"`
	AccessMode       string `json:"accessMode"`
	AccessSecretName string `json:"accessSecretName"`
}

// BucketAccessStatus is shared. The driver writes Readiness and AccountID. COSI's controller writes the rest once,
// from the claims and the BucketAccessClass.
type BucketAccessStatus struct {
	Readiness `json:",inline"`
	// AccountID cannot change once it is set.
	AccountID          string            `json:"accountID,omitempty"`
	AccessedBuckets    []AccessedBucket  `json:"accessedBuckets,omitempty"`
	DriverName         string            `json:"driverName,omitempty"`
	AuthenticationType string            `json:"authenticationType,omitempty"`
	Parameters         map[string]string `json:"parameters,omitempty"`
}

// AccessedBucket names the Bucket that a BucketClaim is bound to.
type AccessedBucket struct {
	BucketClaimName string `json:"bucketClaimName"`
	BucketName      string `json:"bucketName"`
	BucketID        string `json:"bucketID"`
}
