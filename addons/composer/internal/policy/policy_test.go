package policy

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const namespace = "team"

// permissiveChart lets its values control RBAC objects, a namespace, labels and raw YAML.
func permissiveChart() *chart.Chart {
	return composertest.Chart(`apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Values.name | default "app" }}}
data: {owner: "{{ required "owner is required" .Values.owner }}"}`,
		`apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: app, labels: {tier: {{ .Values.roleLabel | default "web" }}}}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [{{ .Values.verb | default "get" }}]}]`,
		`apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: app}
roleRef: {kind: ClusterRole, name: {{ .Values.role | default "view" }}}`,
		`apiVersion: v1
kind: ServiceAccount
metadata: {name: app, namespace: {{ .Values.namespace | default .Release.Namespace }}}`,
		`apiVersion: v1
kind: Namespace
metadata: {name: extra, labels: {tier: {{ .Values.namespaceLabel | default "web" }}}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: {{ .Values.secret | default "app" }}}}`,
		`{{- if false }}
apiVersion: v1
kind: Event
{{- end }}`,
		`{{- if false }}
apiVersion: {{ "policy/v1" }}
kind: PodDisruptionBudget
{{- end }}`,
		`{{ .Values.raw }}`)
}

func render(t *testing.T, values string) []manifest.Object {
	t.Helper()
	release := common.ReleaseOptions{Name: "app", Namespace: namespace}
	objects := RenderBaseline(t.Context(), permissiveChart(), composertest.Map(t, values), release,
		common.DefaultCapabilities, composertest.Mapper{})
	if len(objects) == 0 {
		t.Fatalf("the chart renders nothing for the values %s", values)
	}
	return objects
}

func TestValuesCannotEscalatePrivileges(t *testing.T) {
	const adminBinding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, " +
		"metadata: {name: mine}, roleRef: {kind: ClusterRole, name: cluster-admin}}"
	raw := func(object string) string { return "raw: '" + object + "'" }

	for _, tc := range []struct {
		name    string
		values  string
		allowed []v1alpha1.ObjectRule
		// wantDenied is the object that the error names. It is empty if the values are allowed.
		wantDenied string
	}{
		{name: "no values"},
		{name: "a changed object of a kind in the templates", values: "{name: other, owner: me}"},
		{name: "a kind that only the baseline reveals", values: "secret: other"},
		{name: "a kind in a disabled template", values: raw("{apiVersion: v1, kind: Event, metadata: {name: e}}")},
		{
			name:   "a kind whose template computes the apiVersion",
			values: raw("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: p}}"),
		},
		{
			name:       "a kind of the same name in another group",
			values:     raw("{apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: e}}"),
			wantDenied: "Event team/e",
		},
		{
			name:       "a hook of a kind that the chart does not use",
			values:     raw("{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {helm.sh/hook: pre-upgrade}}}"),
			wantDenied: "Pod team/p",
		},
		{name: "a label on a Role", values: "roleLabel: db"},
		{name: "a verb in a Role", values: "verb: delete", wantDenied: "Role team/app"},
		{name: "the role of a binding", values: "role: cluster-admin", wantDenied: "RoleBinding team/app"},
		{name: "another namespace", values: "namespace: other", wantDenied: "ServiceAccount other/app"},
		{name: "a label on a cluster-scoped object", values: "namespaceLabel: db", wantDenied: "Namespace extra"},
		{name: "an added binding", values: raw(adminBinding), wantDenied: "ClusterRoleBinding mine"},
		{
			name:       "an added binding inside a list",
			values:     raw("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, items: [" + adminBinding + "]}"),
			wantDenied: "ClusterRoleBinding mine",
		},
		{
			name:   "changes that the definition allows",
			values: "{verb: delete, namespace: other}",
			allowed: []v1alpha1.ObjectRule{
				{Group: rbacv1.GroupName, Kind: "Role"},
				{Kind: "ServiceAccount", Namespace: "other"},
			},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			baseline := render(t, "")
			policy := Policy{
				Namespace:     namespace,
				Allowed:       tc.allowed,
				TemplateKinds: TemplateKinds(permissiveChart()),
				Baseline:      func() []manifest.Object { return baseline },
			}

			err := policy.Authorize(render(t, tc.values))
			composertest.CheckError(t, err, tc.wantDenied)
			if tc.wantDenied != "" {
				composertest.CheckReason(t, err, reasons.NotPermitted)
			}
		})
	}
}

