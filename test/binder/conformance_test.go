package binder

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// The tests in this file cover what the scenarios of servicebinding/conformance require, at the version they use.

const (
	usesQueueSecret = "service: {apiVersion: v1, kind: Secret, name: queue}"
	usesProvisioned = "service: {apiVersion: another.group.dev/v1alpha1, kind: KafkaUser, name: provisioned}"
	selectsWebTier  = "workload: {apiVersion: apps/v1, kind: Deployment, selector: {matchLabels: {tier: web}}}"
)

var queueData = map[string]string{"type": "kafka", "username": "app", "password": "one"}

// newQueueFixture adds the Secret "queue", which holds queueData, and a provisioned service that refers to it.
func newQueueFixture(t *testing.T) fixture {
	f := newFixture(t)
	f.add("v1", "Secret", "queue", "stringData: {type: kafka, username: app, password: one}")
	f.add("another.group.dev/v1alpha1", "KafkaUser", "provisioned", "status: {binding: {name: queue}}")
	return f
}

func (f fixture) addBetaBinding(spec string) *unstructured.Unstructured {
	return f.add("servicebinding.io/v1beta1", "ServiceBinding", "events", "spec: {"+spec+"}")
}

func TestAServicesSecretIsMountedWithTheBindingsOverrides(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name      string
		spec      string
		overrides map[string]string
	}{
		{name: "a provisioned service", spec: usesProvisioned},
		{name: "a Secret", spec: usesQueueSecret},
		{name: "another type", spec: usesProvisioned + ", type: amqp", overrides: map[string]string{"type": "amqp"}},
		{name: "a provider", spec: usesProvisioned + ", provider: us", overrides: map[string]string{"provider": "us"}},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			f := newQueueFixture(t)
			web := f.addDeployment("web", "")
			binding := f.addBetaBinding(tc.spec + ", " + webWorkload)
			f.awaitReady(binding)
			f.AwaitField(t, binding, "status.observedGeneration", "1")

			want := maps.Clone(queueData)
			maps.Copy(want, tc.overrides)
			f.awaitFiles("web", filesIn("/bindings/events", want))
			f.checkSecret("queue", queueData)

			// The root is set where it is missing, and kept where it is not.
			f.awaitValues(web, allContainers+rootValues, "/bindings", "/custom")
			f.awaitValues(web, sideContainer+mountPaths, "/custom/events")

			// The status names the mounted Secret, which is the service's own unless the binding changes a value.
			f.awaitValues(web, volumeSecrets, bindingSecretName(binding))
			mountsOriginal := bindingSecretName(binding) == "queue"
			testenv.Check(t, diffError("mounts the service's Secret", tc.overrides == nil, mountsOriginal))
		})
	}
}

func TestAChangedSecretReachesTheWorkload(t *testing.T) {
	t.Parallel()
	f := newQueueFixture(t)
	web := f.addDeployment("web", "")
	binding := f.addBetaBinding(usesQueueSecret + ", " + webWorkload)
	f.awaitReady(binding)

	f.kubectl(`patch secret queue --patch {"stringData":{"type":"amqp","username":"new","password":"two"}}`)
	changed := map[string]string{"type": "amqp", "username": "new", "password": "two"}
	f.awaitFiles("web", filesIn("/bindings/events", changed))

	// Once the binding has made a copy, it keeps that copy current, because earlier revisions of the workload mount it.
	testenv.Check(t, f.Merge(t, binding, "type: other"))
	f.awaitReady(binding)
	copyName := bindingSecretName(binding)
	testenv.Check(t, f.Merge(t, binding, "type: null"))
	f.awaitReady(binding)
	f.awaitValues(web, volumeSecrets, copyName)
	f.checkSecret(copyName, changed)
}

func TestASelectorBindsExactlyTheWorkloadsThatMatchIt(t *testing.T) {
	t.Parallel()
	f := newQueueFixture(t)
	bound := filesIn("/bindings/events", queueData)
	f.addDeployment("other", "tier: batch")
	binding := f.addBetaBinding(usesQueueSecret + ", " + selectsWebTier)
	f.awaitReady(binding)
	f.awaitFiles("other", files{})

	// Workloads that come after the binding are bound.
	first := f.addDeployment("first", "tier: web")
	f.awaitFiles("first", bound)
	f.addDeployment("second", "tier: web")
	f.awaitFiles("second", bound)

	// So are workloads that come before it.
	f.Remove(t, binding)
	f.AwaitGone(t, binding)
	f.awaitFiles("first", files{})
	f.awaitReady(f.addBetaBinding(usesQueueSecret + ", " + selectsWebTier))
	f.awaitFiles("first", bound)

	f.Edit(t, first, func() { first.SetLabels(map[string]string{"tier": "batch"}) })
	f.awaitFiles("first", files{})
	f.awaitFiles("second", bound)
	f.awaitFiles("other", files{})
}

// checkoutVariable names a directory with a checkout of github.com/servicebinding/conformance.
const checkoutVariable = "SERVICEBINDING_CONFORMANCE_DIR"

// docString matches a Gherkin doc string. The suite keeps its manifests in them.
var docString = regexp.MustCompile(`(?s)"""\n(.*?)"""`)

func TestTheConformanceSuitesBindingsBecomeReady(t *testing.T) {
	checkout := os.Getenv(checkoutVariable)
	if checkout == "" {
		t.Skip("set " + checkoutVariable + " to a checkout of github.com/servicebinding/conformance")
	}
	testenv.Must(cluster.ControlPlane.Run("kubectl", "apply", "--filename",
		filepath.Join(checkout, "resources", "provisioned_backend.operator.manifest.yaml")))(t)
	testenv.Check(t, cluster.ControlPlane.AwaitCRDs())
	testenv.Check(t, cluster.Aggregate())

	var ready, total int
	for _, file := range testenv.Must(filepath.Glob(filepath.Join(checkout, "features", "*.feature")))(t) {
		sections := strings.Split(string(testenv.Must(os.ReadFile(file))(t)), "Scenario: ")
		background := sections[0]
		for _, scenario := range sections[1:] {
			total++
			title, _, _ := strings.Cut(scenario, "\n")
			passed := t.Run(title, func(t *testing.T) { newFixture(t).applyScenario(background + scenario) })
			if passed {
				ready++
			}
		}
	}
	if total == 0 {
		t.Fatalf("%s has no scenarios", checkout)
	}
	t.Logf("%d of %d ServiceBindings became ready", ready, total)
}

// applyScenario applies a scenario's manifests beside a Deployment, and waits until its binding is ready.
func (f fixture) applyScenario(text string) {
	const id = "scenario"
	f.addDeployment(id, "app-custom: "+id)

	var binding *unstructured.Unstructured
	for _, match := range docString.FindAllStringSubmatch(strings.ReplaceAll(text, "$scenario_id", id), -1) {
		if !strings.Contains(match[1], "apiVersion:") {
			continue // This is the expected content of a file.
		}
		object := testenv.Must(harness.Decode([]byte(match[1])))(f.T)[0]
		object.SetNamespace(f.namespace)
		testenv.Check(f.T, f.Apply(f.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(id)))
		if object.GetKind() == "ServiceBinding" {
			binding = object
		}
	}
	if binding == nil {
		f.Fatal("the scenario has no ServiceBinding")
	}
	f.awaitReady(binding)
}
