package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/stocktake-k8s/stocktake/addons/internal/lenient"
)

// CompositionDefinition turns a Helm chart into a Kubernetes kind.
// Each object of that kind, called an instance, is installed as a Helm release.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:printcolumn:name=Kind,type=string,JSONPath=`.status.kind`
// +kubebuilder:printcolumn:name=API Version,type=string,JSONPath=`.status.apiVersion`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type CompositionDefinition struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec names the chart, and configures the permissions, upgrades and status of the instances.
	Spec DefinitionSpec `json:"spec"`
	// Status describes the kind that the composer generated from the chart.
	Status DefinitionStatus `json:"status,omitzero"`
}

// CompositionDefinitionList is a list of CompositionDefinitions.
//
// +kubebuilder:object:root=true
type CompositionDefinitionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []CompositionDefinition `json:"items"`
}

// DefinitionSpec is the desired state of a CompositionDefinition.
//
// +kubebuilder:pruning:PreserveUnknownFields
type DefinitionSpec struct {
	// Chart locates the Helm chart. The chart must contain a `values.schema.json`.
	// +kubebuilder:pruning:PreserveUnknownFields
	Chart Chart `json:"chart"`
	// StatusDataTemplate lists the fields that the composer computes and writes to each instance's status.
	// +kubebuilder:validation:MaxItems=64
	StatusDataTemplate []StatusField `json:"statusDataTemplate,omitempty"`
	// APIRef names a Krateo RESTAction. The expressions in `statusDataTemplate` can read its status as `.api`.
	APIRef *APIRef `json:"apiRef,omitempty"`
	// UpgradePolicy controls when existing instances move to a new chart version. The default is `Automatic`.
	UpgradePolicy UpgradePolicy `json:"upgradePolicy,omitempty"`
	// Permissions allow instances to create, change or read objects that the composer refuses by default.
	Permissions Permissions `json:"permissions,omitzero"`

	// Problem describes the unknown or malformed fields of the stored spec. It is empty if there are none.
	Problem string `json:"-"`
}

// UnmarshalJSON never fails. It describes unknown or malformed fields in Problem instead.
func (s *DefinitionSpec) UnmarshalJSON(data []byte) error {
	type plain DefinitionSpec
	*s = DefinitionSpec{}
	s.Problem = lenient.Spec(data, (*plain)(s))
	return nil
}

// Chart locates a Helm chart.
type Chart struct {
	// URL is the address of an OCI repository (`oci://host/path`), a Helm repository or a `.tgz` archive.
	URL string `json:"url"`
	// Repo is the name of the chart in the Helm repository, or under the OCI path.
	Repo string `json:"repo,omitempty"`
	// Version is a chart version or a semver range. The default is the newest version.
	// The composer resolves a range again whenever the spec changes, and records the exact version in the status.
	Version string `json:"version,omitempty"`
	// Credentials authenticate the download. The composer sends them only to the host in `url`.
	Credentials *Credentials `json:"credentials,omitempty"`
}

// Credentials are the username and password for a registry or a Helm repository.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Credentials struct {
	// Username is the name to authenticate as.
	Username string `json:"username"`
	// PasswordRef selects the Secret key that holds the password.
	PasswordRef SecretKey `json:"passwordRef"`
}

// SecretKey selects one key of a Secret.
//
// +kubebuilder:pruning:PreserveUnknownFields
type SecretKey struct {
	// Name is the name of the Secret.
	Name string `json:"name"`
	// Namespace is the namespace of the Secret. The default is the namespace of the CompositionDefinition.
	Namespace string `json:"namespace,omitempty"`
	// Key is the key in the Secret's data.
	Key string `json:"key"`
}

// StatusField is a field that the composer computes and writes to an instance's status.
//
// +kubebuilder:pruning:PreserveUnknownFields
type StatusField struct {
	// ForPath is the dot-separated path of the field under `status`.
	ForPath string `json:"forPath"`
	// Expression is either plain text or a jq program written as `${ program }`.
	// A program can read `.self`, `.spec`, `.status`, `.helm`, `.api` and `.managed`.
	Expression string `json:"expression"`
	// Type is the JSON type that the result must have.
	// A string, integer, number or boolean field also becomes a column of `kubectl get`.
	// +kubebuilder:validation:Enum=string;integer;number;boolean;object;array
	Type string `json:"type,omitempty"`
}

// APIRef names a Krateo RESTAction.
//
// +kubebuilder:pruning:PreserveUnknownFields
type APIRef struct {
	// Name is the name of the RESTAction.
	Name string `json:"name"`
	// Namespace is the namespace of the RESTAction. The default is the namespace of the CompositionDefinition.
	Namespace string `json:"namespace,omitempty"`
	// Extras are values that the composer sends with each call to the RESTAction.
	// +kubebuilder:validation:Type=object
	Extras *runtime.RawExtension `json:"extras,omitempty"`
}

// UpgradePolicy controls when existing instances move to a new chart version.
//
// +kubebuilder:validation:Enum=Automatic;Manual;Paused
type UpgradePolicy string

// Under UpgradeAutomatic, instances move at once. Under UpgradeManual, they wait for UpgradeAnnotation.
// Under UpgradePaused, they keep their version.
const (
	UpgradeAutomatic UpgradePolicy = "Automatic"
	UpgradeManual    UpgradePolicy = "Manual"
	UpgradePaused    UpgradePolicy = "Paused"
)

// Automatic reports whether the policy is UpgradeAutomatic, which is the default.
func (p UpgradePolicy) Automatic() bool { return p == "" || p == UpgradeAutomatic }

// DefinitionStatus is the observed state of a CompositionDefinition.
type DefinitionStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Kind is the name of the generated kind.
	Kind string `json:"kind,omitempty"`
	// Resource is the plural resource name of the generated kind.
	Resource string `json:"resource,omitempty"`
	// APIVersion is the API version of the generated kind for the current chart version.
	APIVersion string `json:"apiVersion,omitempty"`
	// Versions lists the chart versions that the generated CRD serves. The last entry is the current version.
	Versions []ChartVersion `json:"versions,omitempty"`
	// Conditions holds the `Ready` condition.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ChartVersion is a chart reference that has been resolved to an exact version and archive.
type ChartVersion struct {
	Chart `json:",inline"`
	// Digest is the SHA-256 digest of the chart archive.
	Digest string `json:"digest"`
}

// Instances returns the resource of the generated kind. The Resource field is empty until the CRD exists.
func (s DefinitionStatus) Instances() schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(s.APIVersion, "").GroupVersion().WithResource(s.Resource)
}