func TestHelmsPostRenderAnnotationIsNotAChange(t *testing.T) {
	namespaceWith := func(annotations string) []manifest.Object {
		text := "{apiVersion: v1, kind: Namespace, metadata: {name: extra" + annotations + "}}"
		return testenv.Must(manifest.Parse(text, composertest.Mapper{}, namespace))(t)
	}
	policy := Policy{Namespace: namespace, Baseline: func() []manifest.Object { return namespaceWith("") }}

	testenv.Check(t, policy.Authorize(namespaceWith(", annotations: {"+postRenderAnnotation+": all.yaml}")))
	composertest.CheckReason(t, policy.Authorize(namespaceWith(", annotations: {other: a}")), reasons.NotPermitted)
}

func TestTemplateKindsAreReadFromTheSource(t *testing.T) {
	for _, tc := range []struct {
		name       string
		template   string
		dependency string
		want       KindSet
	}{
		{
			name:     "quotes, comments and CRLF",
			template: "apiVersion: \"apps/v1\" # stable\r\nkind: 'Deployment'\r\n",
			want:     KindSet{{Group: "apps", Kind: "Deployment"}: true},
		},
		{
			name:     "one literal and one computed apiVersion",
			template: "apiVersion: batch/v1\napiVersion: {{ .Values.version }}\nkind: Job",
			want:     KindSet{{Group: "batch", Kind: "Job"}: true, {Group: anyGroup, Kind: "Job"}: true},
		},
		{name: "a computed kind", template: "apiVersion: v1\nkind: {{ .Values.kind }}", want: KindSet{}},
		{name: "a nested kind", template: "roleRef:\n  kind: ClusterRole", want: KindSet{}},
		{name: "a dependency", dependency: "apiVersion: v1\nkind: Pod", want: KindSet{{Kind: "Pod"}: true}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := composertest.Chart(tc.template)
			c.AddDependency(composertest.Chart(tc.dependency))
			if diff := cmp.Diff(tc.want, TemplateKinds(c)); diff != "" {
				t.Errorf("unexpected kinds (-want +got):\n%s", diff)
			}
		})
	}
}

func TestARuleMatchesByGroupKindAndNamespace(t *testing.T) {
	for _, tc := range []struct {
		name            string
		rule            v1alpha1.ObjectRule
		objectNamespace string
		want            bool
	}{
		{name: "the instance's namespace", rule: v1alpha1.ObjectRule{Kind: "Secret"}, objectNamespace: namespace, want: true},
		{name: "a cluster-scoped object", rule: v1alpha1.ObjectRule{Kind: "Secret"}, want: true},
		{name: "another namespace", rule: v1alpha1.ObjectRule{Kind: "Secret"}, objectNamespace: "other"},
		{name: "a wildcard", rule: v1alpha1.ObjectRule{Kind: "Secret", Namespace: "*"}, objectNamespace: "other", want: true},
		{name: "a list of all namespaces", rule: v1alpha1.ObjectRule{Kind: "Secret"}, objectNamespace: AllNamespaces},
		{name: "a rule for elsewhere", rule: v1alpha1.ObjectRule{Kind: "Secret", Namespace: "b"}, objectNamespace: namespace},
		{name: "another group", rule: v1alpha1.ObjectRule{Group: "apps", Kind: "Secret"}, objectNamespace: namespace},
		{name: "another kind", rule: v1alpha1.ObjectRule{Kind: "Pod"}, objectNamespace: namespace},
	} {
		t.Run(tc.name, func(t *testing.T) {
			ref := v1alpha1.ObjectRef{APIVersion: "v1", Kind: "Secret", Namespace: tc.objectNamespace}
			if got := Matches([]v1alpha1.ObjectRule{tc.rule}, ref, namespace); got != tc.want {
				t.Errorf("got %t, want %t", got, tc.want)
			}
		})
	}
}
