// Package composer tests that add-on against a real API server. No pod runs here.
package composer

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

var (
	// cluster is shared. A test that disturbs it does not call t.Parallel, and so has it to itself.
	cluster *rig.Rig
	// served maps a path of web to its handler.
	served sync.Map
	web    = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler, ok := served.Load(r.URL.Path); ok {
			handler.(http.HandlerFunc)(w, r)
		} else {
			http.NotFound(w, r)
		}
	}))
)

func TestMain(m *testing.M) {
	rig.Main(m, &cluster, func() error {
		cluster.Env = append(cluster.Env, "URL_AUTHN="+web.URL, "URL_SNOWPLOW="+web.URL, "COMPOSITION_CONTROLLER_SERVICEACCOUNT_TOKEN_PATH="+cluster.Dir+"/authn-token", "PRIVATE=hunter2")
		return cluster.StartAddon(harness.ReleaseNamespace, "composer", "--set", "composer.extraArgs={--retry=500ms,--poll=1s,--leader-elect=false,--otlp-endpoint="+web.URL+"}")
	})
}

func serve(path string, handler http.HandlerFunc) { served.Store(path, handler) }

func serveFile(path string, data []byte) {
	serve(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) })
}

// basic is a chart with one ConfigMap, which shows its values.
var basic = harness.Files{
	"values.yaml":        "greeting: hello",
	"values.schema.json": `{"type": "object", "additionalProperties": false, "properties": {"greeting": {"type": "string"}, "extra": {"type": "string"}}}`,
	"templates/map.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {greeting: {{ toJson .Values.greeting }}, chart: "{{ .Chart.Version }}", global: {{ toJson .Values.global | quote }}, values: {{ omit .Values "global" | toJson | quote }}}`,
}

// with returns basic and more files, from pairs of a path and a text.
func with(pairs ...string) harness.Files {
	files := maps.Clone(basic)
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = pairs[i+1]
	}
	return files
}

// offer is a namespace, and a kind that only one test uses.
type offer struct {
	*testing.T
	*harness.Cluster
	namespace, chart, kind string
	definition             *unstructured.Unstructured
}

func newOffer(t *testing.T) *offer {
	suffix := "x" + rand.String(6)
	return &offer{T: t, Cluster: cluster.Cluster, namespace: cluster.Namespace(t), chart: "my-" + suffix, kind: "MyX" + suffix[1:]}
}

// publish serves a version, and returns the fields of a definition that lead to it.
func (o *offer) publish(version string, files harness.Files) string {
	path := fmt.Sprintf("/%s-%s.tgz", o.chart, version)
	serveFile(path, harness.ChartArchive(o.T, o.chart, version, files))
	return fmt.Sprintf("chart: {url: %q}", web.URL+path)
}

func (o *offer) define(name, spec string) *unstructured.Unstructured {
	return o.AddYAML(o.T, o.namespace, fmt.Sprintf("{apiVersion: core.krateo.io/v1alpha1, kind: CompositionDefinition, metadata: {name: %s}, spec: {%s}}", name, spec))
}

// offered returns one whose definition is ready, at version 1.0.0 and with more of its spec.
func offered(t *testing.T, files harness.Files, spec string) *offer {
	o := newOffer(t)
	o.definition = o.define("app", o.publish("1.0.0", files)+", "+spec)
	o.ready(o.definition)
	return o
}

func (o *offer) redefine(spec string) {
	o.Helper()
	testenv.Check(o.T, o.Merge(o.T, o.definition, spec))
	o.ready(o.definition)
}

func (o *offer) add(name, spec string) *unstructured.Unstructured {
	o.Helper()
	object := testenv.Must(harness.Decode(fmt.Appendf(nil, "---\n{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %s}, spec: {%s}}",
		harness.Field(o.definition, "status.apiVersion"), o.kind, name, o.namespace, spec)))(o.T)[0]
	testenv.Eventually(o.T, func() error { return o.Create(o.Context(), object) }) // discovery lags
	o.Cleanup(func() { o.Remove(o.T, object) })
	return object
}

func (o *offer) edit(object *unstructured.Unstructured, spec string) {
	o.Helper()
	testenv.Check(o.T, o.Merge(o.T, object, spec))
}

func (o *offer) ready(objects ...*unstructured.Unstructured) {
	o.Helper()
	for _, object := range objects {
		o.AwaitCondition(o.T, object, "Ready", "Available", "")
	}
}

func (o *offer) fails(instance *unstructured.Unstructured, reason, part string) {
	o.Helper()
	o.AwaitCondition(o.T, instance, "Synced", reason, part)
}

func (o *offer) configMap(name string) *unstructured.Unstructured {
	return harness.Named("v1", "ConfigMap", o.namespace, name)
}

// revisions lists a release's, as in "1 superseded, 2 deployed".
func (o *offer) revisions(name string) string {
	var (
		secrets corev1.SecretList
		all     []string
	)
	testenv.Check(o.T, o.List(o.Context(), &secrets, client.InNamespace(o.namespace), client.MatchingLabels{"owner": "helm", "name": name}))
	for _, secret := range secrets.Items {
		all = append(all, secret.Labels["version"]+" "+secret.Labels["status"])
	}
	return strings.Join(all, ", ")
}

func (o *offer) expectRevisions(name, want string) {
	o.Helper()
	if got := o.revisions(name); got != want {
		o.Errorf("the revisions are %q, want %q", got, want)
	}
}

// rights lists an instance's rules, and the namespaces in which they are bound.
func (o *offer) rights(name string) string {
	var (
		roles    rbacv1.ClusterRoleList
		bindings rbacv1.RoleBindingList
		wide     rbacv1.ClusterRoleBindingList
		all      []string
	)
	for _, list := range []client.ObjectList{&roles, &bindings, &wide} {
		testenv.Check(o.T, o.List(o.Context(), list, client.HasLabels{"composer.stocktake.dev/instance"}))
	}
	ours := func(object client.Object) bool {
		return strings.HasPrefix(object.GetName(), "stocktake-composer-") && strings.HasSuffix(object.GetAnnotations()["composer.stocktake.dev/owner"], "/"+o.namespace+"/"+name)
	}
	for _, role := range roles.Items {
		for i := 0; ours(&role) && i < len(role.Rules); i++ {
			all = append(all, fmt.Sprint(role.Rules[i].Verbs, role.Rules[i].Resources, role.Rules[i].ResourceNames))
		}
	}
	for _, binding := range bindings.Items {
		if ours(&binding) {
			all = append(all, "in "+strings.Replace(binding.Namespace, o.namespace, "own", 1))
		}
	}
	for _, binding := range wide.Items {
		if ours(&binding) {
			all = append(all, "everywhere")
		}
	}
	return strings.Join(all, "; ")
}

// expectRights checks the rights of the instance named "one".
func (o *offer) expectRights(want string) {
	o.Helper()
	if got := o.rights("one"); got != want {
		o.Errorf("its rights are %q, want %q", got, want)
	}
}
