package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// GarageReferenceGrant allows objects in other namespaces to refer to objects in the grant's namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=grg,categories=garage
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:printcolumn:name="Users",type=integer,JSONPath=`.status.userCount`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GarageReferenceGrant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The references that the grant allows.
	Spec GarageReferenceGrantSpec `json:"spec"`
	// The observed state of the grant.
	// +optional
	Status GarageReferenceGrantStatus `json:"status,omitzero"`
}

// GarageReferenceGrantList is a list of GarageReferenceGrants.
//
// +kubebuilder:object:root=true
type GarageReferenceGrantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GarageReferenceGrant `json:"items"`
}

// GarageReferenceGrantSpec allows every source in From to refer to every target in To.
//
// +kubebuilder:pruning:PreserveUnknownFields
type GarageReferenceGrantSpec struct {
	// The objects that may refer to this namespace.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	From []GrantFrom `json:"from"`
	// The objects that may be referred to. The default is every GarageCluster and every GarageBucket, but no
	// GarageKey.
	// +kubebuilder:validation:MaxItems=256
	To []GrantTo `json:"to,omitempty"`

	// Problem describes the unknown or malformed fields of the stored spec. It is empty if there are none.
	Problem string `json:"-"`
}

// GrantFrom selects the objects of one kind in one or more namespaces.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="has(self.__namespace__) != has(self.namespaceSelector)",message="set one of namespace and namespaceSelector"
type GrantFrom struct {
	// The kind of the referring objects. `GarageAdminToken` is accepted, but has no effect.
	// +kubebuilder:validation:Enum=GarageBucket;GarageKey;GarageAdminToken
	Kind string `json:"kind"`
	// The namespace of the referring objects. Set either this or `namespaceSelector`.
	// +kubebuilder:validation:MinLength=1
	Namespace string `json:"namespace,omitempty"`
	// Selects the namespaces of the referring objects by their labels. Use labels that tenants cannot set.
	// +kubebuilder:pruning:PreserveUnknownFields
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// GrantTo selects the objects that may be referred to.
//
// +kubebuilder:pruning:PreserveUnknownFields
type GrantTo struct {
	// The kind of the objects that may be referred to.
	// +kubebuilder:validation:Enum=GarageCluster;GarageBucket;GarageKey
	Kind string `json:"kind"`
	// The name of one object, or the ID of a bucket that has no GarageBucket. The default is every object of the
	// kind.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name,omitempty"`
}

// GarageReferenceGrantStatus lists the objects that rely on a grant.
type GarageReferenceGrantStatus struct {
	meta.Summary `json:",inline"`
	// A sorted list of up to 1,000 objects that rely on the grant. If it is empty, the grant is safe to remove.
	InUseBy []GrantUser `json:"inUseBy,omitempty"`
	// The total number of objects that rely on the grant.
	// +optional
	UserCount int `json:"userCount"`
}

// GrantUser is an object that relies on a grant.
type GrantUser struct {
	// The kind of the object.
	Kind string `json:"kind"`
	// The namespace of the object.
	Namespace string `json:"namespace"`
	// The name of the object.
	Name string `json:"name"`
}
