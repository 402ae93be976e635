package composer

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestAChartComesFromARegistryOrARepository(t *testing.T) {
	t.Parallel()
	o, reg := newOffer(t), registry.Start(t, registry.RequireBasicAuth("/", "me", "a,b:c"))
	o.AddYAML(t, o.namespace, `{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {right: "a,b:c\n", wrong: hunter2}}`)
	login := func(key string) string {
		return "credentials: {username: me, passwordRef: {name: login, key: " + key + "}}"
	}
	for _, version := range []string{"1.0.0", "1.10.0", "1.9.0", "2.0.0"} {
		file := filepath.Join(t.TempDir(), "chart.tgz")
		testenv.Check(t, os.WriteFile(file, harness.ChartArchive(t, o.chart, version, basic), 0o600))
		testenv.Must(harness.Run("helm", "push", "--plain-http", "--username", "me", "--password", "a,b:c", file, "oci://"+reg.Host+"/charts"))(t)
	}
	o.definition = o.define("app", fmt.Sprintf(`chart: {url: "oci://%s/charts", repo: %s, version: 1.x, %s}`, reg.Host, o.chart, login("wrong")))
	if o.AwaitCondition(t, o.definition, "Ready", "ChartUnavailable", "401"); strings.Contains(fmt.Sprint(o.definition), "hunter2") {
		t.Errorf("the password is in %v", o.definition)
	}
	o.redefine("chart: {" + login("right") + "}")
	o.AwaitField(t, o.definition, "status.apiVersion", "composition.krateo.io/v1-10-0")

	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("another host was sent the login")
		}
		_, _ = w.Write(harness.ChartArchive(t, o.chart, "3.1.0", basic))
	}))
	defer mirror.Close()
	serveFile("/"+o.chart+"/old.tgz", harness.ChartArchive(t, o.chart, "3.0.0-rc.1+b7", basic))
	serve("/"+o.chart+"/index.yaml", func(w http.ResponseWriter, r *http.Request) {
		if !registry.RequireBasicAuth("/", "me", "a,b:c")(w, r) {
			_, _ = fmt.Fprintf(w, "entries: {%s: [{version: 3.0.0-rc.1+b7, urls: [old.tgz]}, {version: 3.1.0, urls: [%q]}]}", o.chart, mirror.URL+"/new.tgz")
		}
	})
	o.redefine(fmt.Sprintf(`chart: {url: "%s/%s/", version: 3.0.0-rc.1+b7}`, web.URL, o.chart))
	o.AwaitField(t, o.definition, "status.apiVersion", "composition.krateo.io/v3-0-0-rc-1-b7")
	o.redefine("chart: {version: null}")
	o.ready(o.add("one", ""))
	o.AwaitField(t, o.configMap("one"), "data.chart", "3.1.0")
}

func TestADefinitionThatCannotWorkSaysWhyAndChangesNothing(t *testing.T) {
	t.Parallel()
	o := offered(t, basic, "")
	one := o.add("one", "")
	o.AwaitCondition(t, o.define("twin", o.publish("1.0.0", basic)), "Ready", "NameTaken", "is not this definition's")
	serveFile("/"+o.chart+".html", []byte("<html>"))
	for spec, want := range map[string][2]string{
		o.publish("2.0.0", harness.Files{}):                                                                    {"InvalidChart", "has no values.schema.json"},
		o.publish("2.0.1", with("values.schema.json", "{")):                                                    {"InvalidChart", "cannot be used"},
		o.publish("2.0.2", with("values.schema.json", `{"properties": {"a": {"$ref": "file:///etc/a"}}}`)):     {"InvalidChart", "not a pointer into the same file"},
		o.publish("2.0.3", with("values.schema.json", `{"if": {"$ref": "file:///etc/b"}}`)):                    {"InvalidChart", "not a pointer into the same file"},
		o.publish("2.0.4", with("values.schema.json", `{"properties":{"a":{"type":"integer","default":""}}}`)): {"KubernetesRefused", "default"},
		newOffer(t).publish("1.0.0", basic):                                                                    {"InvalidSpec", "Make another definition"},
		`chart: {url: "` + web.URL + `/absent.tgz"}`:                                                           {"ChartUnavailable", "404"},
		`chart: {url: "` + web.URL + "/" + o.chart + `.html"}`:                                                 {"InvalidChart", "is not a chart"},
		`chart: {url: "file:///etc/passwd"}`:                                                                   {"InvalidSpec", "oci://, https:// or http://"},
	} {
		o.edit(o.definition, spec)
		o.AwaitCondition(t, o.definition, "Ready", want[0], want[1])
	}
	o.edit(one, "greeting: still")
	o.AwaitField(t, o.configMap("one"), "data.greeting", "still")
	o.AwaitField(t, o.definition, "status.apiVersion", "composition.krateo.io/v1-0-0")
}

func TestTheSchemaBecomesTheKinds(t *testing.T) {
	t.Parallel()
	o := offered(t, with("crds/note.yaml", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: notes.schema.test},
  spec: {group: schema.test, scope: Namespaced, names: {kind: Note, plural: notes}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`,
		"templates/note.yaml", "{apiVersion: schema.test/v1, kind: Note, metadata: {name: {{ .Release.Name }}}}",
		"values.schema.json", `{
  "$defs": {"port": {"type": "integer", "minimum": 1, "default": 80}, "tree": {"type": "object", "properties": {"name": {"type": "string"}, "child": {"$ref": "#/$defs/tree"}}}},
  "required": ["greeting", "owner"],
  "allOf": [{"properties": {"owner": {"type": "string", "pattern": "^[a-z]+$"}}}, {"properties": {"owner": {"maxLength": 5}}}],
  "properties": {
    "greeting": {"type": "string"}, "kind": {"const": "web"}, "note": {"type": ["string", "null"]}, "either": {"type": ["string", "integer"]},
    "service": {"type": "object", "properties": {"http": {"type": "object", "properties": {"port": {"$ref": "#/$defs/port"}}}}},
    "tree": {"$ref": "#/$defs/tree"}, "free": {"type": "object"}, "labels": {"type": "object", "additionalProperties": {"type": "string"}},
    "tags": {"type": "array", "uniqueItems": true, "items": {"type": "string"}}
  }}`), "")
	one := o.add("one", "owner: me, kind: web, note: null, either: 3, tree: {child: {child: {name: deep}}}, free: {a: {b: 1}}, labels: {a: b}, typo: 1")
	o.ready(one)
	o.AwaitField(t, one, "spec", "map[either:3 free:map[a:map[b:1]] kind:web labels:map[a:b] note:<nil> owner:me service:map[http:map[port:80]] tree:map[child:map[child:map[name:deep]]]]")
	for spec, want := range map[string]string{
		"owner: null": "Required", "owner: Me": "should match", "owner: toolong": "Too long", "kind: db": "Unsupported value", "labels: {a: 1}": "must be of type string",
		"service: {http: {port: 0}}": "greater than or equal to 1",
	} {
		if err := o.Merge(t, one.DeepCopy(), spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", spec, err, want)
		}
	}
	o.edit(one, "tags: [a, a]")
	o.fails(one, "InvalidSpec", "/tags")
	testenv.Check(t, o.Get(t.Context(), client.ObjectKeyFromObject(one), harness.Named("schema.test/v1", "Note", o.namespace, "one")))
}
