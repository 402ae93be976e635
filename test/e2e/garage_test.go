package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestTheStoreExampleScansIntoItsGarage(t *testing.T) {
	t.Parallel()
	const namespace = harness.ReleaseNamespace
	t.Cleanup(func() {
		kubectlIn(t, namespace,
			"delete", "persistentvolumeclaims", "--selector", "garage.rajsingh.info/cluster=garage", "--wait=false")
	})
	for _, object := range testenv.Must(harness.Decode([]byte(readRepoFile(t, "examples/store/store.yaml"))))(t) {
		cluster.Add(t, object)
	}
	garage := &v1beta2.GarageCluster{ObjectMeta: objectMeta(namespace, "garage")}
	bucket := &v1beta1.GarageBucket{ObjectMeta: objectMeta(namespace, "sboms")}
	uploaderKey := &v1beta1.GarageKey{ObjectMeta: objectMeta(namespace, "sbom-uploader")}
	scan := &kusari.NamespaceScan{ObjectMeta: objectMeta(namespace, "stored")}
	cluster.AwaitReady(t, garage, bucket)
	cluster.AwaitCondition(t, garage, v1beta2.ConditionCopiesSpread, "SharedHost", "node1")
	cluster.AwaitEvent(t, garage, "SharedHost", "node1")
	cluster.Await(t, scan, harness.Completed(1, 3))
	expectAllSBOMs := func(s3 harness.S3) {
		t.Helper()
		for _, imageScan := range cluster.ImageScans(t, scan) {
			expectSBOMInBucket(t, s3, "sboms", imageScan.Status.SBOM)
		}
	}
	expectAllSBOMs(connectToGarage(t, client.ObjectKeyFromObject(garage), uploaderKey))

	// The example retains its bucket, so a new GarageBucket can adopt it.
	bucketID := bucket.Status.BucketID
	cluster.Remove(t, bucket)
	cluster.AwaitGone(t, bucket)
	bucket = addGarageBucket(t, namespace, "sboms", "clusterRef: {name: garage}, bucketId: '"+bucketID+"'")
	cluster.AwaitReady(t, bucket)

	// A key in another namespace needs a grant.
	guest := cluster.Namespace(t)
	guestKey := addGarageKey(t, guest, "reader", "clusterRef: {name: garage, namespace: stocktake}, "+
		"bucketPermissions: [{bucketRef: {name: sboms, namespace: stocktake}, read: true}]")
	cluster.AwaitReason(t, guestKey, "ReferenceNotGranted", guest)
	grantSpec := "from: [{kind: GarageKey, namespace: " + guest + "}]"
	harness.Garage[v1beta1.GarageReferenceGrant](t, cluster, namespace, guest, grantSpec)
	guestS3 := connectToGarage(t, client.ObjectKeyFromObject(garage), guestKey)

	// The new GarageBucket has the default deletion policy, under which the SBOMs block its deletion.
	cluster.Remove(t, bucket)
	cluster.AwaitCondition(t, bucket, v1beta1.ConditionDeletionBlocked, "BucketNotEmpty", "")
	expectAllSBOMs(guestS3)
}

