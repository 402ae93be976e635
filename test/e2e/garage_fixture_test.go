package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const singleNodeSpec = "replication: {factor: 1}, storage: {replicas: 1}"

func addGarageCluster(t *testing.T, namespace, name, spec string) *v1beta2.GarageCluster {
	t.Helper()
	return harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, name, spec)
}

func addGarageNode(t *testing.T, namespace, name, spec string) *v1beta1.GarageNode {
	t.Helper()
	return harness.Garage[v1beta1.GarageNode](t, cluster, namespace, name, spec)
}

func addGarageBucket(t *testing.T, namespace, name, spec string) *v1beta1.GarageBucket {
	t.Helper()
	return harness.Garage[v1beta1.GarageBucket](t, cluster, namespace, name, spec)
}

func addGarageKey(t *testing.T, namespace, name, spec string) *v1beta1.GarageKey {
	t.Helper()
	return harness.Garage[v1beta1.GarageKey](t, cluster, namespace, name, spec)
}

// addFilesBucket creates the bucket "files" in the GarageCluster "garage", and returns a key that may write to it.
func addFilesBucket(t *testing.T, namespace string) *v1beta1.GarageKey {
	t.Helper()
	addGarageBucket(t, namespace, "files", "clusterRef: {name: garage}")
	return addGarageKey(t, namespace, "app",
		"clusterRef: {name: garage}, bucketPermissions: [{bucketRef: {name: files}, read: true, write: true}]")
}

// patchSpec applies a merge patch, given as flow-style YAML, to an object's spec.
func patchSpec(t *testing.T, object client.Object, patch string) {
	t.Helper()
	testenv.Check(t, cluster.Merge(t, object, patch))
}

// unstructuredGarage returns a reference to the GarageCluster for AwaitField.
func unstructuredGarage(garage *v1beta2.GarageCluster) *unstructured.Unstructured {
	return harness.Named(v1beta2.GroupVersion.String(), "GarageCluster", garage.Namespace, garage.Name)
}

// connectToGarage waits for a key, and returns an S3 client that uses it. The test runs outside the cluster, so the
// client connects through a new NodePort Service with the same selector as the given Service.
func connectToGarage(t *testing.T, service client.ObjectKey, key *v1beta1.GarageKey) harness.S3 {
	t.Helper()
	cluster.AwaitReady(t, key)
	internal := get[corev1.Service](t, service.Namespace, service.Name)
	nodePort := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, GenerateName: "outside-"},
		Spec: corev1.ServiceSpec{
			Type:     corev1.ServiceTypeNodePort,
			Selector: internal.Spec.Selector,
			Ports:    internal.Spec.Ports[:1],
		},
	}
	cluster.Add(t, nodePort)

	endpoint := fmt.Sprintf("http://%s:%d", nodeIP, nodePort.Spec.Ports[0].NodePort)
	s3 := harness.NewS3(cluster.Secret(t, key.Namespace, key.Name), endpoint)
	awaitS3(t, s3)
	return s3
}

func awaitS3(t *testing.T, s3 harness.S3) {
	t.Helper()
	testenv.Eventually(t, func() error {
		_, err := s3.ListBuckets(t.Context(), nil)
		return err
	})
}

func expectSBOMInBucket(t *testing.T, s3 harness.S3, bucket string, sbom *stocktake.SBOM) {
	t.Helper()
	key := strings.TrimPrefix(sbom.Location, "s3://"+bucket+"/")
	expectChecksum(t, sbom.Location, sbom.Checksum, testenv.Must(s3.Read(t.Context(), bucket, key))(t))
}

// endpointPods returns the names of the pods in a Service's EndpointSlices.
func endpointPods(t *testing.T, namespace, service string) (pods []string) {
	t.Helper()
	var list discoveryv1.EndpointSliceList
	ofService := client.MatchingLabels{discoveryv1.LabelServiceName: service}
	testenv.Check(t, cluster.List(t.Context(), &list, client.InNamespace(namespace), ofService))
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			pods = append(pods, endpoint.TargetRef.Name)
		}
	}
	return pods
}

func firstContainerIsReady(pod *corev1.Pod) bool {
	return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready
}

// objectWriter writes random objects to the bucket "files", and remembers those that Garage has acknowledged.
type objectWriter struct {
	s3           harness.S3
	acknowledged [][]byte
	failed       int
}

func objectKey(data []byte) string { return fmt.Sprintf("%x", data[:8]) }

func (w *objectWriter) write(ctx context.Context) error {
	// Garage stores a smaller object inline with its metadata, which would leave no data block to move.
	data := make([]byte, 8<<10)
	rand.Read(data)
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := w.s3.Put(ctx, "files", objectKey(data), data); err != nil {
		w.failed++
		return err
	}
	w.acknowledged = append(w.acknowledged, data)
	return nil
}

// mustWrite gives a new cluster its objects. It retries, because the first request can wait for a gateway's metadata.
func (w *objectWriter) mustWrite(t *testing.T, count int) {
	t.Helper()
	for range count {
		testenv.Eventually(t, func() error { return w.write(t.Context()) })
	}
	w.failed = 0
}

// verify waits until Garage answers, and then checks that every acknowledged object is intact.
func (w *objectWriter) verify(t *testing.T) {
	t.Helper()
	awaitS3(t, w.s3)
	for _, want := range w.acknowledged {
		got, err := w.s3.Read(t.Context(), "files", objectKey(want))
		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%s is not intact: %v", objectKey(want), err)
		}
	}
	t.Logf("%d objects are intact; %d writes were not acknowledged", len(w.acknowledged), w.failed)
}
