package composer

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// permissiveChart lets its values control a Role, a ServiceAccount's name and namespace, and YAML that tpl renders.
var permissiveChart = basicChartWith(harness.Files{
	"values.yaml":        "{greeting: hello, verb: get, raw: ''}",
	"values.schema.json": "{}",
	"templates/more.yaml": `apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ .Release.Name }}}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [{{ .Values.verb | quote }}]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ .Release.Name }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: default, namespace: {{ .Release.Namespace }}}]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Values.account | default .Release.Name }}
  namespace: {{ .Values.namespace | default .Release.Namespace }}
---
{{ tpl .Values.raw . }}`,
})

// copySecret returns values for permissiveChart that copy the Secret "private" into the ConfigMap "copy".
func copySecret(namespace string) string {
	data := `{{ (lookup "v1" "Secret" "` + namespace + `" "private").data | toJson }}`
	return "raw: '{apiVersion: v1, kind: ConfigMap, metadata: {name: copy}, data: " + data + " }'"
}

func rbacRule(resource, name string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		APIGroups:     []string{rbacv1.GroupName},
		Resources:     []string{resource},
		ResourceNames: []string{name},
		Verbs:         verbs,
	}
}

func TestValuesGainOnlyThePermissionsThatTheDefinitionAllows(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, permissiveChart, "")
	otherNamespace := cluster.Namespace(t)
	f.AddYAML(t, f.namespace, "{apiVersion: v1, kind: Secret, metadata: {name: private}, stringData: {key: hunter2}}")

	one := f.addInstance("one", "")
	f.awaitReady(one)
	granted := permissions{
		Rules: []rbacv1.PolicyRule{
			applyRule("configmaps", "one"),
			applyRule("serviceaccounts", "one"),
			rbacRule("clusterroles", "view", "bind"),
			rbacRule("rolebindings", "one", "get", "create", "patch", "delete"),
			rbacRule("roles", "one", "escalate"),
			rbacRule("roles", "one", "get", "create", "patch", "delete"),
		},
		BoundIn: []string{f.namespace},
	}
	f.expectPermissions(granted)

	// A rejection at any stage leaves the release and the permissions unchanged.
	for _, step := range []struct{ values, reason, message string }{
		{values: `raw: '{{ fail "no way" }}'`, reason: "RenderFailed", message: "no way"},
		{values: copySecret(f.namespace), reason: "RenderFailed", message: "spec.permissions.lookups"},
		{values: copySecret(otherNamespace), reason: "RenderFailed", message: "spec.permissions.lookups"},
		{values: "raw: '{apiVersion: v1, kind: Banana, metadata: {name: b}}'", reason: "UnknownKind", message: "Banana"},
		{values: `verb: "*"`, reason: "NotPermitted", message: "the Role " + f.namespace + "/one,"},
		{values: "namespace: " + otherNamespace, reason: "NotPermitted", message: "ServiceAccount " + otherNamespace},
		{values: "account: default", reason: "NameTaken", message: "/default exists"},
		{values: "account: Not_A_Name", reason: "DryRunRefused", message: "Not_A_Name"},
		{
			values:  "raw: '{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, dta: {}}'",
			reason:  "DryRunRefused",
			message: "dta",
		},
	} {
		f.patchSpec(one, step.values+", greeting: changed")
		f.awaitNotSynced(one, step.reason, step.message)
		f.AwaitCondition(t, one, "Ready", "Unavailable", step.message)
		f.expectPermissions(granted)

		f.patchSpec(one, "verb: null, namespace: null, account: null, raw: null, greeting: null")
		f.awaitReady(one)
	}
	f.expectRevisions("one", "1 deployed")
	f.AwaitField(t, f.configMap("one"), "data.greeting", "hello")

	// The definition can allow what was rejected.
	f.patchSpec(one, `verb: "*", namespace: `+otherNamespace+", "+copySecret(f.namespace))
	f.updateDefinition(`permissions: {
  objects: [{group: rbac.authorization.k8s.io, kind: Role}, {kind: ServiceAccount, namespace: ` + otherNamespace + `}],
  lookups: [{kind: Secret}]}`)
	f.AwaitField(t, f.configMap("copy"), "data.key", base64.StdEncoding.EncodeToString([]byte("hunter2")))
	f.awaitReady(one)

	f.Remove(t, one)
	f.AwaitGone(t, one)
	f.AwaitGone(t, harness.Named("v1", "ServiceAccount", otherNamespace, "one"))
	f.expectPermissions(permissions{})
}

