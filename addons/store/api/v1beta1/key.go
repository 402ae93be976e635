package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// GarageKey is an S3 key, and the Secret that holds it.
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

	// What is asked for.
	Spec GarageKeySpec `json:"spec"`
	// What there is.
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

// GarageKeySpec describes a key.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="has(self.importKey) == has(oldSelf.importKey) && (!has(self.importKey) || self.importKey == oldSelf.importKey)",message="importKey cannot change: make another GarageKey"
type GarageKeySpec struct {
	// The GarageCluster. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterRef cannot change: what is in one Garage cannot move to another"
	ClusterRef Ref `json:"clusterRef"`
	// Buckets that the key may use, in addition to those that name it themselves.
	// +kubebuilder:validation:MaxItems=100
	BucketPermissions []BucketPermission `json:"bucketPermissions,omitempty"`
	// When Garage stops accepting the key. The default is never.
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
	// A key to use in place of a new one. It is read once, and cannot change.
	ImportKey *ImportKey `json:"importKey,omitempty"`
	// The Secret to make.
	SecretTemplate KeySecretTemplate `json:"secretTemplate,omitzero"`

	// Problem says what was stored in the spec that is not above.
	Problem string `json:"-"`
}

// BucketPermission gives the key rights to one bucket.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="[has(self.bucketRef), has(self.bucketId), has(self.globalAlias)].exists_one(set, set)",message="set one of bucketRef, bucketId and globalAlias"
type BucketPermission struct {
	// The bucket, by its GarageBucket.
	BucketRef *Ref `json:"bucketRef,omitempty"`
	// The bucket, by its ID.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{64}$`
	BucketID string `json:"bucketId,omitempty"`
	// The bucket, by its name in S3.
	// +kubebuilder:validation:MinLength=1
	GlobalAlias string `json:"globalAlias,omitempty"`
	Rights      `json:",inline"`
}

// ImportKey gives a key's ID and secret, in Garage's format.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="has(self.accessKeyId) == has(self.secretAccessKey) && has(self.accessKeyId) != has(self.secretRef)",message="set secretRef, or both accessKeyId and secretAccessKey"
type ImportKey struct {
	// A Secret that holds them, which must be in this namespace.
	SecretRef *Ref `json:"secretRef,omitempty"`
	// The ID's key in that Secret. The default is `access-key-id`.
	AccessKeyIDKey string `json:"accessKeyIdKey,omitempty"`
	// The secret's key in that Secret. The default is `secret-access-key`.
	SecretAccessKeyKey string `json:"secretAccessKeyKey,omitempty"`
	// The ID itself.
	AccessKeyID string `json:"accessKeyId,omitempty"`
	// The secret itself, which whoever reads this object can then see.
	SecretAccessKey string `json:"secretAccessKey,omitempty"`
}

// KeySecretTemplate shapes a key's Secret.
//
// +kubebuilder:pruning:PreserveUnknownFields
type KeySecretTemplate struct {
	// The default is the object's name.
	Name string `json:"name,omitempty"`
	// The default is `access-key-id`.
	AccessKeyIDKey string `json:"accessKeyIdKey,omitempty"`
	// The default is `secret-access-key`.
	SecretAccessKeyKey string `json:"secretAccessKeyKey,omitempty"`
	// The default is `endpoint`.
	EndpointKey string `json:"endpointKey,omitempty"`
	// More values for the Secret.
	AdditionalData map[string]string `json:"additionalData,omitempty"`
}

// GarageKeyStatus says what the key is, and what it has been given.
type GarageKeyStatus struct {
	meta.Summary `json:",inline"`
	// The key's ID.
	AccessKeyID string `json:"accessKeyId,omitempty"`
	// Its Secret.
	SecretRef *SecretRef `json:"secretRef,omitempty"`
	// The same, where a service binding looks for it.
	Binding *SecretRef `json:"binding,omitempty"`
	// The rights that the operator has given it. Those to other buckets are left alone.
	Access []Access `json:"access,omitempty"`
}

// Access is the result of one entry of bucketPermissions or keyPermissions.
type Access struct {
	// The entry that asks for it.
	Via string `json:"via"`
	// The bucket.
	BucketID string `json:"bucketId"`
	Rights   `json:",inline"`
}
