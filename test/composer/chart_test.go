package composer

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestAChartIsPulledFromAPrivateRegistry(t *testing.T) {
	t.Parallel()
	const password = "a,b:c"
	f := newFixture(t)
	private := registry.Start(t, registry.RequireBasicAuth("/", "me", password))
	for _, version := range []string{"1.0.0", "1.10.0", "1.9.0", "2.0.0"} {
		file := filepath.Join(t.TempDir(), "chart.tgz")
		testenv.Check(t, os.WriteFile(file, harness.ChartArchive(t, f.chartName, version, basicChart), 0o600))
		testenv.Must(harness.Run("helm", "push", "--plain-http", "--username", "me", "--password", password,
			file, "oci://"+private.Host+"/charts"))(t)
	}

	f.AddYAML(t, f.namespace, fmt.Sprintf(
		"{apiVersion: v1, kind: Secret, metadata: {name: passwords}, stringData: {right: %q, wrong: hunter2}}",
		password+"\n"))
	credentials := func(key string) string {
		return "credentials: {username: me, passwordRef: {name: passwords, key: " + key + "}}"
	}

	f.definition = f.addDefinition("app", fmt.Sprintf(
		`chart: {url: "oci://%s/charts", repo: %s, version: 1.x, %s}`, private.Host, f.chartName, credentials("wrong")))
	f.AwaitCondition(t, f.definition, "Ready", "ChartUnavailable", "401")
	stored := testenv.Must(f.definition.MarshalJSON())(t)
	if bytes.Contains(stored, []byte("hunter2")) {
		t.Errorf("the definition reveals the password: %s", stored)
	}

	f.updateDefinition("chart: {" + credentials("right") + "}")
	f.AwaitField(t, f.definition, "status.apiVersion", "composition.krateo.io/v1-10-0")

	// Without a version, the newest version is used.
	f.updateDefinition("chart: {version: null}")
	f.awaitReady(f.addInstance("one", ""))
	f.AwaitField(t, f.configMap("one"), "data.chart", "2.0.0")
}

func TestAPrereleaseVersionIsServed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.definition = f.addDefinition("app", f.publish("3.0.0-rc.1+b7", basicChart))
	f.awaitReady(f.definition)
	f.AwaitField(t, f.definition, "status.apiVersion", "composition.krateo.io/v3-0-0-rc-1-b7")
}

func TestABrokenDefinitionReportsTheCauseAndLeavesItsInstancesWorking(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChart, "")
	one := f.addInstance("one", "")

	duplicate := f.addDefinition("duplicate", f.publish("1.0.0", basicChart))
	f.AwaitCondition(t, duplicate, "Ready", "NameTaken", "does not belong to this definition")

	invalidDefault := basicChartWith(harness.Files{
		"values.schema.json": `{"properties": {"a": {"type": "integer", "default": ""}}}`,
	})
	for _, step := range []struct{ spec, reason, message string }{
		{spec: f.publish("2.0.0", harness.Files{}), reason: "InvalidChart", message: "has no values.schema.json"},
		{spec: f.publish("2.0.1", invalidDefault), reason: "KubernetesRefused", message: "default"},
		{spec: newFixture(t).publish("1.0.0", basicChart), reason: "InvalidSpec", message: "Create another definition"},
		{spec: `chart: {url: "` + server.URL + `/absent.tgz"}`, reason: "ChartUnavailable", message: "404"},
	} {
		f.patchSpec(f.definition, step.spec)
		f.AwaitCondition(t, f.definition, "Ready", step.reason, step.message)
	}

	f.patchSpec(one, "greeting: still")
	f.AwaitField(t, f.configMap("one"), "data.greeting", "still")
	f.AwaitField(t, f.definition, "status.apiVersion", "composition.krateo.io/v1-0-0")
}

// schemaChart has a schema that uses most keywords, and a CRD with an object of that CRD.
var schemaChart = basicChartWith(harness.Files{
	"crds/note.yaml": `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: notes.schema.test}
spec:
  group: schema.test
  scope: Namespaced
  names: {kind: Note, plural: notes}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`,
	"templates/note.yaml": "{apiVersion: schema.test/v1, kind: Note, metadata: {name: {{ .Release.Name }}}}",
	"values.schema.json": `{
  "$defs": {
    "port": {"type": "integer", "minimum": 1, "default": 80},
    "tree": {"type": "object", "properties": {"name": {"type": "string"}, "child": {"$ref": "#/$defs/tree"}}}
  },
  "required": ["greeting", "owner"],
  "allOf": [
    {"properties": {"owner": {"type": "string", "pattern": "^[a-z]+$"}}},
    {"properties": {"owner": {"maxLength": 5}}}
  ],
  "properties": {
    "greeting": {"type": "string"},
    "kind": {"const": "web"},
    "note": {"type": ["string", "null"]},
    "either": {"type": ["string", "integer"]},
    "service": {
      "type": "object",
      "properties": {"http": {"type": "object", "properties": {"port": {"$ref": "#/$defs/port"}}}}
    },
    "tree": {"$ref": "#/$defs/tree"},
    "free": {"type": "object"},
    "labels": {"type": "object", "additionalProperties": {"type": "string"}},
    "tags": {"type": "array", "uniqueItems": true, "items": {"type": "string"}}
  }
}`,
})

