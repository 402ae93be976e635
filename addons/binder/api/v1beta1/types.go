// Package v1beta1 adds servicebinding.io/v1beta1 to the generated CRDs. It has the same schema as v1, so the API server
// converts between the two without a webhook, and the binder only ever reads v1.
//
// +groupName=servicebinding.io
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
)

// ServiceBinding mounts the connection details of one service into workloads, as files.
//
// +kubebuilder:resource:categories=bindings
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ServiceBinding struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The service, and the workloads to bind it to.
	Spec v1.ServiceBindingSpec `json:"spec"`
	// The observed state of the binding.
	// +optional
	Status v1.ServiceBindingStatus `json:"status,omitzero"`
}

// ClusterWorkloadResourceMapping tells the binder where a workload kind keeps its containers, volumes and pod
// annotations. Its name must be the `<plural>.<group>` of that kind.
//
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
type ClusterWorkloadResourceMapping struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The paths to the containers, volumes and pod annotations.
	Spec v1.ClusterWorkloadResourceMappingSpec `json:"spec"`
}
