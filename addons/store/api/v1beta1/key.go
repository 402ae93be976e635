package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// GarageKey is an S3 access key in a GarageCluster. The operator writes the credentials to a Secret.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=gk,categories=garage
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterRef.name`
// +kubebuilder:printcolumn:name="Key",type=string,JSONPath=`.status.accessKeyId`
// +kubebuilder:printcolumn:name="Secret",type=string,JSONPath=`.status.secretRef.name`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GarageKey struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the key.
	Spec GarageKeySpec `json:"spec"`
	// The observed state of the key.
	// +optional
	Status GarageKeyStatus `json:"status,omitzero"`
}

// GarageKeyList is a list of GarageKeys.
//
// +kubebuilder:object:root=true
type GarageKeyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GarageKey `json:"items"`
}

// GarageKeySpec describes an S3 access key.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="has(self.importKey) == has(oldSelf.importKey) && (!has(self.importKey) || self.importKey == oldSelf.importKey)",message="importKey cannot change: create another GarageKey"
type GarageKeySpec struct {
	// The GarageCluster that holds the key. It cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterRef cannot change: nothing can be moved from one Garage to another"
	ClusterRef Ref `json:"clusterRef"`
	// The name that Garage shows for the key. The default is `<namespace>/<name>` of this object, except that an
	// imported key keeps a name that it already has.
	Name string `json:"name,omitempty"`
	// The key's permissions on every bucket, including later ones. Outside the cluster's namespace, it covers only
	// the buckets that the key could list in `bucketPermissions`.
	// +kubebuilder:pruning:PreserveUnknownFields
	AllBuckets *Permissions `json:"allBuckets,omitempty"`
	// The permissions that concern no single bucket. An imported key keeps its own until this field is set.
	Permissions *GlobalPermissions `json:"permissions,omitempty"`
	// The buckets that the key may use, in addition to buckets that list it in their own `keyPermissions`.
	// +kubebuilder:validation:MaxItems=100
	BucketPermissions []BucketPermission `json:"bucketPermissions,omitempty"`
	// The time at which Garage stops accepting the key. By default a generated key never expires, and an
	// imported key keeps the expiry that it has in Garage.
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
	// If true, the operator also removes the expiry of an imported key. It cannot be combined with `expiresAt`.
	NeverExpires bool `json:"neverExpires,omitempty"`
	// Existing credentials to use instead of generated ones. They are read only once, and this field cannot be
	// changed.
	ImportKey *ImportKey `json:"importKey,omitempty"`
	// The settings of the Secret that the operator writes the credentials to.
	SecretTemplate KeySecretTemplate `json:"secretTemplate,omitzero"`

	// Problem describes the unknown or malformed fields of the stored spec. It is empty if there are none.
	Problem string `json:"-"`
}

// MayCreateBuckets reports whether permissions.createBucket is true.
func (s GarageKeySpec) MayCreateBuckets() bool {
	return s.Permissions != nil && s.Permissions.CreateBucket
}

// GlobalPermissions say what a key may do outside of its buckets.
//
// +kubebuilder:pruning:PreserveUnknownFields
type GlobalPermissions struct {
	// Allows the key to create buckets through S3. Outside the cluster's namespace, it needs the grant that a
	// GarageBucket would need.
	CreateBucket bool `json:"createBucket,omitempty"`
}

// BucketPermission gives the key permissions on one bucket.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="[has(self.bucketRef), has(self.bucketId), has(self.globalAlias)].exists_one(set, set)",message="set one of bucketRef, bucketId and globalAlias"
type BucketPermission struct {
	// Selects the bucket by its GarageBucket. Set exactly one of `bucketRef`, `bucketId` and `globalAlias`.
	BucketRef *Ref `json:"bucketRef,omitempty"`
	// Selects the bucket by its ID.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{64}$`
	BucketID string `json:"bucketId,omitempty"`
	// Selects the bucket by its name in S3.
	// +kubebuilder:validation:MinLength=1
	GlobalAlias string `json:"globalAlias,omitempty"`
	Permissions `json:",inline"`
}

// ImportKey provides an existing access key ID and secret access key, in Garage's format.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="has(self.accessKeyId) == has(self.secretAccessKey) && has(self.accessKeyId) != has(self.secretRef)",message="set secretRef, or both accessKeyId and secretAccessKey"
type ImportKey struct {
	// The Secret that holds the credentials. It must be in the same namespace.
	SecretRef *Ref `json:"secretRef,omitempty"`
	// The key of the access key ID in `secretRef`. The default is `access-key-id`.
	AccessKeyIDKey string `json:"accessKeyIdKey,omitempty"`
	// The key of the secret access key in `secretRef`. The default is `secret-access-key`.
	SecretAccessKeyKey string `json:"secretAccessKeyKey,omitempty"`
	// The access key ID, as an alternative to `secretRef`.
	AccessKeyID string `json:"accessKeyId,omitempty"`
	// The secret access key, as an alternative to `secretRef`. Anyone who can read this object can see it.
	SecretAccessKey string `json:"secretAccessKey,omitempty"`
}

// GarageKeyStatus is the observed state of a key.
type GarageKeyStatus struct {
	meta.Summary `json:",inline"`
	// The access key ID.
	AccessKeyID string `json:"accessKeyId,omitempty"`
	// A hash that tells this key from a copy of it in another Garage.
	Fingerprint string `json:"fingerprint,omitempty"`
	// True if the key's name came from `spec.name`. The operator then resets it when that field is removed.
	NameApplied bool `json:"nameApplied,omitempty"`
	// True if `spec.permissions` has been applied. The operator then revokes them when that field is removed.
	PermissionsApplied bool `json:"permissionsApplied,omitempty"`
	// True if the key's expiry came from `spec.expiresAt`. The operator then removes it when that field is removed.
	ExpiryApplied bool `json:"expiryApplied,omitempty"`
	// The Secret that holds the credentials.
	SecretRef *SecretRef `json:"secretRef,omitempty"`
	// The same Secret as `secretRef`, in the field that servicebinding.io defines.
	Binding *SecretRef `json:"binding,omitempty"`
	// The permissions that the operator has given the key. The operator does not change the key's permissions on
	// other buckets.
	Access []Access `json:"access,omitempty"`
}

// Access records the permissions that result from one entry of bucketPermissions or keyPermissions.
type Access struct {
	// What requested the permissions: `allBuckets`, or an entry of `bucketPermissions` or `keyPermissions`.
	Via string `json:"via"`
	// The ID of the bucket.
	BucketID    string `json:"bucketId"`
	Permissions `json:",inline"`
}
