package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// reach returns a client with a key's Secret, through a node port to what one of the cluster's Services selects.
func reach(t *testing.T, service client.ObjectKey, key *v1beta1.GarageKey) harness.S3 {
	t.Helper()
	cluster.AwaitReady(t, key)
	var inside corev1.Service
	testenv.Check(t, cluster.Get(t.Context(), service, &inside))
	outside := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, GenerateName: "outside-"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, Selector: inside.Spec.Selector, Ports: inside.Spec.Ports[:1]},
	}
	cluster.Add(t, outside)
	store := harness.NewS3(cluster.Secret(t, key.Namespace, key.Name), fmt.Sprintf("http://%s:%d", nodeIP, outside.Spec.Ports[0].NodePort))
	testenv.Eventually(t, func() error { _, err := store.ListBuckets(t.Context(), nil); return err })
	return store
}

func TestTheStoresExampleScansIntoItsOwnGarage(t *testing.T) {
	t.Parallel()
	t.Cleanup(func() {
		testenv.Must(harness.Run("kubectl", "delete", "persistentvolumeclaims", "--namespace", harness.ReleaseNamespace, "--selector", "garage.rajsingh.info/cluster=garage", "--wait=false"))(t)
	})
	for _, object := range testenv.Must(harness.Decode(testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "examples/store/store.yaml")))(t)))(t) {
		cluster.Add(t, object)
	}
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: name}
	}
	garage, bucket, scan := &v1beta2.GarageCluster{ObjectMeta: named("garage")}, &v1beta1.GarageBucket{ObjectMeta: named("sboms")}, &kusari.NamespaceScan{ObjectMeta: named("stored")}
	cluster.AwaitReady(t, garage, bucket)
	cluster.Await(t, scan, harness.Completed(1, 3))
	store := reach(t, client.ObjectKeyFromObject(garage), &v1beta1.GarageKey{ObjectMeta: named("sbom-uploader")})
	readBack := func(store harness.S3) {
		t.Helper()
		for _, record := range cluster.ImageScans(t, scan) {
			sbom := record.Status.SBOM
			if data := testenv.Must(store.Read(t.Context(), "sboms", strings.TrimPrefix(sbom.Location, "s3://sboms/")))(t); output.Checksum(data) != sbom.Checksum {
				t.Errorf("%s holds %.500s", sbom.Location, data)
			}
		}
	}
	readBack(store)

	// The bucket is retained and attached again. Under the other policy its SBOMs block its deletion.
	id := bucket.Status.BucketID
	cluster.Remove(t, bucket)
	cluster.AwaitGone(t, bucket)
	bucket = harness.Garage[v1beta1.GarageBucket](t, cluster, harness.ReleaseNamespace, "sboms", "clusterRef: {name: garage}, bucketId: '"+id+"'")
	cluster.AwaitReady(t, bucket)

	guest := cluster.Namespace(t)
	key := harness.Garage[v1beta1.GarageKey](t, cluster, guest, "reader",
		"clusterRef: {name: garage, namespace: stocktake}, bucketPermissions: [{bucketRef: {name: sboms, namespace: stocktake}, read: true}]")
	cluster.AwaitReason(t, key, "ReferenceNotGranted", guest)
	harness.Garage[v1beta1.GarageReferenceGrant](t, cluster, harness.ReleaseNamespace, guest, "from: [{kind: GarageKey, namespace: "+guest+"}]")
	reader := reach(t, client.ObjectKeyFromObject(garage), key)

	cluster.Remove(t, bucket)
	cluster.AwaitCondition(t, bucket, v1beta1.ConditionDeletionBlocked, "BucketNotEmpty", "")
	readBack(reader)
}

