package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/internal/lenient"
)

// ServiceBinding gives workloads the data of one service, as files.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=bindings
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ServiceBinding struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to bind to what.
	Spec ServiceBindingSpec `json:"spec"`
	// How that went.
	// +optional
	Status ServiceBindingStatus `json:"status,omitzero"`
}

// State returns the status's summary, and the spec's Problem.
func (b *ServiceBinding) State() (*meta.Summary, string) { return &b.Status.Summary, b.Spec.Problem }

// Signed returns what its author answers for.
func (b *ServiceBinding) Signed() any { return b.Spec }

// ServiceBindingList is a list of ServiceBindings.
//
// +kubebuilder:object:root=true
type ServiceBindingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ServiceBinding `json:"items"`
}

// UnmarshalJSON puts what it cannot read in Problem.
func (s *ServiceBindingSpec) UnmarshalJSON(data []byte) error {
	type plain ServiceBindingSpec
	*s = ServiceBindingSpec{}
	s.Problem = lenient.Spec(data, (*plain)(s))
	return nil
}

// ServiceBindingSpec names workloads and a service in its own namespace.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ServiceBindingSpec struct {
	// The directory below `$SERVICE_BINDING_ROOT`. The default is the object's name.
	Name string `json:"name,omitempty"`
	// The `type` file, in place of the service's.
	Type string `json:"type,omitempty"`
	// The `provider` file, in place of the service's.
	Provider string `json:"provider,omitempty"`
	// The service.
	Service Service `json:"service"`
	// The workloads.
	Workload Workload `json:"workload"`
	// Values that are also to be variables.
	Env []EnvMapping `json:"env,omitempty"`

	// Problem says what was stored in the spec that is not above.
	Problem string `json:"-"`
}

// Service names one.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Service struct {
	// Its group and version.
	APIVersion string `json:"apiVersion"`
	// Its kind.
	Kind string `json:"kind"`
	// Its name.
	Name string `json:"name"`
}

// Workload chooses workloads of one kind.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Workload struct {
	// Their group and version.
	APIVersion string `json:"apiVersion"`
	// Their kind.
	Kind string `json:"kind"`
	// One workload, which has to exist.
	Name string `json:"name,omitempty"`
	// In place of a name, every workload with these labels, now or later.
	// +kubebuilder:pruning:PreserveUnknownFields
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// The containers and init containers to bind. The default is all.
	Containers []string `json:"containers,omitempty"`
}

// EnvMapping makes a variable of a value.
//
// +kubebuilder:pruning:PreserveUnknownFields
type EnvMapping struct {
	// The variable.
	Name string `json:"name"`
	// The value's key.
	Key string `json:"key"`
}

// ServiceBindingStatus says what is bound.
type ServiceBindingStatus struct {
	meta.Summary `json:",inline"`
	// The Secret that is mounted.
	Binding *SecretRef `json:"binding,omitempty"`
}

// SecretRef names a Secret.
type SecretRef struct {
	// Its name, in this namespace.
	Name string `json:"name"`
}
