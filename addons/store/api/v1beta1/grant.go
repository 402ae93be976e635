package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// GarageReferenceGrant lets objects in other namespaces refer to those in its own.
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

	// What is asked for.
	Spec GarageReferenceGrantSpec `json:"spec"`
	// What there is.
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

// GarageReferenceGrantSpec gives each source each target.
//
// +kubebuilder:pruning:PreserveUnknownFields
type GarageReferenceGrantSpec struct {
	// Who may refer.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	From []GrantFrom `json:"from"`
	// To what. The default is every GarageCluster and GarageBucket, and no GarageKey.
	// +kubebuilder:validation:MaxItems=256
	To []GrantTo `json:"to,omitempty"`

	// Problem says what was stored in the spec that is not above.
	Problem string `json:"-"`
}

// GrantFrom names a kind of object in some namespaces.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="has(self.__namespace__) != has(self.namespaceSelector)",message="set one of namespace and namespaceSelector"
type GrantFrom struct {
	// The kind that refers. `GarageAdminToken` is accepted, and gives nothing.
	// +kubebuilder:validation:Enum=GarageBucket;GarageKey;GarageAdminToken
	Kind string `json:"kind"`
	// One namespace.
	// +kubebuilder:validation:MinLength=1
	Namespace string `json:"namespace,omitempty"`
	// Every namespace with these labels, so use labels that tenants cannot set.
	// +kubebuilder:pruning:PreserveUnknownFields
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// GrantTo names what may be referred to.
//
// +kubebuilder:pruning:PreserveUnknownFields
type GrantTo struct {
	// Its kind.
	// +kubebuilder:validation:Enum=GarageCluster;GarageBucket;GarageKey
	Kind string `json:"kind"`
	// Its name, or the ID of a bucket that has no GarageBucket. The default is every object of the kind.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name,omitempty"`
}

// GarageReferenceGrantStatus says who relies on a grant.
type GarageReferenceGrantStatus struct {
	meta.Summary `json:",inline"`
	// The objects that refer through it, sorted, up to 1,000. With none, it is safe to remove.
	InUseBy []GrantUser `json:"inUseBy,omitempty"`
	// How many there are.
	// +optional
	UserCount int `json:"userCount"`
}

// GrantUser is an object that refers through a grant.
type GrantUser struct {
	// Its kind.
	Kind string `json:"kind"`
	// Its namespace.
	Namespace string `json:"namespace"`
	// Its name.
	Name string `json:"name"`
}