func TestAManualLayoutReplacesANodeAndOutlivesItsCluster(t *testing.T) {
	t.Parallel()
	const (
		clusterSpec = "layoutPolicy: Manual, replication: {factor: 1}, gateway: {replicas: 1}, " +
			"admin: {adminTokenSecretRef: {name: root}}"
		nodeSpec = "clusterRef: {name: garage}, zone: a, capacity: 1Gi, tags: [ssd]"
	)
	namespace := cluster.Namespace(t)
	garage := addGarageCluster(t, namespace, "garage", clusterSpec)
	first := addGarageNode(t, namespace, "first", nodeSpec)
	harness.Garage[v1beta1.GarageAdminToken](t, cluster, namespace, "root", "clusterRef: {name: garage}")
	key := addFilesBucket(t, namespace)
	cluster.AwaitReady(t, first, garage)
	writer := &objectWriter{s3: connectToGarage(t, client.ObjectKey{Namespace: namespace, Name: "garage-gateway"}, key)}
	writer.mustWrite(t, 10)

	// With a replication factor of 1, only the drain can save the objects.
	cluster.Remove(t, first)
	cluster.AwaitCondition(t, garage, v1beta2.ConditionStorageScaleDownBlocked, "BelowReplicationFactor", "first")
	second := addGarageNode(t, namespace, "second", nodeSpec)
	cluster.AwaitField(t, unstructuredGarage(garage), "status.drain.layoutVersion", "2")
	// The operator has to recreate this StatefulSet to finish the drain.
	cluster.Remove(t, harness.Named("apps/v1", "StatefulSet", namespace, "first"))
	cluster.AwaitGone(t, first)
	cluster.AwaitReady(t, second, garage)
	cluster.AwaitGone(t, &corev1.Pod{ObjectMeta: objectMeta(namespace, "first-0")})
	writer.verify(t)

	oldKey := addGarageKey(t, namespace, "old", "clusterRef: {name: garage}")
	cluster.AwaitReady(t, oldKey)
	oldS3 := harness.NewS3(cluster.Secret(t, namespace, "old"), *writer.s3.Options().BaseEndpoint)
	awaitS3(t, oldS3)

	// The node keeps its identity and its data while the GarageCluster is deleted and recreated. A key that is
	// deleted in between never works again.
	nodeID := second.Status.NodeID
	cluster.Remove(t, garage)
	cluster.AwaitGone(t, &corev1.Pod{ObjectMeta: objectMeta(namespace, "second-0")})
	cluster.AwaitReason(t, second, "ClusterNotFound", "")
	cluster.AwaitGone(t, &corev1.Pod{ObjectMeta: objectMeta(namespace, "garage-gateway-0-0")})
	cluster.Remove(t, oldKey)
	cluster.AwaitGone(t, oldKey)
	stopTrying := repeat(t, 100*time.Millisecond, func() { expectNoAccess(t, oldS3) })

	garage = addGarageCluster(t, namespace, "garage", clusterSpec)
	cluster.AwaitReady(t, garage, second)
	expectEqual(t, "the node's ID", nodeID, second.Status.NodeID)
	writer.verify(t)
	stopTrying()
	expectNoAccess(t, oldS3)
}

func expectNoAccess(t *testing.T, s3 harness.S3) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if _, err := s3.ListBuckets(ctx, nil); err == nil {
		t.Error("Garage accepted a key whose GarageKey was deleted")
	}
}

func TestASingleNodesCapacityWaitsForItsVolumeToGrow(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	kubectl(t, "patch", "storageclass/standard", "--patch", "allowVolumeExpansion: true")
	const spec = "replication: {factor: 1}, storage: {replicas: 1, data: {size: 1Gi}}"
	garage := addGarageCluster(t, namespace, "garage", spec)
	cluster.AwaitReady(t, garage)

	patchSpec(t, garage, "storage: {data: {size: 2Gi}}")
	cluster.AwaitReason(t, garage, "Growing", "from 1Gi to 2Gi")
	expectEqual(t, "the layout version while the volume grows", 1, garage.Status.LayoutVersion)

	// The sandbox has no volume resizer, so the test reports the new size itself.
	kubectlIn(t, namespace, "patch", "persistentvolumeclaim/garage-storage-0-data",
		"--subresource=status", "--patch", "status: {capacity: {storage: 2Gi}}")
	cluster.AwaitReady(t, garage)
	expectEqual(t, "the layout version", 2, garage.Status.LayoutVersion)
}

func TestLongALeavingNodeThatIsDownBlocksItsDrainUntilItIsMarkedLost(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	garage := addGarageCluster(t, namespace, "garage", "replication: {factor: 1}, storage: {replicas: 2}")
	cluster.AwaitReady(t, garage)
	leavingID := garage.Status.Nodes[1].NodeID[:16]

	// While the operator is suspended, stop the node and remove it from the layout by hand.
	patchSpec(t, garage, "maintenance: {suspended: true}, storage: {replicas: 1}")
	cluster.AwaitCondition(t, garage, "Ready", "Suspended", "")
	for _, command := range []string{
		"scale statefulset/garage-storage-1 --replicas=0",
		"wait pod/garage-storage-1-0 --for=delete --timeout=2m",
		"exec garage-storage-0-0 -- /garage layout remove " + leavingID,
		"exec garage-storage-0-0 -- /garage layout apply --version 2",
		"exec garage-storage-0-0 -- /garage layout skip-dead-nodes --version 2 --allow-missing-data",
	} {
		kubectlIn(t, namespace, strings.Fields(command)...)
	}
	patchSpec(t, garage, "maintenance: null")
	cluster.AwaitReason(t, garage, "Waiting", v1beta2.LostNodesAnnotation+"="+leavingID)

	cluster.Annotate(t, garage, v1beta2.LostNodesAnnotation, leavingID)
	cluster.AwaitReady(t, garage)
	if len(garage.Status.Nodes) != 1 {
		t.Errorf("want one node, got %+v", garage.Status.Nodes)
	}
	cluster.AwaitField(t, unstructuredGarage(garage), "metadata.annotations", "<nil>")
}
