package binder

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

const sharedOutputsGrant = `
apiVersion: stocktake.dev/v1alpha1
kind: ScanGrant
metadata: {name: shared}
spec:
  from: [{namespaceSelector: {matchLabels: {tenant: "true"}}}]
  to:
    - {kind: PersistentVolumeClaim, name: sboms, pathPrefix: "teams/{namespace}"}
    - {kind: Secret, name: uploader}
    - {kind: Endpoint}`

func TestATenantsBindingGivesTheLocationThatItsScanGrantAllows(t *testing.T) {
	t.Parallel()
	own := rig.For(t)
	testenv.Check(t, own.StartBinder(harness.ReleaseNamespace, "--set", "tenancy.enabled=true"))
	f := fixture{T: t, Cluster: own.Cluster, namespace: own.Namespace(t)}
	f.add("v1", "Secret", "reader", "stringData: {password: read-only}")
	grant := f.AddYAML(t, harness.ReleaseNamespace, sharedOutputsGrant)

	scan := f.add("kusari.dev/v1alpha1", "NamespaceScan", scanName, pvcScanSpec)
	request := f.addRequest("scan", usesScan)
	awaitLocation := func(want string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			return diffError("location", want, f.Secret(t, f.namespace, "scan")["LOCATION"])
		})
	}
	f.awaitNotReady(request, "NoBindingData", "ScanGrant")

	namespace := harness.Named("v1", "Namespace", "", f.namespace)
	f.Edit(t, namespace, func() { namespace.SetLabels(map[string]string{"tenant": "true"}) })
	f.awaitReady(request)
	awaitLocation("pvc://sboms/teams/" + f.namespace)

	testenv.Check(t, f.Merge(t, grant, "to: [{kind: PersistentVolumeClaim, pathPrefix: moved}, {kind: Secret}]"))
	awaitLocation("pvc://sboms/moved")

	testenv.Check(t, f.Merge(t, scan, `output: {type: oci, pvc: null, consumerSecretName: reader,
  oci: {registry: registry.test, repository: sboms, credentialsSecretName: uploader}}`))
	awaitLocation("oci://registry.test/sboms/" + f.namespace)

	testenv.Check(t, f.Merge(t, scan,
		"output: {type: s3, oci: null, s3: {bucket: b, pathPrefix: p, region: r, credentialsSecretName: uploader}}"))
	awaitLocation("s3://b/" + f.namespace + "/p")

	// No grant applies to a tenant's own credentials, or to a scan in the release namespace.
	testenv.Check(t, f.Merge(t, scan, "output: {secretsFrom: ScanNamespace}"))
	awaitLocation("s3://b/p")

	f.namespace = harness.ReleaseNamespace
	f.add("kusari.dev/v1alpha1", "NamespaceScan", scanName, pvcScanSpec)
	f.awaitReady(f.addRequest("scan", usesScan))
	awaitLocation("pvc://sboms")
}
