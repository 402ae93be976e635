package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const (
	sampleRPCSecret = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"
	sampleToken     = "sample-admin-token"
	// sampleCredentials makes a GarageCluster use the Secrets that most samples refer to.
	sampleCredentials = "network: {rpcSecretRef: {name: garage-rpc-secret}}, " +
		"admin: {adminTokenSecretRef: {name: garage-admin-token}}, "
)

// sampleRun is one of garage-operator's sample files, in a namespace of its own.
type sampleRun struct {
	*testing.T
	namespace string
	file      harness.GarageSampleFile
}

// sampleScenarios holds the scenarios of the files that need more than their Secrets, by the end of their names.
var sampleScenarios = map[string]func(*sampleRun){
	"v1beta1_garagecluster_gateway.yaml":   (*sampleRun).runGateways,
	"v1beta2_garagecluster_gateway.yaml":   (*sampleRun).runGateways,
	"v1beta2_garagecluster.yaml":           (*sampleRun).runFederation,
	"garagecluster_management_handle.yaml": (*sampleRun).runHandle,
	"garagecluster_node_local_pools.yaml":  (*sampleRun).runPool,
	"garagecluster_zone_from.yaml":         (*sampleRun).runZoneFrom,
	"garagenode.yaml":                      (*sampleRun).runNodes,
	"garagenode_cycle.yaml":                (*sampleRun).runSingleNode,
	"garagenode_maintenance.yaml":          (*sampleRun).runSuspendedNode,
}

func TestLongGarageOperatorsSamplesServeObjects(t *testing.T) {
	for _, file := range harness.GarageSampleFiles(t) {
		if !strings.Contains(file.Name, "garagecluster") && !strings.Contains(file.Name, "garagenode") {
			continue
		}
		scenario := func(r *sampleRun) { r.expectWorking(r.apply()) }
		for suffix, special := range sampleScenarios {
			if strings.HasSuffix(file.Name, suffix) {
				scenario = special
			}
		}
		t.Run(file.Name, func(t *testing.T) {
			t.Parallel()
			scenario(newSampleRun(t, file))
		})
	}
}

func sandboxGarageImage() string { return os.Getenv("REGISTRY") + "/samples/garage:v2.2.0" }

// newSampleRun fits a file to the sandbox, which has one small node, one storage class and no internet.
func newSampleRun(t *testing.T, file harness.GarageSampleFile) *sampleRun {
	file = file.With("image", sandboxGarageImage()).With("storageClassName", "standard").
		Replace(`(requests:\s+cpu:) \w+(\s+memory:) \w+`, "$1 1m$2 16Mi").
		With("rpc-secret", sampleRPCSecret).With("admin-token", sampleToken)
	r := &sampleRun{T: t, namespace: cluster.Namespace(t), file: file}
	r.addSecrets()
	return r
}

// addSecrets creates the Secrets that the samples refer to, and that the file does not have.
func (r *sampleRun) addSecrets() {
	objects := r.file.Objects(r.T, r.namespace)
	data := map[string]string{"rpc-secret": sampleRPCSecret, "admin-token": sampleToken}
	for name := range strings.FieldsSeq(
		"garage-rpc-secret garage-admin-token garage-admin storage-admin-token gateway-admin-token shared-admin-token") {
		inFile := func(o *unstructured.Unstructured) bool { return o.GetKind() == "Secret" && o.GetName() == name }
		if !slices.ContainsFunc(objects, inFile) {
			cluster.Add(r.T, &corev1.Secret{ObjectMeta: objectMeta(r.namespace, name), StringData: maps.Clone(data)})
		}
	}
}

// apply creates the file's Secrets, GarageClusters and GarageNodes in their order, and returns the last two kinds.
func (r *sampleRun) apply() (samples []*unstructured.Unstructured) {
	for _, object := range r.file.Objects(r.T, r.namespace) {
		switch object.GetKind() {
		case "Secret":
			// As with kubectl apply, this overwrites a Secret that the operator has just generated.
			config := client.ApplyConfigurationFromUnstructured(object)
			testenv.Check(r.T, cluster.Apply(r.Context(), config, client.FieldOwner("test"), client.ForceOwnership))
		case "GarageCluster", "GarageNode":
			cluster.Add(r.T, object)
			samples = append(samples, object)
		}
	}
	return samples
}

// expectWorking waits until the samples are ready, and stores an object through each cluster.
func (r *sampleRun) expectWorking(samples []*unstructured.Unstructured) {
	for _, sample := range samples {
		cluster.AwaitCondition(r.T, sample, "Ready", "Reconciled", "")
	}
	for _, sample := range samples {
		if sample.GetKind() == "GarageCluster" {
			r.expectObjectStored(sample.GetName(), sample.GetName())
		}
		r.Logf("the %s %s works", sample.GetKind(), sample.GetName())
	}
}

func (r *sampleRun) expectObjectStored(garage, service string) {
	name := "for-" + garage
	addGarageBucket(r.T, r.namespace, name, "clusterRef: {name: "+garage+"}, deletionPolicy: Retain")
	key := addGarageKey(r.T, r.namespace, name, fmt.Sprintf(
		"clusterRef: {name: %s}, bucketPermissions: [{bucketRef: {name: %s}, read: true, write: true}]", garage, name))
	s3 := connectToGarage(r.T, client.ObjectKey{Namespace: r.namespace, Name: service}, key)

	data := strings.Repeat(name, 1<<10)
	testenv.Eventually(r.T, func() error { return s3.Put(r.Context(), name, "object", []byte(data)) })
	expectEqual(r.T, "the object", data, string(testenv.Must(s3.Read(r.Context(), name, "object"))(r.T)))
}

func (r *sampleRun) serviceHost(name string) string { return name + "." + r.namespace + ".svc" }
