package binder

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// The tests in this file cover rules of servicebinding.io that its conformance suite has no scenario for.

func TestTheHostOfAGarageKeyOrAScanHoldsNoPort(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.add("v1", "Secret", "key", "stringData: {host: 'garage.test:3900'}")
	f.add("garage.rajsingh.info/v1beta1", "GarageKey", "key", "spec: {clusterRef: {name: garage}}")
	// The store does not run here, so the test writes the status that it would.
	f.kubectl(`patch garagekey key --subresource status --type merge --patch {"status":{"binding":{"name":"key"}}}`)
	scan := f.add("kusari.dev/v1alpha1", "NamespaceScan", "key", pvcScanSpec)
	testenv.Check(t, f.Merge(t, scan, "output: {consumerSecretName: key}"))

	for name, service := range map[string]string{
		"garage": "{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageKey, name: key}",
		"scan":   "{apiVersion: kusari.dev/v1alpha1, kind: NamespaceScan, name: key}",
	} {
		binding := f.addBinding(name, "service: "+service+", "+selectsWebTier)
		f.awaitReady(binding)
		data := f.Secret(t, f.namespace, bindingSecretName(binding))
		if data["host"] != "garage.test" || data["port"] != "3900" {
			t.Errorf("%s: got host %q and port %q", name, data["host"], data["port"])
		}
	}
}

func TestContainerNamesThatMatchNothingAreIgnored(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	web := f.addDeployment("web", "")
	original := f.snapshot(web)
	binding := f.addBinding("db",
		bindingUsesDB+", workload: {apiVersion: apps/v1, kind: Deployment, name: web, containers: [absent, app]}")
	f.awaitValues(web, allContainers+mountPaths, "/bindings/db")

	testenv.Check(t, f.Merge(t, binding, "workload: {containers: [absent]}"))
	f.awaitReady(binding)
	testenv.Check(t, diffError("spec", original.Spec, f.snapshot(web).Spec))
	f.unbind(binding, web, original)
}

func TestMissingMappedLocationsAreCreatedAndRemovedAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.AddYAML(t, "", `
apiVersion: servicebinding.io/v1beta1
kind: ClusterWorkloadResourceMapping
metadata: {name: databases.postgresql.baiju.dev}
spec:
  versions:
    - version: "*"
      annotations: .spec.pod.metadata.annotations
      containers: [{path: .spec.main, env: .process.env, volumeMounts: .files.mounts}]
      volumes: .spec.storage.extra.volumes`)
	workload := f.add("postgresql.baiju.dev/v1alpha1", "Database", "custom", "spec: {main: {image: i}}")
	original := f.snapshot(workload)
	binding := f.addBinding("db",
		bindingUsesDB+", workload: {apiVersion: postgresql.baiju.dev/v1alpha1, kind: Database, name: custom}")
	f.awaitReady(binding)

	f.awaitValues(workload, ".spec.storage.extra.volumes[*].secret.secretName", bindingSecretName(binding))
	f.awaitValues(workload, ".spec.main.files.mounts[*].mountPath", "/bindings/db")
	f.awaitValues(workload, ".spec.main.process.env[*].name", "SERVICE_BINDING_ROOT")
	annotations, _, _ := unstructured.NestedStringMap(workload.Object, "spec", "pod", "metadata", "annotations")
	if len(annotations) != 1 {
		t.Errorf("got the pod annotations %v, want only the checksum", annotations)
	}
	f.unbind(binding, workload, original)
}

const envFromDeploymentSpec = `
spec:
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec:
      containers:
        - name: app
          image: i
          envFrom:
            - configMapRef: {name: settings}
            - {prefix: SERVICE_BINDING_, secretRef: {name: later, optional: true}}
            - secretRef: {name: db}
        - name: side
          image: i
          env: [{name: SERVICE_BINDING_ROOT, value: /custom}]
          envFrom: [{configMapRef: {name: settings}}]`

func TestABindingRootFromEnvFromIsKept(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	settings := f.add("v1", "ConfigMap", "settings", "data: {SERVICE_BINDING_ROOT: /configured}")
	web := f.add("apps/v1", "Deployment", "web", envFromDeploymentSpec)
	original := f.snapshot(web)
	binding := f.addBinding("db", bindingUsesDB+", "+webWorkload)
	f.awaitValues(web, allContainers+mountPaths, "/configured/db", "/custom/db")
	f.awaitValues(web, appContainer+rootValues)

	// Without a source, the binder sets the default. It takes that back when a source appears.
	f.Remove(t, settings)
	f.awaitValues(web, appContainer+mountPaths, "/bindings/db")
	f.awaitValues(web, appContainer+rootValues, "/bindings")
	f.add("v1", "ConfigMap", "settings", "data: {SERVICE_BINDING_ROOT: /again}")
	f.awaitValues(web, appContainer+mountPaths, "/again/db")
	f.awaitValues(web, appContainer+rootValues)

	// The last source wins, as it does in kubelet.
	f.add("v1", "Secret", "later", "stringData: {ROOT: /last}")
	f.awaitValues(web, appContainer+mountPaths, "/last/db")
	f.unbind(binding, web, original)

	// The root shows in the mount's path, so the author must be allowed to read its source.
	ann := f.newUser("ann")
	ann.grant("db", "--verb get --resource secrets --resource-name db")
	ann.grant("settings", "--verb get --resource configmaps")
	ann.grant("web", "--verb patch --resource deployments")
	ann.awaitNotReady(ann.addBinding("anns", bindingUsesDB+", "+webWorkload), "NotPermitted", "may not get secrets later")
}