func TestAManualLayoutReplacesANodeAndOutlivesItsCluster(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	const ref, spec = "clusterRef: {name: garage}, ", "layoutPolicy: Manual, replication: {factor: 1}, gateway: {replicas: 1}, admin: {adminTokenSecretRef: {name: root}}"
	garage := harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "garage", spec)
	node := func(name string) *v1beta1.GarageNode {
		return harness.Garage[v1beta1.GarageNode](t, cluster, namespace, name, ref+"zone: a, capacity: 1Gi, tags: [ssd]")
	}
	first := node("first")
	harness.Garage[v1beta1.GarageAdminToken](t, cluster, namespace, "root", ref)
	harness.Garage[v1beta1.GarageBucket](t, cluster, namespace, "files", ref)
	key := harness.Garage[v1beta1.GarageKey](t, cluster, namespace, "app", ref+"bucketPermissions: [{bucketRef: {name: files}, read: true, write: true}]")
	cluster.AwaitReady(t, first, garage)
	writer := &writer{store: reach(t, client.ObjectKey{Namespace: namespace, Name: "garage-gateway"}, key)}
	for range 10 {
		testenv.Check(t, writer.write(t.Context()))
	}

	// With one copy, only the drain can save the objects.
	cluster.Remove(t, first)
	cluster.AwaitCondition(t, garage, v1beta2.ConditionStorageScaleDownBlocked, "BelowReplicationFactor", "first")
	second := node("second")
	cluster.AwaitField(t, harness.Named(v1beta2.GroupVersion.String(), "GarageCluster", namespace, "garage"), "status.drain.layoutVersion", "2")
	cluster.Remove(t, harness.Named("apps/v1", "StatefulSet", namespace, "first")) // it has to come back to finish
	cluster.AwaitGone(t, first)
	cluster.AwaitReady(t, second, garage)
	cluster.AwaitGone(t, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "first-0"}})
	writer.verify(t)

	id := second.Status.NodeID
	cluster.Remove(t, garage)
	cluster.AwaitGone(t, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "second-0"}})
	cluster.AwaitReason(t, second, "ClusterNotFound", "")
	if cluster.AwaitReady(t, harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "garage", spec), second); second.Status.NodeID != id {
		t.Errorf("the node was %s, and is %s", id, second.Status.NodeID)
	}
	writer.verify(t)
}

func TestALoneNodesCapacityWaitsForItsVolumeToGrow(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	testenv.Must(harness.Run("kubectl", "patch", "storageclass/standard", "--patch", "allowVolumeExpansion: true"))(t)
	garage := harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "garage", "replication: {factor: 1}, storage: {replicas: 1, data: {size: 1Gi}}")
	cluster.AwaitReady(t, garage)
	testenv.Check(t, cluster.Merge(t, garage, "storage: {data: {size: 2Gi}}"))
	if cluster.AwaitReason(t, garage, "Growing", "from 1Gi to 2Gi"); garage.Status.LayoutVersion != 1 {
		t.Errorf("the status is %+v", garage.Status)
	}
	// This is a stand-in for a resizer.
	testenv.Must(harness.Run("kubectl", "patch", "--namespace", namespace, "persistentvolumeclaim/garage-storage-0-data", "--subresource=status", "--patch", "status: {capacity: {storage: 2Gi}}"))(t)
	if cluster.AwaitReady(t, garage); garage.Status.LayoutVersion != 2 {
		t.Errorf("the status is %+v", garage.Status)
	}
}

func TestLongALeavingNodeThatIsDownHoldsItsDrainUntilItIsGivenUp(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	garage := harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "garage", "replication: {factor: 1}, storage: {replicas: 2}")
	cluster.AwaitReady(t, garage)
	id := garage.Status.Nodes[1].NodeID[:16]
	testenv.Check(t, cluster.Merge(t, garage, "maintenance: {suspended: true}, storage: {replicas: 1}"))
	cluster.AwaitCondition(t, garage, "Ready", "Suspended", "")
	for _, command := range []string{
		"scale statefulset/garage-storage-1 --replicas=0",
		"wait pod/garage-storage-1-0 --for=delete --timeout=2m",
		"exec garage-storage-0-0 -- /garage layout remove " + id,
		"exec garage-storage-0-0 -- /garage layout apply --version 2",
		"exec garage-storage-0-0 -- /garage layout skip-dead-nodes --version 2 --allow-missing-data",
	} {
		testenv.Must(harness.Run("kubectl", append([]string{"--namespace", namespace}, strings.Fields(command)...)...))(t)
	}
	testenv.Check(t, cluster.Merge(t, garage, "maintenance: null"))
	cluster.AwaitReason(t, garage, "Waiting", v1beta2.LostNodesAnnotation+"="+id)
	cluster.Annotate(t, garage, v1beta2.LostNodesAnnotation, id)
	if cluster.AwaitReady(t, garage); len(garage.Status.Nodes) != 1 {
		t.Errorf("the nodes are %+v", garage.Status.Nodes)
	}
	cluster.AwaitField(t, harness.Named(v1beta2.GroupVersion.String(), "GarageCluster", namespace, "garage"), "metadata.annotations", "<nil>")
}
