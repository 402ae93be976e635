package rbac

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const apply = "get create patch delete"

func coreRule(resource, verbs string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		APIGroups:     []string{""},
		Resources:     []string{resource},
		Verbs:         strings.Fields(verbs),
		ResourceNames: names,
	}
}

func rbacRule(resource, verbs string, names ...string) rbacv1.PolicyRule {
	rule := coreRule(resource, verbs, names...)
	rule.APIGroups = []string{rbacv1.GroupName}
	return rule
}

func coreObject(kind, metadata string) string {
	return "{apiVersion: v1, kind: " + kind + ", metadata: {" + metadata + "}}"
}

func rbacObject(kind, fields string) string {
	return "{apiVersion: rbac.authorization.k8s.io/v1, kind: " + kind + ", metadata: {name: app}, " + fields + "}"
}

func parse(t *testing.T, documents []string) []manifest.Object {
	t.Helper()
	return testenv.Must(manifest.Parse(strings.Join(documents, "\n---\n"), composertest.Mapper{}, "team"))(t)
}

func TestTheRulesCoverExactlyTheRenderedObjects(t *testing.T) {
	for _, tc := range []struct {
		name     string
		rendered []string
		managed  []string
		want     Rules
	}{
		{name: "an empty release needs nothing", want: Rules{}},
		{
			name: "rules and names are sorted and merged",
			rendered: []string{
				coreObject("Secret", "name: a"),
				coreObject("ConfigMap", "name: b"),
				coreObject("ConfigMap", "name: a"),
				coreObject("ConfigMap", "name: b"),
			},
			want: Rules{"team": {coreRule("configmaps", apply, "a", "b"), coreRule("secrets", apply, "a")}},
		},
		{
			name:     "each namespace has separate rules",
			rendered: []string{coreObject("Namespace", "name: other"), coreObject("Secret", "name: a, namespace: other")},
			want: Rules{
				clusterWide: {coreRule("namespaces", apply, "other")},
				"other":     {coreRule("secrets", apply, "a")},
			},
		},
		{
			name:     "a hook can be watched",
			rendered: []string{coreObject("Pod", "name: a, annotations: {helm.sh/hook: pre-install}")},
			want:     Rules{"team": {coreRule("pods", apply, "a"), coreRule("pods", "list watch")}},
		},
		{
			name:     "a role can be escalated",
			rendered: []string{rbacObject("Role", "rules: []")},
			want:     Rules{"team": {rbacRule("roles", "escalate", "app"), rbacRule("roles", apply, "app")}},
		},
		{
			name:     "a roleRef on a role does not allow binding",
			rendered: []string{rbacObject("Role", "roleRef: {kind: ClusterRole, name: admin}")},
			want:     Rules{"team": {rbacRule("roles", "escalate", "app"), rbacRule("roles", apply, "app")}},
		},
		{
			name:     "a binding can bind its Role",
			rendered: []string{rbacObject("RoleBinding", "roleRef: {kind: Role, name: reader}")},
			want:     Rules{"team": {rbacRule("rolebindings", apply, "app"), rbacRule("roles", "bind", "reader")}},
		},
		{
			name:     "a RoleBinding can bind its ClusterRole only in its namespace",
			rendered: []string{rbacObject("RoleBinding", "roleRef: {kind: ClusterRole, name: view}")},
			want:     Rules{"team": {rbacRule("clusterroles", "bind", "view"), rbacRule("rolebindings", apply, "app")}},
		},
		{
			name:     "an object that is no longer rendered can only be deleted",
			rendered: []string{coreObject("Secret", "name: kept")},
			managed:  []string{coreObject("Secret", "name: kept"), coreObject("Secret", "name: old")},
			want:     Rules{"team": {coreRule("secrets", apply, "kept"), coreRule("secrets", "get delete", "old")}},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := Derive(parse(t, tc.rendered), manifest.ManagedRefs(parse(t, tc.managed)))
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("unexpected rules (-want +got):\n%s", diff)
			}
		})
	}
}

func TestExtraRulesGetTheReleaseName(t *testing.T) {
	rules := Rules{"team": {coreRule("configmaps", apply, "a")}}
	rules.AddExtra([]v1alpha1.Rule{{
		APIGroups:     []string{""},
		Resources:     []string{"secrets"},
		ResourceNames: []string{"{name}-reader"},
		Verbs:         []string{"get"},
	}}, "team", "shop")

	want := Rules{"team": {coreRule("configmaps", apply, "a"), coreRule("secrets", "get", "shop-reader")}}
	if diff := cmp.Diff(want, rules); diff != "" {
		t.Errorf("unexpected rules (-want +got):\n%s", diff)
	}
}

func TestOnlyRulesWithNamesCanFallBackToTheWholeCluster(t *testing.T) {
	got := limitedToNames([]rbacv1.PolicyRule{coreRule("pods", "list watch"), coreRule("pods", apply, "a")})
	if diff := cmp.Diff([]rbacv1.PolicyRule{coreRule("pods", apply, "a")}, got); diff != "" {
		t.Errorf("unexpected rules (-want +got):\n%s", diff)
	}
}
