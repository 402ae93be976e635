package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// GarageAdminToken is a token with full access to a GarageCluster's admin API. The operator writes the token
// to a Secret.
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

	// The desired state of the token.
	Spec GarageAdminTokenSpec `json:"spec"`
	// The observed state of the token.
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

// GarageAdminTokenSpec describes an admin token.
//
// +kubebuilder:pruning:PreserveUnknownFields
type GarageAdminTokenSpec struct {
	// The GarageCluster that the token is for. It must be in the same namespace, and cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterRef cannot change: nothing can be moved from one Garage to another"
	ClusterRef Ref `json:"clusterRef"`
	// States that the token never expires, which is also the default. `false` is rejected.
	NeverExpires *bool `json:"neverExpires,omitempty"`
	// The settings of the Secret that the operator writes the token to.
	SecretTemplate TokenSecretTemplate `json:"secretTemplate,omitzero"`

	// Problem describes the unknown or malformed fields of the stored spec. It is empty if there are none.
	Problem string `json:"-"`
}

// TokenSecretTemplate configures the Secret of a GarageAdminToken.
//
// +kubebuilder:pruning:PreserveUnknownFields
type TokenSecretTemplate struct {
	// The name of the Secret. The default is the name of this object.
	Name string `json:"name,omitempty"`
	// The key of the token in the Secret. The default is `admin-token`.
	TokenKey string `json:"tokenKey,omitempty"`
	// The key of the admin API's URL in the Secret. The default is `admin-endpoint`.
	EndpointKey string `json:"endpointKey,omitempty"`
	// If false, the Secret does not hold the admin API's URL. The default is true.
	IncludeEndpoint *bool `json:"includeEndpoint,omitempty"`
}

// GarageAdminTokenStatus is the observed state of an admin token.
type GarageAdminTokenStatus struct {
	meta.Summary `json:",inline"`
	// The ID of the token in Garage. It is empty for the token that a cluster's nodes are configured with.
	TokenID string `json:"tokenId,omitempty"`
	// The Secret that holds the token.
	SecretRef *SecretRef `json:"secretRef,omitempty"`
}
