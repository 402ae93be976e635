// Package rbac derives the least-privilege RBAC rules for an instance's release, and grants them to its identity.
package rbac

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
)

// clusterWide is the key in Rules for the rules that are not limited to a namespace.
const clusterWide = ""

// Rules maps a namespace to the policy rules that apply in it. The empty key holds cluster-wide rules.
type Rules map[string][]rbacv1.PolicyRule

// Derive returns the rules that allow applying the objects, and deleting the managed objects that are not among them.
// Rules are limited to object names wherever RBAC supports that. The output order is deterministic,
// because the names of the ClusterRoles contain a hash of their rules.
func Derive(objects []manifest.Object, managed []v1alpha1.ObjectRef) Rules {
	set := ruleSet{}
	for _, object := range objects {
		set.allowApply(object)
	}
	for _, ref := range managed {
		isRendered := slices.ContainsFunc(objects, func(object manifest.Object) bool { return object.Ref.Is(ref) })
		if !isRendered {
			set.allow(ref, ref.Resource, "get delete", ref.Name)
		}
	}
	return set.rules()
}

// AddExtra adds a definition's spec.permissions.rules in a namespace, with "{name}" replaced by releaseName.
func (r Rules) AddExtra(extra []v1alpha1.Rule, namespace, releaseName string) {
	for _, rule := range extra {
		added := rbacv1.PolicyRule{APIGroups: rule.APIGroups, Resources: rule.Resources, Verbs: rule.Verbs}
		for _, name := range rule.ResourceNames {
			added.ResourceNames = append(added.ResourceNames, strings.ReplaceAll(name, "{name}", releaseName))
		}
		r[namespace] = append(r[namespace], added)
	}
}

// ruleKey identifies a rule by everything except its resource names.
type ruleKey struct {
	namespace string
	group     string
	resource  string
	// verbs is a space-separated list, because a map key cannot contain a slice.
	verbs string
}

// ruleSet collects the resource names of each rule.
type ruleSet map[ruleKey][]string

// allow adds a rule for a resource in the namespace and API group of ref. A rule without names covers every object.
func (s ruleSet) allow(ref v1alpha1.ObjectRef, resource, verbs string, names ...string) {
	key := ruleKey{namespace: ref.Namespace, group: ref.GVR().Group, resource: resource, verbs: verbs}
	s[key] = append(s[key], names...)
}

func (s ruleSet) allowApply(object manifest.Object) {
	ref := object.Ref
	// Unlike a plain create, a server-side apply that creates an object is authorized with the object's name.
	s.allow(ref, ref.Resource, "get create patch delete", ref.Name)

	// Helm waits for a hook with an informer.
	if object.IsHook() {
		s.allow(ref, ref.Resource, "list watch")
	}

	if ref.GVR().Group == rbacv1.GroupName {
		s.allowGrant(object)
	}
}

// allowGrant adds the verb that the API server requires to write a role or a binding
// whose permissions the writer does not have.
func (s ruleSet) allowGrant(object manifest.Object) {
	ref := object.Ref
	roleRef, _, _ := unstructured.NestedStringMap(object.Object, "roleRef")
	isBinding := strings.HasSuffix(ref.Kind, "Binding") && roleRef["name"] != ""

	switch {
	case !isBinding:
		s.allow(ref, ref.Resource, "escalate", ref.Name)
	case roleRef["kind"] == "Role":
		s.allow(ref, "roles", "bind", roleRef["name"])
	default:
		s.allow(ref, "clusterroles", "bind", roleRef["name"])
	}
}

func (s ruleSet) rules() Rules {
	keys := slices.SortedFunc(maps.Keys(s), func(a, b ruleKey) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.resource, b.resource), cmp.Compare(a.verbs, b.verbs))
	})

	rules := Rules{}
	for _, key := range keys {
		names := slices.Sorted(slices.Values(s[key]))
		rules[key.namespace] = append(rules[key.namespace], rbacv1.PolicyRule{
			APIGroups:     []string{key.group},
			Resources:     []string{key.resource},
			Verbs:         strings.Fields(key.verbs),
			ResourceNames: slices.Compact(names),
		})
	}
	return rules
}
