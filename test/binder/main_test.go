// Package binder tests the binder add-on against a real API server and NATS. No pod runs here.
package binder

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// cluster is shared. A test that disturbs it does not call t.Parallel, and so has it to itself.
var cluster *rig.Rig

func TestMain(m *testing.M) {
	rig.Main(m, &cluster, func() error {
		_, err := cluster.ControlPlane.Run("kubectl", "apply", "--filename", "testdata/kinds.yaml")
		return errors.Join(err, cluster.StartBinder(harness.ReleaseNamespace))
	})
}

// space is a namespace with the Secret "db", and somebody who works in it.
type space struct {
	*testing.T
	*harness.Cluster
	namespace string
}

func newSpace(t *testing.T) space {
	s := space{t, cluster.Cluster, cluster.Namespace(t)}
	s.add("v1", "Secret", "db", "stringData: {password: one, host-name: db.test}")
	return s
}

func (s space) add(apiVersion, kind, name, rest string) *unstructured.Unstructured {
	s.Helper()
	return s.AddYAML(s.T, s.namespace, fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s", apiVersion, kind, name, rest))
}

func (s space) deployment(name, labels string) *unstructured.Unstructured {
	return s.add("apps/v1", "Deployment", name+", labels: {"+labels+"}", `spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}},
  spec: {initContainers: [{name: init, image: i}], containers: [{name: app, image: i}, {name: side, image: i, env: [{name: SERVICE_BINDING_ROOT, value: /own}]}]}}}`)
}

const db = "backingServiceSelectors: [{kind: Secret, resourceRef: db}]"

func (s space) request(name, spec string) *unstructured.Unstructured {
	return s.add("apps.openshift.io/v1alpha1", "ServiceBindingRequest", name, "spec: {"+spec+"}")
}

func (s space) binding(name, spec string) *unstructured.Unstructured {
	return s.add("servicebinding.io/v1", "ServiceBinding", name, "spec: {"+spec+"}")
}

func (s space) ready(bindings ...*unstructured.Unstructured) {
	s.Helper()
	for _, binding := range bindings {
		s.AwaitCondition(s.T, binding, "Ready", "Reconciled", "")
	}
}

func (s space) fails(binding *unstructured.Unstructured, reason, part string) {
	s.Helper()
	s.AwaitCondition(s.T, binding, "Ready", reason, part)
}

// text reads an object, and returns its spec and its annotations.
func (s space) text(object *unstructured.Unstructured) string {
	testenv.Check(s.T, cluster.Get(s.Context(), client.ObjectKeyFromObject(object), object))
	return fmt.Sprint(object.Object["spec"], object.GetAnnotations())
}

// await waits until an object has each part, and none that starts with "!".
func (s space) await(object *unstructured.Unstructured, parts ...string) {
	s.Helper()
	testenv.Eventually(s.T, func() error {
		text := s.text(object)
		for _, part := range parts {
			if absent, not := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == not {
				return fmt.Errorf("want %s in %s", part, text)
			}
		}
		return nil
	})
}

// unbind deletes bindings, and checks that a workload is then as it was.
func (s space) unbind(workload *unstructured.Unstructured, was string, bindings ...*unstructured.Unstructured) {
	s.Helper()
	for _, binding := range bindings {
		s.Remove(s.T, binding)
		s.AwaitGone(s.T, binding)
	}
	if is := s.text(workload); is != was {
		s.Errorf("it was %s\nand is %s", was, is)
	}
}
