package v1alpha1

// Permissions relax the limits that the composer puts on every instance.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Permissions struct {
	// Objects lists the objects that an instance's values may add or change without restriction.
	Objects []ObjectRule `json:"objects,omitempty"`
	// Lookups lists the objects that templates may read with `lookup`, in addition to the instance's objects.
	Lookups []ObjectRule `json:"lookups,omitempty"`
	// Rules are extra RBAC rules for the identity that applies the release. They apply in the instance's namespace.
	// A chart with a ServiceBinding needs them, because the binder checks the permissions of the binding's author.
	Rules []Rule `json:"rules,omitempty"`
}

// ObjectRule matches objects by API group, kind and namespace.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ObjectRule struct {
	// Group is the API group of the objects. The default is the core group.
	Group string `json:"group,omitempty"`
	// Kind is the kind of the objects.
	Kind string `json:"kind"`
	// Namespace is the namespace of the objects, or `*` for every namespace.
	// If it is empty, the rule matches objects in the instance's namespace, or objects of a cluster-scoped kind.
	Namespace string `json:"namespace,omitempty"`
}

// Rule is an RBAC policy rule.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Rule struct {
	// APIGroups lists the API groups that the rule applies to, as in a Role.
	// +kubebuilder:validation:MinItems=1
	APIGroups []string `json:"apiGroups"`
	// Resources lists the resources that the rule applies to, as in a Role.
	// +kubebuilder:validation:MinItems=1
	Resources []string `json:"resources"`
	// ResourceNames limits the rule to the named objects, as in a Role.
	// The composer replaces `{name}` with the name of the Helm release.
	ResourceNames []string `json:"resourceNames,omitempty"`
	// Verbs lists the verbs that the rule allows, as in a Role.
	// +kubebuilder:validation:MinItems=1
	Verbs []string `json:"verbs"`
}
