package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// GarageAdminToken is a token with every right to a Garage's admin API, and the Secret that holds it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=gat,categories=garage
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterRef.name`
// +kubebuilder:printcolumn:name="Secret",type=string,JSONPath=`.status.secretRef.name`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GarageAdminToken struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What is asked for.
	Spec GarageAdminTokenSpec `json:"spec"`
	// What there is.
	// +optional
	Status GarageAdminTokenStatus `json:"status,omitzero"`
}

// GarageAdminTokenList is a list of GarageAdminTokens.
//
// +kubebuilder:object:root=true
type GarageAdminTokenList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GarageAdminToken `json:"items"`
}

// GarageAdminTokenSpec describes a token. Its cluster must be in the same namespace.
//
// +kubebuilder:pruning:PreserveUnknownFields
type GarageAdminTokenSpec struct {
	// The GarageCluster. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterRef cannot change: what is in one Garage cannot move to another"
	ClusterRef Ref `json:"clusterRef"`
	// The Secret to make.
	SecretTemplate TokenSecretTemplate `json:"secretTemplate,omitzero"`

	// Problem says what was stored in the spec that is not above.
	Problem string `json:"-"`
}

// TokenSecretTemplate shapes a token's Secret.
//
// +kubebuilder:pruning:PreserveUnknownFields
type TokenSecretTemplate struct {
	// The default is the object's name.
	Name string `json:"name,omitempty"`
	// The default is `admin-token`.
	TokenKey string `json:"tokenKey,omitempty"`
	// The default is `admin-endpoint`.
	EndpointKey string `json:"endpointKey,omitempty"`
}

// GarageAdminTokenStatus says where the token is.
type GarageAdminTokenStatus struct {
	meta.Summary `json:",inline"`
	// The token's ID in Garage. The token that a cluster starts with has none.
	TokenID string `json:"tokenId,omitempty"`
	// Its Secret.
	SecretRef *SecretRef `json:"secretRef,omitempty"`
}
