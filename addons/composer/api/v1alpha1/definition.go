package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// CompositionDefinition offers a Helm chart as a kind.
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

	// The chart, and what its instances may do and show.
	Spec DefinitionSpec `json:"spec"`
	// The kind that has been made of it.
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

// DefinitionSpec is a CompositionDefinition's.
type DefinitionSpec struct {
	// Where the chart is. It needs a `values.schema.json`.
	Chart Chart `json:"chart"`
	// Fields to write in each instance's status.
	// +kubebuilder:validation:MaxItems=64
	StatusDataTemplate []StatusField `json:"statusDataTemplate,omitempty"`
	// A RESTAction, whose result those fields can read as `.api`.
	APIRef *APIRef `json:"apiRef,omitempty"`
	// When instances move to a new version of the chart. The default is `Automatic`.
	UpgradePolicy UpgradePolicy `json:"upgradePolicy,omitempty"`
	// What an instance may do beyond what the chart itself shows to be intended.
	Permissions Permissions `json:"permissions,omitzero"`
}

// Chart locates a chart.
type Chart struct {
	// `oci://host/path`, a chart repository, or a `.tgz` archive.
	URL string `json:"url"`
	// The chart's name in that repository, or below that OCI path.
	Repo string `json:"repo,omitempty"`
	// A version or a range, which is resolved each time that the spec changes. The default is the newest.
	Version string `json:"version,omitempty"`
	// A login, which is sent only to the URL's host.
	Credentials *Credentials `json:"credentials,omitempty"`
}

// Credentials are a user and a password.
type Credentials struct {
	// The user.
	Username string `json:"username"`
	// Where the password is.
	PasswordRef SecretKey `json:"passwordRef"`
}

// SecretKey names one value of a Secret.
type SecretKey struct {
	// The Secret.
	Name string `json:"name"`
	// Its namespace. The default is the definition's.
	Namespace string `json:"namespace,omitempty"`
	// The value's key.
	Key string `json:"key"`
}

// StatusField is one projected field.
type StatusField struct {
	// Its place below `status`, with dots between the names.
	ForPath string `json:"forPath"`
	// `${ jq }` over `self`, `spec`, `status`, `helm`, `api` and `managed`, or else plain text.
	Expression string `json:"expression"`
	// What the result has to be. A field of one of the first four is also a column of `kubectl get`.
	// +kubebuilder:validation:Enum=string;integer;number;boolean;object;array
	Type string `json:"type,omitempty"`
}

// APIRef names a RESTAction.
type APIRef struct {
	// Its name.
	Name string `json:"name"`
	// Its namespace. The default is the definition's.
	Namespace string `json:"namespace,omitempty"`
	// Values to send with each call.
	// +kubebuilder:validation:Type=object
	Extras *runtime.RawExtension `json:"extras,omitempty"`
}

// UpgradePolicy says when instances follow the chart.
//
// +kubebuilder:validation:Enum=Automatic;Manual;Paused
type UpgradePolicy string

// The policies. UpgradeManual waits for UpgradeAnnotation.
const (
	UpgradeAutomatic UpgradePolicy = "Automatic"
	UpgradeManual    UpgradePolicy = "Manual"
	UpgradePaused    UpgradePolicy = "Paused"
)

// Automatic says whether instances follow unasked.
func (p UpgradePolicy) Automatic() bool { return p == "" || p == UpgradeAutomatic }

// DefinitionStatus is a CompositionDefinition's.
type DefinitionStatus struct {
	// The generation that this is for.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The generated kind.
	Kind string `json:"kind,omitempty"`
	// Its plural.
	Resource string `json:"resource,omitempty"`
	// Its API version, for the current chart.
	APIVersion string `json:"apiVersion,omitempty"`
	// The versions of the chart that are served, with the current one last.
	Versions []ChartVersion `json:"versions,omitempty"`
	// `Ready`.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ChartVersion is one that has been offered.
type ChartVersion struct {
	Chart `json:",inline"`
	// The SHA-256 of its archive.
	Digest string `json:"digest"`
}

// Instances names the generated kind. Its Resource is empty while there is none.
func (s DefinitionStatus) Instances() schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(s.APIVersion, "").GroupVersion().WithResource(s.Resource)
}
