package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/internal/lenient"
)

// ServiceBinding mounts the connection details of one service into workloads, as files.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=bindings
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ServiceBinding struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The service, and the workloads to bind it to.
	Spec ServiceBindingSpec `json:"spec"`
	// The observed state of the binding.
	// +optional
	Status ServiceBindingStatus `json:"status,omitzero"`
}

// State returns the status fields that both kinds of binding share, and the problem found while decoding the spec.
func (b *ServiceBinding) State() (*meta.Summary, string) { return &b.Status.Summary, b.Spec.Problem }

// Signed returns the part of the object that the signature in the author annotation covers.
func (b *ServiceBinding) Signed() any { return b.Spec }

// ServiceBindingList is a list of ServiceBindings.
//
// +kubebuilder:object:root=true
type ServiceBindingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ServiceBinding `json:"items"`
}

// UnmarshalJSON never fails. It describes unknown or malformed fields in Problem instead.
func (s *ServiceBindingSpec) UnmarshalJSON(data []byte) error {
	type plain ServiceBindingSpec
	*s = ServiceBindingSpec{}
	s.Problem = lenient.Spec(data, (*plain)(s))
	return nil
}

// ServiceBindingSpec selects a service and workloads. All of them must be in the binding's namespace.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ServiceBindingSpec struct {
	// The name of the directory under `$SERVICE_BINDING_ROOT` that holds the files. The default is `metadata.name`.
	Name string `json:"name,omitempty"`
	// The content of the `type` file. It overrides the value that the service provides.
	Type string `json:"type,omitempty"`
	// The content of the `provider` file. It overrides the value that the service provides.
	Provider string `json:"provider,omitempty"`
	// The service that provides the values.
	Service Service `json:"service"`
	// The workloads that receive the values.
	Workload Workload `json:"workload"`
	// The values to expose as environment variables as well as files.
	Env []EnvMapping `json:"env,omitempty"`

	// Problem describes the unknown or malformed fields of the stored spec. It is empty if there are none.
	Problem string `json:"-"`
}

// Service refers to the object that provides the values of a binding.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Service struct {
	// The API group and version of the service.
	APIVersion string `json:"apiVersion"`
	// The kind of the service.
	Kind string `json:"kind"`
	// The name of the service.
	Name string `json:"name"`
}

// Workload selects workloads of one kind, by name or by label.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Workload struct {
	// The API group and version of the workloads.
	APIVersion string `json:"apiVersion"`
	// The kind of the workloads.
	Kind string `json:"kind"`
	// The name of a single workload. The binding is not ready until that workload exists. Set either `name` or
	// `selector`.
	Name string `json:"name,omitempty"`
	// A label selector for the workloads. It also applies to workloads that are created later. Set either `name` or
	// `selector`.
	// +kubebuilder:pruning:PreserveUnknownFields
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// The names of the containers and init containers to bind. By default, all of them are bound. A name that matches
	// no container is ignored.
	Containers []string `json:"containers,omitempty"`
}

// EnvMapping exposes one value of the service as an environment variable.
//
// +kubebuilder:pruning:PreserveUnknownFields
type EnvMapping struct {
	// The name of the environment variable.
	Name string `json:"name"`
	// The key of the value in the binding's Secret.
	Key string `json:"key"`
}

// ServiceBindingStatus is the observed state of a ServiceBinding.
type ServiceBindingStatus struct {
	meta.Summary `json:",inline"`
	// The Secret that is mounted into the workloads.
	Binding *SecretRef `json:"binding,omitempty"`
}

// SecretRef refers to a Secret by name.
type SecretRef struct {
	// The name of the Secret, which is in the binding's namespace.
	Name string `json:"name"`
}