func TestTheAPIServerEnforcesTheChartsSchema(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, schemaChart, "")

	// The API server keeps the valid fields, prunes the unknown field, and applies the nested default.
	const valid = "owner: me, kind: web, note: null, either: 3, " +
		"tree: {child: {child: {name: deep}}}, free: {a: {b: 1}}, labels: {a: b}"
	one := f.addInstance("one", valid+", typo: 1")
	f.awaitReady(one)
	f.awaitValue(one, "spec", "{"+valid+", service: {http: {port: 80}}}")

	for _, tc := range []struct{ spec, wantErr string }{
		{spec: "owner: null", wantErr: "Required"},
		{spec: "owner: Me", wantErr: "should match"},
		{spec: "owner: toolong", wantErr: "Too long"},
		{spec: "kind: db", wantErr: "Unsupported value"},
		{spec: "labels: {a: 1}", wantErr: "must be of type string"},
		{spec: "service: {http: {port: 0}}", wantErr: "greater than or equal to 1"},
	} {
		if err := f.Merge(t, one.DeepCopy(), tc.spec); err == nil || !strings.Contains(err.Error(), tc.wantErr) {
			t.Errorf("%s: got the error %v, want %q", tc.spec, err, tc.wantErr)
		}
	}

	// A CRD cannot express uniqueItems, so the composer enforces it.
	f.patchSpec(one, "tags: [a, a]")
	f.awaitNotSynced(one, "InvalidSpec", "/tags")

	note := harness.Named("schema.test/v1", "Note", f.namespace, "one")
	testenv.Check(t, f.Get(t.Context(), client.ObjectKeyFromObject(note), note))
}

func TestADefinitionWithUnknownFieldsIsRefusedAndInstallsNothing(t *testing.T) {
	t.Parallel()
	const remote = "deploy: {targetRef: {name: spoke}}"
	f := newFixture(t)
	f.definition = f.addDefinition("app", f.publish("1.0.0", basicChart)+", "+remote)
	f.AwaitCondition(t, f.definition, "Ready", "InvalidSpec", "Not supported: spec.deploy.")
	f.awaitValue(f.definition, "status.kind", "null")

	f.updateDefinition("deploy: null")
	running := f.addInstance("running", "")
	f.awaitReady(running)

	// The kind is now served, so it is the instances that have to wait. Drift is still repaired.
	f.patchSpec(f.definition, remote)
	f.AwaitCondition(t, f.definition, "Ready", "InvalidSpec", "spec.deploy")
	waiting := f.addInstance("waiting", "")
	f.awaitNotSynced(waiting, "InvalidSpec", "spec.deploy")
	f.expectRevisions("waiting")
	f.causeDrift("running")
	f.AwaitField(t, f.configMap("running"), "data.greeting", "hello")

	f.updateDefinition("deploy: null")
	f.awaitReady(waiting)
}

func TestAnUnknownFieldIsNamedAtEveryDepthOfADefinition(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	definition := f.addDefinition("app", `
  chart: {url: "`+server.URL+`/absent.tgz", x: 1,
    credentials: {username: u, x: 1, passwordRef: {name: s, key: k, x: 1}}},
  apiRef: {name: a, x: 1, extras: {free: 1}},
  statusDataTemplate: [{forPath: a, expression: b, x: 1}],
  permissions: {x: 1, objects: [{kind: A, x: 1}], lookups: [{kind: A, x: 1}],
    rules: [{apiGroups: [a], resources: [b], verbs: [get], x: 1}]}`)

	for _, parent := range []string{
		"chart", "chart.credentials", "chart.credentials.passwordRef", "apiRef", "statusDataTemplate[0]",
		"permissions", "permissions.objects[0]", "permissions.lookups[0]", "permissions.rules[0]",
	} {
		f.AwaitCondition(t, definition, "Ready", "InvalidSpec", "spec."+parent+".x")
	}
}
