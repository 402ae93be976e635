package composer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// fixture gives a test a namespace, a chart name and a generated kind that no other test uses.
// Its methods take a spec as the inside of a YAML flow mapping, such as "greeting: hi, extra: null".
type fixture struct {
	*testing.T
	*harness.Cluster
	namespace  string
	chartName  string
	kind       string
	definition *unstructured.Unstructured
}

func newFixture(t *testing.T) *fixture {
	// The last letter gives the kind a regular plural.
	suffix := rand.String(6) + "k"
	return &fixture{
		T:         t,
		Cluster:   cluster.Cluster,
		namespace: cluster.Namespace(t),
		chartName: "my-x" + suffix,
		kind:      "MyX" + suffix,
	}
}

// newReadyFixture publishes the chart as version 1.0.0, and waits until a definition for it is Ready.
func newReadyFixture(t *testing.T, chart harness.Files, extraSpec string) *fixture {
	f := newFixture(t)
	f.definition = f.addDefinition("app", f.publish("1.0.0", chart)+", "+extraSpec)
	f.awaitReady(f.definition)
	return f
}

// publish serves a version of the chart, and returns the part of a definition's spec that refers to it.
func (f *fixture) publish(version string, chart harness.Files) string {
	path := fmt.Sprintf("/%s-%s.tgz", f.chartName, version)
	serveFile(path, harness.ChartArchive(f.T, f.chartName, version, chart))
	return fmt.Sprintf("chart: {url: %q}", server.URL+path)
}

func (f *fixture) addDefinition(name, spec string) *unstructured.Unstructured {
	return f.AddYAML(f.T, f.namespace, fmt.Sprintf(
		"{apiVersion: core.krateo.io/v1alpha1, kind: CompositionDefinition, metadata: {name: %s}, spec: {%s}}",
		name, spec))
}

// updateDefinition patches the definition's spec, and waits until the definition is Ready again.
func (f *fixture) updateDefinition(spec string) {
	f.Helper()
	f.patchSpec(f.definition, spec)
	f.awaitReady(f.definition)
}

func (f *fixture) addInstance(name, spec string) *unstructured.Unstructured {
	f.Helper()
	instance := harness.Named(harness.Field(f.definition, "status.apiVersion"), f.kind, f.namespace, name)
	instance.Object["spec"] = f.parseYAML("{" + spec + "}")

	// The client's discovery information can lag behind a new CRD.
	testenv.Eventually(f.T, func() error { return f.Create(f.Context(), instance) })
	f.Cleanup(func() { f.Remove(f.T, instance) })
	return instance
}

func (f *fixture) patchSpec(object *unstructured.Unstructured, spec string) {
	f.Helper()
	testenv.Check(f.T, f.Merge(f.T, object, spec))
}

func (f *fixture) kubectl(args ...string) {
	f.Helper()
	testenv.Must(cluster.ControlPlane.Run("kubectl", append(args, "--namespace", f.namespace)...))(f.T)
}

func (f *fixture) configMap(name string) *unstructured.Unstructured {
	return harness.Named("v1", "ConfigMap", f.namespace, name)
}

// causeDrift sets the greeting in a ConfigMap to "drifted".
func (f *fixture) causeDrift(name string) {
	object := f.configMap(name)
	f.Edit(f.T, object, func() {
		testenv.Check(f.T, unstructured.SetNestedField(object.Object, "drifted", "data", "greeting"))
	})
}

func (f *fixture) awaitReady(objects ...*unstructured.Unstructured) {
	f.Helper()
	for _, object := range objects {
		f.AwaitCondition(f.T, object, "Ready", "Available", "")
	}
}

// awaitNotSynced waits until the Synced condition has the reason, and a message that contains the text.
func (f *fixture) awaitNotSynced(instance *unstructured.Unstructured, reason, message string) {
	f.Helper()
	f.AwaitCondition(f.T, instance, "Synced", reason, message)
}

// awaitValue waits until the field at a dotted path equals a value in YAML. A missing field equals "null".
func (f *fixture) awaitValue(object *unstructured.Unstructured, path, want string) {
	f.Helper()
	f.awaitEqual(path, f.parseYAML(want), func() any {
		testenv.Check(f.T, f.Get(f.Context(), client.ObjectKeyFromObject(object), object))
		value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
		return value
	})
}

