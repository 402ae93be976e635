package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/internal/lenient"
)

// ServiceBindingRequest gives applications the connection details of backing services, as environment variables.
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

	// The backing services, and the applications to bind them to.
	Spec ServiceBindingRequestSpec `json:"spec"`
	// The observed state of the request.
	// +optional
	Status ServiceBindingRequestStatus `json:"status,omitzero"`
}

// State returns the status fields that both kinds of binding share, and the problem found while decoding the spec.
func (b *ServiceBindingRequest) State() (*meta.Summary, string) {
	return &b.Status.Summary, b.Spec.Problem
}

// Signed returns the part of the object that the signature in the author annotation covers.
func (b *ServiceBindingRequest) Signed() any { return b.Spec }

// ServiceBindingRequestList is a list of ServiceBindingRequests.
//
// +kubebuilder:object:root=true
type ServiceBindingRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ServiceBindingRequest `json:"items"`
}

// UnmarshalJSON never fails. It describes unknown or malformed fields in Problem instead.
func (s *ServiceBindingRequestSpec) UnmarshalJSON(data []byte) error {
	type plain ServiceBindingRequestSpec
	*s = ServiceBindingRequestSpec{}
	s.Problem = lenient.Spec(data, (*plain)(s))
	return nil
}

// ServiceBindingRequestSpec selects applications and services. All of them must be in the request's namespace.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ServiceBindingRequestSpec struct {
	// The applications that receive the values. If it is not set, the binder only creates the Secret.
	ApplicationSelector *ApplicationSelector `json:"applicationSelector,omitempty"`
	// The services that provide the values.
	// +kubebuilder:validation:MaxItems=64
	BackingServiceSelectors []BackingServiceSelector `json:"backingServiceSelectors,omitempty"`
	// A prefix for the name of every environment variable that comes from a service.
	EnvVarPrefix string `json:"envVarPrefix,omitempty"`
	// Additional environment variables, which are built from the services' values.
	// +kubebuilder:validation:MaxItems=64
	CustomEnvVar []CustomEnvVar `json:"customEnvVar,omitempty"`
	// The fields in which each kind of application refers to the Secret.
	// +kubebuilder:validation:MaxItems=64
	SecretInjection []SecretInjection `json:"secretInjection,omitempty"`

	// Problem describes the unknown or malformed fields of the stored spec. It is empty if there are none.
	Problem string `json:"-"`
}

// ApplicationSelector selects applications of one kind, by name or by label.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ApplicationSelector struct {
	// The API group of the applications.
	Group string `json:"group,omitempty"`
	// The API version of the applications. The default is the API server's preferred version.
	Version string `json:"version,omitempty"`
	// The plural resource name or the kind of the applications. The default is `deployments`.
	Resource string `json:"resource,omitempty"`
	// The name of a single application. The request is not ready until that application exists.
	ResourceRef string `json:"resourceRef,omitempty"`
	// The labels that select the applications, including any that are created later. They take precedence over
	// `resourceRef`.
	MatchLabels map[string]string `json:"matchLabels,omitempty"`
	// The path to the field that receives the Secret's name. It works like a `secretInjection` entry of type
	// `SecretPath`, and takes precedence over `secretInjection`.
	BindingSecretPath string `json:"bindingSecretPath,omitempty"`
}

// BackingServiceSelector refers to an object that provides values.
//
// +kubebuilder:pruning:PreserveUnknownFields
type BackingServiceSelector struct {
	// The API group of the service.
	Group string `json:"group,omitempty"`
	// The API version of the service. The default is the API server's preferred version.
	Version string `json:"version,omitempty"`
	// The kind of the service.
	Kind string `json:"kind"`
	// The name of the service.
	ResourceRef string `json:"resourceRef"`
	// The namespace of the service. If it is set, it must be the request's namespace.
	Namespace string `json:"namespace,omitempty"`
	// A prefix for the names of this service's environment variables, placed after `spec.envVarPrefix`. It may be
	// empty. The default is the service's kind.
	EnvVarPrefix *string `json:"envVarPrefix,omitempty"`
}

// CustomEnvVar defines an environment variable from a template.
//
// +kubebuilder:pruning:PreserveUnknownFields
type CustomEnvVar struct {
	// The name of the environment variable. No prefix is added to it.
	Name string `json:"name"`
	// A Go template for the value. It may use only field lookups and the functions `index` and `urlquery`.
	// +kubebuilder:validation:MaxLength=4096
	Value string `json:"value"`
}

// SecretInjection tells the binder where to add the Secret in the applications of some resources.
//
// +kubebuilder:pruning:PreserveUnknownFields
type SecretInjection struct {
	// The type of the path. Use `PodSpecSlice` for a path to containers, and `SecretPath` for a path to the field that
	// receives the Secret's name.
	Type string `json:"type"`
	// The path inside the application, such as `.spec.template.spec.containers`.
	Path string `json:"path"`
	// The resources that this entry applies to, each written like `deployments.apps/v1`.
	Resources []string `json:"resources"`
}

// ServiceBindingRequestStatus is the observed state of a ServiceBindingRequest.
type ServiceBindingRequestStatus struct {
	meta.Summary `json:",inline"`
	// The name of the Secret that holds the environment variables. It is the same as the name of the request.
	Secret string `json:"secret,omitempty"`
	// The applications that are bound. At most 1,000 are listed.
	Applications []Application `json:"applications,omitempty"`
}

// Application identifies an application that is bound.
type Application struct {
	// The API group of the application.
	Group string `json:"group,omitempty"`
	// The API version of the application.
	Version string `json:"version"`
	// The kind of the application.
	Kind string `json:"kind"`
	// The name of the application.
	Name string `json:"name"`
}
