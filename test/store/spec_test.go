package store

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// unusedConnectTo is for specs that are rejected before the operator connects to anything.
const unusedConnectTo = "connectTo: {adminApiEndpoint: 'http://127.0.0.1:1', adminTokenSecretRef: {name: a}}"

func TestAnInvalidClusterReportsTheCauseAndGetsNoStatefulSet(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	remoteInZone := func(zone string) string {
		return "storage: {}, remoteClusters: [{name: a, zone: " + zone + ", connection: {adminApiEndpoint: a}}]"
	}

	for _, tc := range []struct{ spec, message string }{
		{spec: "", message: "nowhere to store"},
		{spec: "storage: {replicas: 2}", message: "spec.storage.replicas is 2"},
		{spec: "storage: {data: {type: EmptyDir}}", message: "spec.storage.data.type differ"},
		{spec: "storage: {metadata: {size: 500m}}", message: "spec.storage.metadata.size is 500m"},
		{spec: "storage: {paths: []}, k2vApi: {}", message: "spec.k2vApi, spec.storage.paths"},
		{spec: remoteInZone("default"), message: `zone is "default"`},
		{spec: remoteInZone("a"), message: "is not a URL"},
		{spec: diskPoolWith("disk: ssd", ""), message: "selector is empty"},
		{spec: diskPoolWith("/b", "/a/b"), message: "one host path within the other"},
		{spec: diskPoolWith("/b", "b"), message: "whole paths"},
		{spec: "storage: {}, image: 'dxflrs/garage:v1.1.0'", message: "Garage 1"},
		{spec: "storage: {}, layoutPolicy: Manual", message: "Remove spec.storage"},
		{spec: "storage: {}, network: {rpcPublicAddr: 'a.test:1'}", message: "{ordinal}"},
		{spec: "storage: {}, admin: {bindPort: 3900}", message: "ports must differ"},
		{spec: "gateway: {}, " + unusedConnectTo, message: "spec.gateway is not supported"},
	} {
		garageCluster := addGarageCluster(t, namespace, "g"+harness.Name(t), tc.spec)
		cluster.AwaitReason(t, garageCluster, "InvalidSpec", tc.message)
	}

	var statefulSets appsv1.StatefulSetList
	testenv.Check(t, cluster.List(t.Context(), &statefulSets, client.InNamespace(namespace)))
	if len(statefulSets.Items) > 0 {
		t.Errorf("the namespace has %d StatefulSets, want none", len(statefulSets.Items))
	}
}

// No pods run here, so a valid cluster gets only as far as waiting for its first node.
func TestAnEditThatCouldLoseDataIsRejected(t *testing.T) {
	t.Parallel()
	const validStorage = "storage: {data: {size: 2Gi, storageClassName: fast}}"
	namespace := cluster.Namespace(t)
	garageCluster := addGarageCluster(t, namespace, "garage", validStorage)
	cluster.AwaitReason(t, garageCluster, "Waiting", "garage-storage-")

	// The API server rejects changes to immutable fields.
	for _, tc := range []struct{ spec, wantErr string }{
		{spec: "replication: {factor: 2}", wantErr: "factor cannot change"},
		{spec: "layoutPolicy: Manual", wantErr: "layoutPolicy cannot change"},
		{spec: "storage: {layoutPolicy: Manual}", wantErr: "storage.layoutPolicy cannot change"},
		{spec: "network: {rpcBindPort: 4000}", wantErr: "port cannot change"},
		{spec: unusedConnectTo, wantErr: "connectTo cannot be added"},
	} {
		expectError(t, cluster.Merge(t, garageCluster, tc.spec), tc.wantErr)
	}

	// The operator reports the other unsafe changes in the status, and recovers when they are reverted.
	cluster.Add(t, newSecret(namespace, "mine", map[string]string{"short": "abc"}))
	for _, step := range []struct{ spec, reason, message string }{
		{spec: "storage: {data: {size: 1Gi}}", reason: "InvalidSpec", message: "shrinking it to 1Gi"},
		{spec: "storage: {data: {storageClassName: slow}}", reason: "InvalidSpec", message: "Restore storageClassName"},
		{spec: "storage: {data: {accessModes: [ReadWriteMany]}}", reason: "InvalidSpec", message: "Restore accessModes"},
		{spec: "database: {engine: lmdb}", reason: "InvalidSpec", message: "is for the engine sqlite"},
		{
			spec:    "storage: {metadata: {type: EmptyDir}, data: {type: EmptyDir, storageClassName: null}}",
			reason:  "InvalidSpec",
			message: "another type of volume",
		},
		{spec: "network: {rpcSecretRef: {name: mine, key: short}}", reason: "SecretInvalid", message: "64 hex digits"},
		{spec: "admin: {adminTokenSecretRef: {name: absent}}", reason: "SecretNotFound", message: "absent"},
	} {
		patchSpec(t, garageCluster, step.spec)
		cluster.AwaitReason(t, garageCluster, step.reason, step.message)
		patchSpec(t, garageCluster, "storage: {metadata: null, "+
			"data: {size: 2Gi, storageClassName: fast, type: null, accessModes: null}}, "+
			"network: null, admin: null, database: null")
		cluster.AwaitReason(t, garageCluster, "Waiting", "garage-storage-")
	}

	rpcSecret := cluster.Secret(t, namespace, "garage-rpc-secret")["rpc-secret"]
	restored := deleteAndAwaitRestore(t, namespace, "garage-rpc-secret")
	if string(restored.Data["rpc-secret"]) != rpcSecret {
		t.Error("the RPC secret was restored with a different value")
	}

	// The PVCs outlive the cluster, so a new cluster of the same name must have the same replication factor.
	// The garbage collector does not run here, so the test deletes the old cluster's other objects.
	deleteAndWait(t, garageCluster)
	testenv.Must(cluster.ControlPlane.Run("kubectl", "delete", "--namespace", namespace,
		"statefulsets,services,secrets,poddisruptionbudgets", "--all"))(t)
	recreated := addGarageCluster(t, namespace, "garage", "replication: {factor: 2}, storage: {}")
	cluster.AwaitReason(t, recreated, "InvalidSpec", "written with replication.factor 3")
}

func TestAMisspelledFieldBlocksOnlyTheObjectThatHasIt(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	bucket := owner.addBucket("files", "")
	cluster.AwaitReady(t, bucket)

	// The user meant to retain the bucket, so the typo must block the deletion too.
	patchSpec(t, bucket, "deletionPolcy: Retain")
	cluster.AwaitReason(t, bucket, "InvalidSpec", "spec.deletionPolcy")
	cluster.Remove(t, bucket)
	cluster.AwaitReason(t, bucket, "InvalidSpec", "spec.deletionPolcy")

	key := owner.addKey("app", "bucketPermissions: [{globalAlias: files, raed: true}]")
	cluster.AwaitReason(t, key, "InvalidSpec", "spec.bucketPermissions[0].raed")
	cluster.AwaitReason(t, owner.addNode("node"), "InvalidSpec", "layoutPolicy: Manual")

	// Another bucket still becomes ready, and the first bucket still exists in Garage.
	cluster.AwaitReady(t, owner.addBucket("other", ""))
	owner.expectCreated("ListBuckets", 2)
}
