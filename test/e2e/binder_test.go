package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// subscriber returns the path of the example's program.
var subscriber = sync.OnceValues(func() (string, error) {
	path := filepath.Join(testenv.Root(), ".local", "test", "subscriber")
	if said, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "../../examples/subscriber").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, said)
	}
	return path, nil
})

// awaitLog waits for some pod with a label to have printed each part.
func awaitLog(t *testing.T, namespace, label string, parts ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		log, _ := harness.Run("kubectl", "logs", "--namespace", namespace, "--selector", label, "--tail=200", "--ignore-errors")
		for _, part := range parts {
			if !strings.Contains(string(log), part) {
				return fmt.Errorf("want %q in %s", part, log)
			}
		}
		return nil
	})
}

func deploy(t *testing.T, namespace, name, container string) *unstructured.Unstructured {
	return cluster.AddYAML(t, namespace, fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {terminationGracePeriodSeconds: 1, containers: [{name: app, %s}]}}}}`, name, container))
}

func TestTheExampleSubscriberNeedsNothingButABinding(t *testing.T) {
	t.Parallel()
	namespace, scanned := cluster.Namespace(t), cluster.Namespace(t)
	image, ref := registryHost+"/"+namespace+"/subscriber:1", push(t, scanned, "app", "1")
	registry.Push(t, image, testenv.Must(ociimage.FromProgram(testenv.Must(subscriber())(t), runtime.GOARCH))(t))
	harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "garage", "replication: {factor: 1}, storage: {replicas: 1}")
	harness.Garage[v1beta1.GarageBucket](t, cluster, namespace, "sboms", "clusterRef: {name: garage}, deletionPolicy: Retain")
	writer := harness.Garage[v1beta1.GarageKey](t, cluster, namespace, "writer", "clusterRef: {name: garage}, bucketPermissions: [{bucketRef: {name: sboms}, read: true, write: true}]")
	cluster.AddYAML(t, namespace, string(testenv.Must(os.ReadFile("../../examples/binder/binding.yaml"))(t)))
	run(t, scanned, ref)
	cluster.AwaitReady(t, writer)
	cluster.AddYAML(t, namespace, `{apiVersion: kusari.dev/v1alpha1, kind: NamespaceScan, metadata: {name: stored}, spec: {target: {namespaces: [`+scanned+`]}, schedule: {interval: 24h},
  scanFormat: cyclonedx-json, output: {type: s3, secretsFrom: ScanNamespace, consumerSecretName: sbom-reader, s3: {bucket: sboms, region: garage, credentialsSecretName: writer}}}}`)
	cluster.AddYAML(t, namespace, `{apiVersion: apps.openshift.io/v1alpha1, kind: ServiceBindingRequest, metadata: {name: vars},
  spec: {applicationSelector: {resourceRef: second}, backingServiceSelectors: [{kind: NamespaceScan, resourceRef: stored}, {kind: GarageKey, resourceRef: sbom-reader}]}}`)
	for _, name := range []string{"subscriber", "second"} {
		deploy(t, namespace, name, "image: '"+image+"', workingDir: /tmp")
	}
	for _, name := range []string{"subscriber", "second"} { // it prints a file's name once the checksum has matched
		awaitLog(t, namespace, "app="+name, "["+ref+"] sboms/", ".json\n", "scan.completed "+namespace+"/stored run 1 Succeeded")
	}
	if values := cluster.Secret(t, namespace, "vars"); values["GARAGEKEY_SECRET_ACCESS_KEY"] == "" || strings.Contains(fmt.Sprint(values), cluster.Secret(t, namespace, "writer")["secret-access-key"]) {
		t.Errorf("the binding has %d values, without the reader's key or with the writer's", len(values))
	}
}

func TestTheBindersExamplesAndARecreatedDeployment(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	testenv.Must(harness.Run("kubectl", "apply", "--filename", "../binder/testdata/kinds.yaml"))(t)
	testenv.Check(t, harness.AwaitCRDs())
	request := cluster.AddYAML(t, namespace, string(testenv.Must(os.ReadFile("../binder/testdata/examples.yaml"))(t)))
	cluster.AwaitCondition(t, request, "Ready", "Reconciled", "")
	first := request.DeepCopy()
	first.SetName("binding-request")
	cluster.AwaitCondition(t, first, "Ready", "Reconciled", "")

	testenv.Check(t, cluster.Merge(t, request, "applicationSelector: {group: apps, version: v1, resource: deployments, resourceRef: web}"))
	says := func(word string) string {
		return "image: '" + registryHost + "/busybox:1', command: [sh, -c, 'echo " + word + " $DATABASE_PASSWORD; sleep 86400']"
	}
	web := deploy(t, namespace, "web", says("first"))
	awaitLog(t, namespace, "app=web", "first hunter2")
	cluster.Remove(t, web)
	cluster.AwaitCondition(t, request, "Ready", "ApplicationNotFound", "web")
	deploy(t, namespace, "web", says("second"))
	awaitLog(t, namespace, "app=web", "second hunter2")
	testenv.Must(harness.Run("kubectl", "patch", "--namespace", namespace, "secret/db-login", "--patch", `{"stringData": {"password": "changed"}}`))(t)
	awaitLog(t, namespace, "app=web", "second changed")
}
