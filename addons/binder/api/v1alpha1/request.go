package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/internal/lenient"
)

// ServiceBindingRequest gives applications the data of backing services, as variables.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=sbr,categories=bindings
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ServiceBindingRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to bind to what.
	Spec ServiceBindingRequestSpec `json:"spec"`
	// How that went.
	// +optional
	Status ServiceBindingRequestStatus `json:"status,omitzero"`
}

// State returns the status's summary, and the spec's Problem.
func (b *ServiceBindingRequest) State() (*meta.Summary, string) {
	return &b.Status.Summary, b.Spec.Problem
}

// Signed returns what its author answers for.
func (b *ServiceBindingRequest) Signed() any { return b.Spec }

// ServiceBindingRequestList is a list of ServiceBindingRequests.
//
// +kubebuilder:object:root=true
type ServiceBindingRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ServiceBindingRequest `json:"items"`
}

// UnmarshalJSON puts what it cannot read in Problem.
func (s *ServiceBindingRequestSpec) UnmarshalJSON(data []byte) error {
	type plain ServiceBindingRequestSpec
	*s = ServiceBindingRequestSpec{}
	s.Problem = lenient.Spec(data, (*plain)(s))
	return nil
}

// ServiceBindingRequestSpec names applications and services in its own namespace.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ServiceBindingRequestSpec struct {
	// The applications. Without it only the Secret is made.
	ApplicationSelector *ApplicationSelector `json:"applicationSelector,omitempty"`
	// The services.
	// +kubebuilder:validation:MaxItems=64
	BackingServiceSelectors []BackingServiceSelector `json:"backingServiceSelectors,omitempty"`
	// Starts the name of each service's variables.
	EnvVarPrefix string `json:"envVarPrefix,omitempty"`
	// More variables, made from the others.
	// +kubebuilder:validation:MaxItems=64
	CustomEnvVar []CustomEnvVar `json:"customEnvVar,omitempty"`
	// Where the Secret goes in each kind of application.
	// +kubebuilder:validation:MaxItems=64
	SecretInjection []SecretInjection `json:"secretInjection,omitempty"`

	// Problem says what was stored in the spec that is not above.
	Problem string `json:"-"`
}

// ApplicationSelector chooses applications of one kind.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ApplicationSelector struct {
	// Their API group.
	Group string `json:"group,omitempty"`
	// Their version. The default is the API server's preferred one.
	Version string `json:"version,omitempty"`
	// Their plural or their kind. The default is `deployments`.
	Resource string `json:"resource,omitempty"`
	// One application, which has to exist.
	ResourceRef string `json:"resourceRef,omitempty"`
	// Every application with these labels, now or later. It wins over `resourceRef`.
	MatchLabels map[string]string `json:"matchLabels,omitempty"`
	// Where the Secret's name goes, as for a `SecretPath`. It wins over `secretInjection`.
	BindingSecretPath string `json:"bindingSecretPath,omitempty"`
}

// BackingServiceSelector names a service.
//
// +kubebuilder:pruning:PreserveUnknownFields
type BackingServiceSelector struct {
	// Its API group.
	Group string `json:"group,omitempty"`
	// Its version. The default is the API server's preferred one.
	Version string `json:"version,omitempty"`
	// Its kind.
	Kind string `json:"kind"`
	// Its name.
	ResourceRef string `json:"resourceRef"`
	// Its namespace, which can only be this one.
	Namespace string `json:"namespace,omitempty"`
	// Its part of each variable's name, which may be empty. The default is its kind.
	EnvVarPrefix *string `json:"envVarPrefix,omitempty"`
}

// CustomEnvVar is one more variable.
//
// +kubebuilder:pruning:PreserveUnknownFields
type CustomEnvVar struct {
	// Its name, which gets no prefix.
	Name string `json:"name"`
	// A Go template of fields, `index` and `urlquery`.
	// +kubebuilder:validation:MaxLength=4096
	Value string `json:"value"`
}

// SecretInjection says where some resources take a Secret.
//
// +kubebuilder:pruning:PreserveUnknownFields
type SecretInjection struct {
	// `PodSpecSlice` if the path leads to containers, and `SecretPath` if it leads to where the Secret's name goes.
	Type string `json:"type"`
	// The path, as in `.spec.template.spec.containers`.
	Path string `json:"path"`
	// The resources, each as in `deployments.apps/v1`.
	Resources []string `json:"resources"`
}

// ServiceBindingRequestStatus says what is bound.
type ServiceBindingRequestStatus struct {
	meta.Summary `json:",inline"`
	// The Secret with the variables, which is named after the request.
	Secret string `json:"secret,omitempty"`
	// The applications that are bound, up to 1,000.
	Applications []Application `json:"applications,omitempty"`
}

// Application is one that is bound.
type Application struct {
	// Its API group.
	Group string `json:"group,omitempty"`
	// Its version.
	Version string `json:"version"`
	// Its kind.
	Kind string `json:"kind"`
	// Its name.
	Name string `json:"name"`
}
