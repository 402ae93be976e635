package e2e

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const emptyDirs = "metadata: {type: EmptyDir}, data: {type: EmptyDir}"

// awaitNewID waits until a node has a role under another ID than it had in before.
func awaitNewID(t *testing.T, before *v1beta2.GarageCluster, node int) {
	t.Helper()
	testenv.Eventually(t, func() error {
		status := get[v1beta2.GarageCluster](t, before.Namespace, before.Name).Status
		if now := status.Nodes[node]; now.NodeID == before.Status.Nodes[node].NodeID || !now.InLayout {
			return fmt.Errorf("%s has no new role: %+v", now.Name, status)
		}
		return nil
	})
}

func replaceFirstPod(t *testing.T, garage *v1beta2.GarageCluster) {
	t.Helper()
	kubectlIn(t, garage.Namespace, "delete", "pod", garage.Status.Nodes[0].Name+"-0", "--wait=false")
	awaitNewID(t, garage, 0)
	cluster.AwaitReady(t, garage)
}

func TestLongNodesOnEmptyDirsGetTheirDataBackFromTheirPeers(t *testing.T) {
	t.Parallel()
	for _, copies := range []int32{2, 3} {
		t.Run(fmt.Sprint(copies, " copies"), func(t *testing.T) {
			t.Parallel()
			namespace := cluster.Namespace(t)
			garage := addGarageCluster(t, namespace, "garage", fmt.Sprintf(
				"replication: {factor: %d}, storage: {replicas: %[1]d, %s}, gateway: {replicas: 1, metadata: {type: EmptyDir}}",
				copies, emptyDirs))
			key := addFilesBucket(t, namespace)
			cluster.AwaitReady(t, garage)
			cluster.AwaitCondition(t, garage, v1beta2.ConditionDataDurable, "EmptyDir", "garage-storage-0")
			writer := &objectWriter{s3: connectToGarage(t, client.ObjectKeyFromObject(garage), key)}
			writer.mustWrite(t, 20)

			replaceFirstPod(t, garage)
			writer.verify(t)

			// A rollout empties every node in turn, starting with the last.
			before := garage.DeepCopy()
			patchSpec(t, garage, "database: {engine: lmdb}")
			for node := range slices.Backward(before.Status.Nodes) {
				awaitNewID(t, before, node)
			}
			cluster.AwaitReady(t, garage)
			expectEqual(t, "the storage nodes in the layout", copies, garage.Status.Health.StorageNodes)
			writer.verify(t)
		})
	}
}

func TestLongASingleNodeOnEmptyDirsStartsOverEmpty(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	garage := addGarageCluster(t, namespace, "garage", "replication: {factor: 1}, storage: {replicas: 1, "+emptyDirs+"}")
	old := addGarageBucket(t, namespace, "old", "clusterRef: {name: garage}")
	cluster.AwaitReady(t, garage, old)

	replaceFirstPod(t, garage)
	cluster.AwaitReason(t, old, "BucketNotFound", "")
	writer := &objectWriter{s3: connectToGarage(t, client.ObjectKeyFromObject(garage), addFilesBucket(t, namespace))}
	writer.mustWrite(t, 1)
	writer.verify(t)

	var pvcs corev1.PersistentVolumeClaimList
	testenv.Check(t, cluster.List(t.Context(), &pvcs, client.InNamespace(namespace)))
	expectEqual(t, "the number of PVCs", 0, len(pvcs.Items))
}
