// Package binder tests the binder add-on against a real API server and NATS. No pods run in these tests.
package binder

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// These are parts of specs, in flow-style YAML. Both refer to the Secret that every fixture has.
const (
	requestUsesDB = "backingServiceSelectors: [{kind: Secret, resourceRef: db}]"
	bindingUsesDB = "service: {apiVersion: v1, kind: Secret, name: db}"
)

// These are paths into the Deployments that addDeployment creates.
const (
	allContainers  = ".spec.template.spec.containers[*]"
	initContainers = ".spec.template.spec.initContainers[*]"
	appContainer   = `.spec.template.spec.containers[?(@.name=="app")]`
	sideContainer  = `.spec.template.spec.containers[?(@.name=="side")]`
	volumeSecrets  = ".spec.template.spec.volumes[*].secret.secretName"

	// These continue the path to a container.
	envFromSecrets = ".envFrom[*].secretRef.name"
	mountPaths     = ".volumeMounts[*].mountPath"
	rootValues     = `.env[?(@.name=="SERVICE_BINDING_ROOT")].value`
)

// cluster is shared by all tests. A test that disrupts it must not call t.Parallel, so that it runs alone.
var cluster *rig.Rig

func TestMain(m *testing.M) {
	rig.Main(m, &cluster, func() error {
		keyCRD := filepath.Join(harness.Chart(), "files", "addons", "store", "garage.rajsingh.info_garagekeys.yaml")
		_, err := cluster.ControlPlane.Run("kubectl", "apply", "--filename", "testdata/kinds.yaml", "--filename", keyCRD)
		return errors.Join(err, cluster.StartBinder(harness.ReleaseNamespace))
	})
}

// fixture is a new namespace that holds the Secret "db", with a client for it.
type fixture struct {
	*testing.T
	*harness.Cluster
	namespace string
}

func newFixture(t *testing.T) fixture {
	f := fixture{T: t, Cluster: cluster.Cluster, namespace: cluster.Namespace(t)}
	f.addDBSecret()
	return f
}

// add creates an object. metadata is its name, optionally followed by more metadata fields in flow-style YAML.
func (f fixture) add(apiVersion, kind, metadata, body string) *unstructured.Unstructured {
	f.Helper()
	manifest := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s", apiVersion, kind, metadata, body)
	return f.AddYAML(f.T, f.namespace, manifest)
}

func (f fixture) addDBSecret() {
	f.add("v1", "Secret", "db", "stringData: {password: one, host-name: db.test}")
}

func (f fixture) addDeployment(name, labels string) *unstructured.Unstructured {
	return f.add("apps/v1", "Deployment", name+", labels: {"+labels+"}", `
spec:
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec:
      initContainers: [{name: init, image: i}]
      containers:
        - {name: app, image: i}
        - {name: side, image: i, env: [{name: SERVICE_BINDING_ROOT, value: /custom}]}`)
}

func (f fixture) addRequest(name, spec string) *unstructured.Unstructured {
	return f.add("apps.openshift.io/v1alpha1", "ServiceBindingRequest", name, "spec: {"+spec+"}")
}

func (f fixture) addBinding(name, spec string) *unstructured.Unstructured {
	return f.add("servicebinding.io/v1", "ServiceBinding", name, "spec: {"+spec+"}")
}

func (f fixture) awaitReady(bindings ...*unstructured.Unstructured) {
	f.Helper()
	for _, binding := range bindings {
		f.AwaitCondition(f.T, binding, "Ready", "Reconciled", "")
	}
}

// awaitNotReady waits until the Ready condition has the reason, and a message that contains cause.
func (f fixture) awaitNotReady(binding *unstructured.Unstructured, reason, cause string) {
	f.Helper()
	f.AwaitCondition(f.T, binding, "Ready", reason, cause)
}

// refresh reads the object again, with an administrator's permissions.
func (f fixture) refresh(object *unstructured.Unstructured) {
	f.Helper()
	testenv.Check(f.T, cluster.Get(f.Context(), client.ObjectKeyFromObject(object), object))
}

// snapshot holds the parts of a workload that the binder may change.
type snapshot struct {
	Spec        any
	Annotations map[string]string
}

func (f fixture) snapshot(workload *unstructured.Unstructured) snapshot {
	f.Helper()
	f.refresh(workload)
	return snapshot{Spec: workload.DeepCopy().Object["spec"], Annotations: workload.GetAnnotations()}
}

func (f fixture) awaitSnapshot(workload *unstructured.Unstructured, want snapshot) {
	f.Helper()
	testenv.Eventually(f.T, func() error { return diffError(workload.GetName(), want, f.snapshot(workload)) })
}

// awaitValues waits until the strings at a path in the object are exactly want, in any order.
func (f fixture) awaitValues(object *unstructured.Unstructured, path string, want ...string) {
	f.Helper()
	parsed := testenv.Must(podspec.Parse(path))(f.T)
	slices.Sort(want)

	testenv.Eventually(f.T, func() error {
		f.refresh(object)
		var got []string
		for _, match := range parsed.Find(object.Object) {
			got = append(got, match.Value.(string))
		}
		slices.Sort(got)
		return diffError(path, want, got)
	})
}

// checkLedger checks that the workload's ledger annotation lists exactly the given bindings.
func (f fixture) checkLedger(workload *unstructured.Unstructured, want ...string) {
	f.Helper()
	f.refresh(workload)

	var ledger struct{ Bindings map[string]any }
	if text, ok := workload.GetAnnotations()["binder.stocktake.dev/ledger"]; ok {
		testenv.Check(f.T, json.Unmarshal([]byte(text), &ledger))
	}
	testenv.Check(f.T, diffError("ledger", want, slices.Sorted(maps.Keys(ledger.Bindings))))
}

func (f fixture) checkSecret(name string, want map[string]string) {
	f.Helper()
	testenv.Check(f.T, diffError("Secret "+name, want, f.Secret(f.T, f.namespace, name)))
}

// unbind deletes a binding, and checks that the workload is restored by the time the binding is gone.
func (f fixture) unbind(binding, workload *unstructured.Unstructured, original snapshot) {
	f.Helper()
	f.Remove(f.T, binding)
	f.AwaitGone(f.T, binding)
	testenv.Check(f.T, diffError("unbound workload", original, f.snapshot(workload)))
}

// bindingSecretName returns the name of a ServiceBinding's Secret, from its status as last read.
func bindingSecretName(binding *unstructured.Unstructured) string {
	name, _, _ := unstructured.NestedString(binding.Object, "status", "binding", "name")
	return name
}

func diffError(subject string, want, got any) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", subject, diff)
	}
	return nil
}
