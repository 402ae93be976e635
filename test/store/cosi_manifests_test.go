package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// connectIn creates a second GarageCluster for the fixture's Garage, in the namespace that some manifests expect.
func (f *fixture) connectIn(namespace string) {
	cluster.Add(f.T, newSecret(namespace, "cosi-admin", map[string]string{"admin-token": garage.AdminToken}))
	endpoints := f.garageCluster.Spec.ConnectTo
	addGarageCluster(f.T, namespace, "garage", fmt.Sprintf(
		"s3Api: {region: %s}, connectTo: {adminApiEndpoint: '%s', s3Endpoint: '%s', adminTokenSecretRef: {name: cosi-admin}}",
		garage.Region, endpoints.AdminAPIEndpoint, endpoints.S3Endpoint))
}

// useManifests applies files with one object of each of COSI's kinds but Bucket. It uses the access's Secret, and
// then checks that deleting the access revokes it.
func (t cosiTenant) useManifests(secretName string, files ...string) {
	byKind := map[string]cosiObject{}
	for _, file := range files {
		for _, object := range testenv.Must(harness.Decode(testenv.Must(os.ReadFile(file))(t.T)))(t.T) {
			cluster.Add(t.T, object)
			byKind[object.GetKind()] = object
		}
	}
	access := byKind["BucketAccess"]
	t.controller.provision(byKind["BucketClaim"])
	t.controller.handOver(access)

	s3Client := openCOSI(t.T, access, secretName)
	testenv.Check(t.T, s3Client.write())
	testenv.Check(t.T, s3Client.read())

	cluster.Remove(t.T, access)
	t.controller.release(access)
	expectError(t.T, s3Client.read(), "403")
	t.expectCreated("ListKeys", 0)
	cluster.AwaitGone(t.T, newSecret(access.GetNamespace(), secretName, nil))
}

func TestCOSIsExampleGivesASecretThatWorksUntilTheAccessIsDeleted(t *testing.T) {
	t.Parallel()
	team := newCOSITenant(t)
	team.connectIn(harness.ReleaseNamespace)
	team.useManifests("reports-s3", filepath.Join(testenv.Root(), "examples/cosi/cosi.yaml"))
}

// The samples' GarageCluster needs pods, so a cluster with connectTo takes its name.
func TestCOSISamplesOfTheOriginalOperatorWork(t *testing.T) {
	t.Parallel()
	dir := os.Getenv("GARAGE_OPERATOR_DIR")
	if dir == "" {
		t.Skip("GARAGE_OPERATOR_DIR does not name a checkout of rajsinghtech/garage-operator")
	}

	const namespace = "garage-operator-system"
	team := newCOSITenant(t)
	created := cluster.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
	testenv.Check(t, client.IgnoreAlreadyExists(created))
	team.connectIn(namespace)
	tenant{fixture: team.fixture, namespace: namespace}.addGrant("cosi", fromTheDriver)

	samples := testenv.Must(filepath.Glob(filepath.Join(dir, "config/samples/cosi/bucket*.yaml")))(t)
	team.useManifests("my-bucket-creds", samples...)
}

func TestCOSIsFlagAndPermissionsComeOnlyWithItsValue(t *testing.T) {
	t.Parallel()
	const store, driver = "--set=store.enabled=true", "--set=store.cosi.enabled=true"
	off := string(testenv.Must(harness.RenderYAML(store))(t))
	if strings.Contains(off, "objectstorage.k8s.io") || strings.Contains(off, "--enable-cosi") {
		t.Error("the chart mentions COSI although the driver is off")
	}

	_, err := harness.RenderYAML(store, driver, "--set=watchNamespaces={a}")
	expectError(t, err, "cannot run with watchNamespaces")
}
