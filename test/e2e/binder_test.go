package e2e

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// awaitLog waits until the logs of the pods that match a selector contain every part.
func awaitLog(t *testing.T, namespace, selector string, parts ...string) {
	t.Helper()
	args := []string{"logs", "--namespace", namespace, "--selector", selector, "--tail=200", "--ignore-errors"}
	testenv.Eventually(t, func() error {
		log, _ := harness.Run("kubectl", args...)
		for _, part := range parts {
			if !strings.Contains(string(log), part) {
				return fmt.Errorf("want %q in %s", part, log)
			}
		}
		return nil
	})
}

// boundScanManifest takes the namespace to scan.
const boundScanManifest = `
apiVersion: kusari.dev/v1alpha1
kind: NamespaceScan
metadata: {name: stored}
spec:
  target: {namespaces: [%s]}
  schedule: {interval: 24h}
  scanFormat: cyclonedx-json
  output:
    type: s3
    secretsFrom: ScanNamespace
    consumerSecretName: sbom-reader
    s3: {bucket: sboms, region: garage, credentialsSecretName: writer}
`

const bindingRequestManifest = `
apiVersion: apps.openshift.io/v1alpha1
kind: ServiceBindingRequest
metadata: {name: vars}
spec:
  applicationSelector: {resourceRef: second}
  backingServiceSelectors:
    - {kind: NamespaceScan, resourceRef: stored}
    - {kind: GarageKey, resourceRef: sbom-reader}
`

func TestTheExampleSubscriberNeedsNothingButABinding(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	scannedNamespace := cluster.Namespace(t)
	ref := pushImage(t, scannedNamespace, "app", "1")
	subscriberImage := registryHost + "/" + namespace + "/subscriber:1"
	binary := testenv.Must(buildSubscriber())(t)
	registry.Push(t, subscriberImage, testenv.Must(ociimage.FromProgram(binary, runtime.GOARCH))(t))

	addGarageCluster(t, namespace, "garage", singleNodeSpec)
	addGarageBucket(t, namespace, "sboms", "clusterRef: {name: garage}, deletionPolicy: Retain")
	writerKey := addGarageKey(t, namespace, "writer",
		"clusterRef: {name: garage}, bucketPermissions: [{bucketRef: {name: sboms}, read: true, write: true}]")
	cluster.AddYAML(t, namespace, readRepoFile(t, "examples/binder/binding.yaml"))
	runImages(t, scannedNamespace, ref)
	cluster.AwaitReady(t, writerKey)
	cluster.AddYAML(t, namespace, fmt.Sprintf(boundScanManifest, scannedNamespace))
	cluster.AddYAML(t, namespace, bindingRequestManifest)

	// The example's ServiceBinding binds the first Deployment, and the ServiceBindingRequest binds the second.
	deployments := []string{"subscriber", "second"}
	for _, name := range deployments {
		addDeployment(t, namespace, name, "image: '"+subscriberImage+"', workingDir: /tmp")
	}
	for _, name := range deployments {
		// The subscriber prints a file's name only after its checksum has matched.
		awaitLog(t, namespace, "app="+name,
			"["+ref+"] sboms/", ".json\n", "scan.completed "+namespace+"/stored run 1 Succeeded")
	}

	bound := cluster.Secret(t, namespace, "vars")
	if bound["GARAGEKEY_SECRET_ACCESS_KEY"] == "" {
		t.Error("the binding lacks the reader's key")
	}
	writerSecretKey := cluster.Secret(t, namespace, "writer")["secret-access-key"]
	for name, value := range bound {
		if strings.Contains(value, writerSecretKey) {
			t.Errorf("the binding exposes the writer's key as %s", name)
		}
	}
}

func TestTheBindersExamplesAndARecreatedDeployment(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	kubectl(t, "apply", "--filename", "../binder/testdata/kinds.yaml")
	testenv.Check(t, harness.AwaitCRDs())
	request := cluster.AddYAML(t, namespace, readRepoFile(t, "test/binder/testdata/examples.yaml"))
	cluster.AwaitCondition(t, request, "Ready", "Reconciled", "")
	firstRequest := request.DeepCopy()
	firstRequest.SetName("binding-request")
	cluster.AwaitCondition(t, firstRequest, "Ready", "Reconciled", "")

	const selectWeb = "applicationSelector: {group: apps, version: v1, resource: deployments, resourceRef: web}"
	testenv.Check(t, cluster.Merge(t, request, selectWeb))
	printPassword := func(prefix string) string {
		const container = "image: '%s/busybox:1', command: [sh, -c, 'echo %s $DATABASE_PASSWORD; sleep 86400']"
		return fmt.Sprintf(container, registryHost, prefix)
	}
	web := addDeployment(t, namespace, "web", printPassword("first"))
	awaitLog(t, namespace, "app=web", "first hunter2")

	cluster.Remove(t, web)
	cluster.AwaitCondition(t, request, "Ready", "ApplicationNotFound", "web")
	addDeployment(t, namespace, "web", printPassword("second"))
	awaitLog(t, namespace, "app=web", "second hunter2")

	kubectlIn(t, namespace, "patch", "secret/db-login", "--patch", `{"stringData": {"password": "changed"}}`)
	awaitLog(t, namespace, "app=web", "second changed")
}