// renderedJSON parses the key "global" or "values" of the ConfigMap that basicChart renders for an instance.
func (f *fixture) renderedJSON(name, key string) map[string]any {
	f.Helper()
	var configMap corev1.ConfigMap
	testenv.Check(f.T, f.Get(f.Context(), client.ObjectKey{Namespace: f.namespace, Name: name}, &configMap))
	fields, _ := f.parseYAML(configMap.Data[key]).(map[string]any)
	return fields
}

// awaitRendered waits until an instance has been rendered from a chart version with exactly the values.
func (f *fixture) awaitRendered(name, version, values string) {
	f.Helper()
	f.AwaitField(f.T, f.configMap(name), "data.chart", version)
	f.awaitEqual("values", f.parseYAML(values), func() any { return f.renderedJSON(name, "values") })
}

func (f *fixture) parseYAML(text string) any {
	f.Helper()
	var value any
	testenv.Check(f.T, yaml.Unmarshal([]byte(text), &value))
	return value
}

func (f *fixture) expectEqual(what string, want, got any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("unexpected %s (-want +got):\n%s", what, diff)
	}
}

func (f *fixture) awaitEqual(what string, want any, get func() any) {
	f.Helper()
	testenv.Eventually(f.T, func() error {
		if diff := cmp.Diff(want, get()); diff != "" {
			return fmt.Errorf("unexpected %s (-want +got):\n%s", what, diff)
		}
		return nil
	})
}

// revisions returns the number and status of each revision of a release, such as "2 deployed".
func (f *fixture) revisions(release string) []string {
	var secrets corev1.SecretList
	selector := client.MatchingLabels{"owner": "helm", "name": release}
	testenv.Check(f.T, f.List(f.Context(), &secrets, client.InNamespace(f.namespace), selector))

	var revisions []string
	for _, secret := range secrets.Items {
		revisions = append(revisions, secret.Labels["version"]+" "+secret.Labels["status"])
	}
	return revisions
}

func (f *fixture) expectRevisions(release string, want ...string) {
	f.Helper()
	f.expectEqual("revisions", want, f.revisions(release))
}

// permissions describes what the composer has granted to an instance's identity.
type permissions struct {
	Rules []rbacv1.PolicyRule
	// BoundIn has the namespace of each binding. The entry for a ClusterRoleBinding is empty.
	BoundIn []string
}

func (f *fixture) permissionsOf(name string) permissions {
	var (
		roles           rbacv1.ClusterRoleList
		bindings        rbacv1.RoleBindingList
		clusterBindings rbacv1.ClusterRoleBindingList
	)
	for _, list := range []client.ObjectList{&roles, &bindings, &clusterBindings} {
		testenv.Check(f.T, f.List(f.Context(), list, client.HasLabels{"composer.stocktake.dev/instance"}))
	}

	var granted permissions
	for _, role := range roles.Items {
		if f.isGrantFor(name, &role) {
			granted.Rules = append(granted.Rules, role.Rules...)
		}
	}
	for _, binding := range bindings.Items {
		if f.isGrantFor(name, &binding) {
			granted.BoundIn = append(granted.BoundIn, binding.Namespace)
		}
	}
	for _, binding := range clusterBindings.Items {
		if f.isGrantFor(name, &binding) {
			granted.BoundIn = append(granted.BoundIn, "")
		}
	}
	return granted
}

// isGrantFor checks the name too, because the RBAC objects that a chart renders have the same owner annotation.
func (f *fixture) isGrantFor(name string, object client.Object) bool {
	owner := object.GetAnnotations()["composer.stocktake.dev/owner"]
	return strings.HasPrefix(object.GetName(), "stocktake-composer-") && strings.HasSuffix(owner, "/"+f.namespace+"/"+name)
}

// expectPermissions checks the permissions of the instance named "one".
func (f *fixture) expectPermissions(want permissions) {
	f.Helper()
	f.expectEqual("permissions", want, f.permissionsOf("one"))
}
