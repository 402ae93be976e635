package v1alpha1

// Permissions widen what an instance's values can lead to.
type Permissions struct {
	// Objects that values may add, or shape freely.
	Objects []ObjectRule `json:"objects,omitempty"`
	// Objects that templates may read with `lookup`, beside the instance's own.
	Lookups []ObjectRule `json:"lookups,omitempty"`
	// More rights for the instance's identity, in its namespace. The binder asks for some of a binding's author.
	Rules []Rule `json:"rules,omitempty"`
}

// ObjectRule matches objects.
type ObjectRule struct {
	// Their API group. The default is the core one.
	Group string `json:"group,omitempty"`
	// Their kind.
	Kind string `json:"kind"`
	// Their namespace, or `*` for any. The default is the instance's, or none for a cluster-wide kind.
	Namespace string `json:"namespace,omitempty"`
}

// Rule is one of RBAC's.
type Rule struct {
	// As in a Role.
	// +kubebuilder:validation:MinItems=1
	APIGroups []string `json:"apiGroups"`
	// As in a Role.
	// +kubebuilder:validation:MinItems=1
	Resources []string `json:"resources"`
	// As in a Role. `{name}` is the release's name.
	ResourceNames []string `json:"resourceNames,omitempty"`
	// As in a Role.
	// +kubebuilder:validation:MinItems=1
	Verbs []string `json:"verbs"`
}
