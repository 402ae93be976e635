package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ScanGrant lets tenants' scans use resources in the grant's namespace. It has no effect unless tenancy is enabled.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=stocktake
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:printcolumn:name="Valid",type=string,JSONPath=`.status.conditions[?(@.type=="Valid")].status`
// +kubebuilder:printcolumn:name="In use by",type=string,JSONPath=`.status.inUseBy`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ScanGrant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Which scans may use which resources.
	Spec ScanGrantSpec `json:"spec"`
	// Whether the grant is valid, and which scans use it.
	// +optional
	Status ScanGrantStatus `json:"status,omitzero"`
}

// ScanGrantList is a list of ScanGrants.
//
// +kubebuilder:object:root=true
type ScanGrantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ScanGrant `json:"items"`
}

// ScanGrantSpec lets the scans of every namespace in From use everything in To.
type ScanGrantSpec struct {
	// The namespaces whose scans receive the grant.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	From []GrantFrom `json:"from"`
	// What those scans may use. The default is `Workloads`.
	// +kubebuilder:validation:MaxItems=64
	To []GrantTo `json:"to,omitempty"`
}

// GrantFrom names namespaces.
//
// +kubebuilder:validation:XValidation:rule="has(self.__namespace__) != has(self.namespaceSelector)",message="set one of namespace and namespaceSelector"
type GrantFrom struct {
	// One namespace.
	// +kubebuilder:validation:MinLength=1
	Namespace string `json:"namespace,omitempty"`
	// Every namespace with these labels, so use labels that tenants cannot set.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// GrantKind is something that a grant can give.
//
// +kubebuilder:validation:Enum=Workloads;Secret;PersistentVolumeClaim;ServiceAccount;Endpoint;ScannerImage;JobSettings;VaultRole
type GrantKind string

// The kinds. All but GrantWorkloads count only in the release namespace.
const (
	GrantWorkloads      GrantKind = "Workloads"
	GrantSecret         GrantKind = "Secret"
	GrantClaim          GrantKind = "PersistentVolumeClaim"
	GrantServiceAccount GrantKind = "ServiceAccount"
	GrantEndpoint       GrantKind = "Endpoint"
	GrantScannerImage   GrantKind = "ScannerImage"
	GrantJobSettings    GrantKind = "JobSettings"
	GrantVaultRole      GrantKind = "VaultRole"
)

// GrantTo names what is granted.
//
// +kubebuilder:validation:XValidation:rule="!has(self.name) || !(self.kind in ['Workloads', 'JobSettings'])",message="Workloads and JobSettings are granted whole: remove name"
// +kubebuilder:validation:XValidation:rule="!has(self.pathPrefix) || self.kind in ['Secret', 'PersistentVolumeClaim', 'ServiceAccount', 'VaultRole']",message="pathPrefix is for the Secret, PVC, ServiceAccount or VaultRole that gives access to an output"
type GrantTo struct {
	// The kind of resource or setting that is granted.
	Kind GrantKind `json:"kind"`
	// The object's name, an endpoint's host and port, or a pattern of scanner images. If it is not set, all of
	// that kind are granted.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name,omitempty"`
	// The part of the output that scans are confined to. `{namespace}` stands for the scan's namespace. The
	// default is `{namespace}`, and `/` is the whole output.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="!self.contains('..')",message="pathPrefix cannot hold .."
	// +kubebuilder:validation:XValidation:rule="!self.replace('{namespace}', '').matches('[{}]')",message="the only placeholder in pathPrefix is {namespace}"
	PathPrefix string `json:"pathPrefix,omitempty"`
}

// ConditionValid is the type of a ScanGrant's only condition.
const ConditionValid = "Valid"

// ScanGrantStatus says who relies on a grant.
type ScanGrantStatus struct {
	// One condition, `Valid`. It is false if an entry can match nothing, and its message names the entry.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The scans that use the grant, as `namespace/name`, sorted, up to 1,000. If there are none, the grant is
	// safe to delete.
	InUseBy []string `json:"inUseBy,omitempty"`
}