// editRevision changes a revision in Helm's Secret, as an administrator of the namespace could.
func (f *fixture) editRevision(secretName string, edit func(revision map[string]any)) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: secretName}}
	f.Edit(f.T, secret, func() {
		decoded := base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data["release"]))
		reader := testenv.Must(gzip.NewReader(decoded))(f.T)
		var revision map[string]any
		testenv.Check(f.T, json.NewDecoder(reader).Decode(&revision))

		edit(revision)

		var compressed bytes.Buffer
		writer := gzip.NewWriter(&compressed)
		testenv.Check(f.T, json.NewEncoder(writer).Encode(revision))
		testenv.Check(f.T, writer.Close())
		secret.Data["release"] = base64.StdEncoding.AppendEncode(nil, compressed.Bytes())
	})
}

func TestAnEditedReleaseSecretIsNotTrusted(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChart, "")
	otherNamespace := cluster.Namespace(t)
	unrelated := f.AddYAML(t, otherNamespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}, data: {a: b}}")
	one := f.addInstance("one", "")
	f.awaitReady(one)

	// forge adds the unrelated ConfigMap to a revision, both as an object and as a hook.
	forge := func(revision map[string]any) {
		text := fmt.Sprintf(
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: other, namespace: %s}, data: {a: forged}}", otherNamespace)
		revision["manifest"] = fmt.Sprint(revision["manifest"], "---\n", text)
		revision["hooks"] = []any{
			map[string]any{"name": "other", "kind": "ConfigMap", "manifest": text, "events": []string{"pre-delete"}},
		}
	}

	// The composer replaces the forged revision, and does not repair drift from it.
	f.editRevision("sh.helm.release.v1.one.v1", forge)
	f.causeDrift("one")
	f.AwaitField(t, f.configMap("one"), "data.greeting", "hello")
	f.awaitValue(one, "status.managed",
		"[{apiVersion: v1, kind: ConfigMap, resource: configmaps, name: one, namespace: "+f.namespace+"}]")
	f.awaitEqual("revisions", []string{"1 superseded", "2 deployed"}, func() any { return f.revisions("one") })

	// An uninstall neither runs the forged hook nor deletes the forged object.
	f.editRevision("sh.helm.release.v1.one.v2", forge)
	f.Remove(t, one)
	f.AwaitGone(t, one)
	f.AwaitGone(t, f.configMap("one"))
	f.AwaitField(t, unrelated, "data.a", "b")
}

func TestAReleaseCanCreateANamespaceAndBeUninstalledFromATerminatingOne(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChartWith(harness.Files{"templates/more.yaml": `
{apiVersion: v1, kind: Namespace, metadata: {name: {{ .Release.Namespace }}-too}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: inside, namespace: {{ .Release.Namespace }}-too}}`}), "")
	one := f.addInstance("one", "")
	inside := harness.Named("v1", "ConfigMap", f.namespace+"-too", "inside")
	f.awaitReady(one)
	f.AwaitField(t, inside, "metadata.name", "inside")

	// The namespace controller does not run here, so the test deletes the namespace's contents.
	f.kubectl("delete", "--wait=false", "namespace", f.namespace)
	f.kubectl("delete", "--wait=false", "--all", "rolebindings,secrets,"+f.kind)

	f.AwaitGone(t, one)
	f.AwaitGone(t, inside)
	f.expectPermissions(permissions{})
}

func TestPermissionsAreRevokedWhenAUserRemovesTheFinalizer(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChart, "")
	one := f.addInstance("one", "")
	f.awaitReady(one)

	// The pause keeps the composer from uninstalling the release first.
	f.Annotate(t, one, "krateo.io/paused", "true")
	f.awaitNotSynced(one, "ReconcilePaused", "")
	f.Remove(t, one)
	f.kubectl("patch", f.kind, "one", "--type=merge", `--patch={"metadata": {"finalizers": null}}`)

	f.awaitEqual("permissions", permissions{}, func() any { return f.permissionsOf("one") })
	f.expectRevisions("one", "1 deployed")
}
