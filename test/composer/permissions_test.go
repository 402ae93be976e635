package composer

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// careless lets values reach a Role, a binding, a namespace, a name, raw YAML and tpl.
var careless = with("values.yaml", "{greeting: hello, verb: get, role: view, raw: ''}", "values.schema.json", "{}", "templates/more.yaml", `apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ .Release.Name }}}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [{{ .Values.verb | quote }}]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ .Release.Name }}-{{ .Values.role }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Values.role }}}
subjects: [{kind: ServiceAccount, name: default, namespace: {{ .Release.Namespace }}}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ .Values.account | default .Release.Name }}, namespace: {{ .Values.namespace | default .Release.Namespace }}}
---
{{ tpl .Values.raw . }}`)

func TestValuesGainNoRightThatTheDefinitionDidNotIntend(t *testing.T) {
	t.Parallel()
	o, elsewhere := offered(t, careless, ""), cluster.Namespace(t)
	o.AddYAML(t, o.namespace, "{apiVersion: v1, kind: Secret, metadata: {name: private}, stringData: {key: hunter2}}")
	one := o.add("one", "")
	o.ready(one)
	rights := o.rights("one")
	if !strings.Contains(rights, "[bind] [clusterroles] [view]") || !strings.Contains(rights, "[escalate] [roles] [one]") || strings.Contains(rights, "[]") {
		t.Errorf("its rights are %s", rights)
	}
	const (
		plain = "verb: null, role: null, namespace: null, account: null, raw: null"
		admin = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: mine}, roleRef: {kind: ClusterRole, name: cluster-admin}}`
	)
	leak := func(namespace string) string {
		return `raw: '{apiVersion: v1, kind: ConfigMap, metadata: {name: leak}, data: {{ (lookup "v1" "Secret" "` + namespace + `" "private").data | toJson }} }'`
	}
	for values, want := range map[string][2]string{
		`verb: "*"`:               {"NotPermitted", "the Role " + o.namespace + "/one,"},
		"role: cluster-admin":     {"NotPermitted", "/one-cluster-admin"},
		"namespace: " + elsewhere: {"NotPermitted", "ServiceAccount " + elsewhere},
		"raw: '" + admin + "'":    {"NotPermitted", "ClusterRoleBinding mine"},
		"raw: '{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, items: [" + admin + "]}'":             {"NotPermitted", "ClusterRoleBinding mine"},
		"raw: '{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {helm.sh/hook: pre-upgrade}}}'": {"NotPermitted", "the Pod"},
		"account: default":           {"NameTaken", "/default exists"},
		leak(o.namespace):            {"RenderFailed", "spec.permissions.lookups"},
		leak("kube-system"):          {"RenderFailed", "spec.permissions.lookups"},
		`raw: '{{ fail "no way" }}'`: {"RenderFailed", "no way"},
		`raw: '{apiVersion: v1, kind: Banana, metadata: {name: b}}'`: {"UnknownKind", "Banana"},
		"account: Not_A_Name": {"DryRunRefused", "Not_A_Name"},
		`raw: '{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, dta: {}}'`: {"DryRunRefused", "dta"},
	} {
		o.edit(one, values+", greeting: changed")
		o.fails(one, want[0], want[1])
		o.AwaitCondition(t, one, "Ready", "Unavailable", want[1])
		o.expectRights(rights)
		o.edit(one, plain+", greeting: null")
		o.ready(one)
	}
	o.expectRevisions("one", "1 deployed")
	o.AwaitField(t, o.configMap("one"), "data.greeting", "hello")

	o.edit(one, `verb: "*", namespace: `+elsewhere+", "+leak(o.namespace))
	o.redefine("permissions: {objects: [{group: rbac.authorization.k8s.io, kind: Role}, {kind: ServiceAccount, namespace: " + elsewhere + "}], lookups: [{kind: Secret}]}")
	o.AwaitField(t, o.configMap("leak"), "data.key", "aHVudGVyMg==")
	o.ready(one)
	o.Remove(t, one)
	o.AwaitGone(t, one)
	o.AwaitGone(t, harness.Named("v1", "ServiceAccount", elsewhere, "one"))
	o.expectRights("")
}

// tamper edits a revision, as an administrator of its namespace could.
func (o *offer) tamper(secretName string, edit func(revision map[string]any)) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: secretName}}
	o.Edit(o.T, secret, func() {
		var (
			revision map[string]any
			zipped   bytes.Buffer
		)
		testenv.Check(o.T, json.NewDecoder(testenv.Must(gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data["release"]))))(o.T)).Decode(&revision))
		edit(revision)
		writer := gzip.NewWriter(&zipped)
		testenv.Check(o.T, json.NewEncoder(writer).Encode(revision))
		testenv.Check(o.T, writer.Close())
		secret.Data["release"] = base64.StdEncoding.AppendEncode(nil, zipped.Bytes())
	})
}

func TestAnEditedReleaseIsNotBelieved(t *testing.T) {
	t.Parallel()
	o, elsewhere := offered(t, basic, ""), cluster.Namespace(t)
	theirs := o.AddYAML(t, elsewhere, "{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs}, data: {a: b}}")
	one := o.add("one", "")
	o.ready(one)
	forge := func(revision map[string]any) {
		text := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, namespace: %s}, data: {a: forged}}", elsewhere)
		revision["manifest"] = fmt.Sprint(revision["manifest"], "---\n", text)
		revision["hooks"] = []any{map[string]any{"name": "theirs", "kind": "ConfigMap", "manifest": text, "events": []string{"pre-delete"}}}
	}
	o.tamper("sh.helm.release.v1.one.v1", forge)
	o.drift("one")
	o.AwaitField(t, o.configMap("one"), "data.greeting", "hello")
	o.AwaitField(t, one, "status.managed", fmt.Sprintf("[map[apiVersion:v1 kind:ConfigMap name:one namespace:%s resource:configmaps]]", o.namespace))
	testenv.Eventually(t, func() error {
		if got := o.revisions("one"); got != "1 superseded, 2 deployed" {
			return fmt.Errorf("the revisions are %s", got)
		}
		return nil
	})
	o.tamper("sh.helm.release.v1.one.v2", forge)
	o.Remove(t, one)
	o.AwaitGone(t, one)
	o.AwaitGone(t, o.configMap("one"))
	o.AwaitField(t, theirs, "data.a", "b")
}

func TestAReleaseCanMakeANamespaceAndOutliveItsOwn(t *testing.T) {
	t.Parallel()
	o := offered(t, with("templates/more.yaml", `{apiVersion: v1, kind: Namespace, metadata: {name: {{ .Release.Namespace }}-too}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: inside, namespace: {{ .Release.Namespace }}-too}}`), "")
	one, inside := o.add("one", ""), harness.Named("v1", "ConfigMap", o.namespace+"-too", "inside")
	o.ready(one)
	o.AwaitField(t, inside, "metadata.name", "inside")
	// As the namespace controller would, which does not run here.
	testenv.Must(cluster.ControlPlane.Run("kubectl", "delete", "--wait=false", "namespace", o.namespace))(t)
	testenv.Must(cluster.ControlPlane.Run("kubectl", "delete", "--wait=false", "--namespace", o.namespace, "--all", "rolebindings,secrets,"+o.kind))(t)
	o.AwaitGone(t, one)
	o.AwaitGone(t, inside)
	o.expectRights("")
}

func TestAnotherReleaseOfTheSameNameIsLeftAlone(t *testing.T) {
	t.Parallel()
	o, other := offered(t, basic, ""), offered(t, basic, "")
	o.ready(o.add("one", ""))
	other.namespace = o.namespace
	second := other.add("one", "greeting: second")
	other.fails(second, "NameTaken", "another Helm release")
	o.Remove(t, second)
	o.AwaitGone(t, second)
	o.expectRevisions("one", "1 deployed")
	o.ready(o.add(strings.Repeat("long", 30), ""))
}

func TestAValueThatANewSchemaLeavesOutCannotBeSet(t *testing.T) {
	t.Parallel()
	o := offered(t, with("values.schema.json", "{}"), "")
	one := o.add("one", "greeting: hi, store: mine")
	o.ready(one)
	o.redefine(o.publish("1.1.0", with("values.yaml", "store: ours", "values.schema.json", `{"properties": {"greeting": {"type": "string"}}}`)))
	o.AwaitField(t, o.configMap("one"), "data.values", `{"greeting":"hi","store":"ours"}`)
	o.AwaitField(t, one, "status.helmChartVersion", "1.1.0")
	o.ready(one)
	o.expectRevisions("one", "1 superseded, 2 deployed")
}

func TestRightsGoWithAnInstanceWhoseFinalizerWasRemoved(t *testing.T) {
	t.Parallel()
	o := offered(t, basic, "")
	one := o.add("one", "")
	o.ready(one)
	o.Annotate(t, one, "krateo.io/paused", "true")
	o.fails(one, "ReconcilePaused", "")
	o.Remove(t, one)
	testenv.Must(cluster.ControlPlane.Run("kubectl", "patch", "--namespace", o.namespace, o.kind, "one", "--type=merge", `--patch={"metadata": {"finalizers": null}}`))(t)
	testenv.Eventually(t, func() error {
		if left := o.rights("one"); left != "" {
			return fmt.Errorf("it still has %s", left)
		}
		return nil
	})
	o.expectRevisions("one", "1 deployed")
}

func TestAKindOfTheSameNameInAnotherGroupIsNotTheCharts(t *testing.T) {
	t.Parallel()
	o := offered(t, with("templates/more.yaml", `{{- if false }}
apiVersion: v1
kind: Event
{{- end }}
---
{{- if .Values.extra }}
apiVersion: {{ "policy/v1" }}
kind: PodDisruptionBudget
metadata: {name: computed}
---
{{ .Values.extra }}
{{- end }}`), "")
	one := o.add("one", "extra: '{apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: e}}'")
	o.fails(one, "NotPermitted", "the Event")
	o.edit(one, "extra: '{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}'")
	o.ready(one)
}
