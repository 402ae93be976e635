// Package rights works out the least RBAC for an instance's release, and gives it to that instance's identity.
package rights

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

// Need holds rules by namespace. The empty name is the whole cluster.
type Need map[string][]rbacv1.PolicyRule

// access is a rule without its names.
type access struct{ namespace, group, resource, verbs string }

// For returns what it takes to apply the objects and to delete the others, each by name. The same
// input gives the same rules.
func For(objects []manifest.Object, others []v1alpha1.ObjectRef) Need {
	names := map[access][]string{}
	add := func(ref v1alpha1.ObjectRef, resource, verbs string, name ...string) {
		key := access{ref.Namespace, ref.GVR().Group, resource, verbs}
		names[key] = append(names[key], name...)
	}
	for _, object := range objects {
		ref := object.Ref
		// A server-side apply that creates is authorized with its name, as a plain create is not.
		add(ref, ref.Resource, "get create patch delete", ref.Name)
		if object.IsHook() { // Helm waits for it with an informer
			add(ref, ref.Resource, "list watch")
		}
		if ref.GVR().Group != rbacv1.GroupName {
			continue
		} else if role, binds, _ := unstructured.NestedStringMap(object.Object, "roleRef"); binds && role["name"] != "" && strings.HasSuffix(ref.Kind, "Binding") {
			add(ref, map[bool]string{true: "roles", false: "clusterroles"}[role["kind"] == "Role"], "bind", role["name"])
		} else {
			add(ref, ref.Resource, "escalate", ref.Name)
		}
	}
	for _, ref := range others {
		if !slices.ContainsFunc(objects, func(object manifest.Object) bool { return object.Ref.Is(ref) }) {
			add(ref, ref.Resource, "get delete", ref.Name)
		}
	}
	need := Need{}
	for _, key := range slices.SortedFunc(maps.Keys(names), func(a, b access) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.resource, b.resource), cmp.Compare(a.verbs, b.verbs))
	}) {
		need[key.namespace] = append(need[key.namespace], rbacv1.PolicyRule{
			APIGroups: []string{key.group}, Resources: []string{key.resource}, Verbs: strings.Fields(key.verbs),
			ResourceNames: slices.Compact(slices.Sorted(slices.Values(names[key]))),
		})
	}
	return need
}

// With adds a definition's own rules, for a release.
func (n Need) With(rules []v1alpha1.Rule, namespace, release string) Need {
	for _, rule := range rules {
		added := rbacv1.PolicyRule{APIGroups: rule.APIGroups, Resources: rule.Resources, Verbs: rule.Verbs}
		for _, name := range rule.ResourceNames {
			added.ResourceNames = append(added.ResourceNames, strings.ReplaceAll(name, "{name}", release))
		}
		n[namespace] = append(n[namespace], added)
	}
	return n
}
