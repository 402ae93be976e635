package store

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// addStandInKey is a stand-in for a key that was created through a cluster's Service, which does not exist here.
// It first takes the admin token away, so that the operator never calls that Service.
func addStandInKey(t *testing.T, garageCluster *v1beta2.GarageCluster) *v1beta1.GarageKey {
	t.Helper()
	patchSpec(t, garageCluster, "admin: {adminTokenSecretRef: {name: absent}}")
	cluster.AwaitReason(t, garageCluster, "SecretNotFound", "absent")

	key := harness.Garage[v1beta1.GarageKey](t, cluster.Cluster, garageCluster.Namespace, "app",
		"clusterRef: {name: garage}")
	cluster.AwaitReason(t, key, "SecretNotFound", "absent")
	patch := client.MergeFrom(key.DeepCopy())
	key.Status.AccessKeyID = garage.KeyID
	testenv.Check(t, cluster.Status().Patch(t.Context(), key, patch))

	// The operator has seen the ID once it reports on a later change.
	patchSpec(t, key, "secretTemplate: {name: moved}")
	cluster.AwaitReason(t, key, "SecretNotFound", "absent")
	return key
}

func TestAClusterThatJoinedAGarageStaysUntilItsKeysAreRevokedThere(t *testing.T) {
	t.Parallel()
	other := newFixture(t)
	node := newStandInNode(t)
	node.apply("bootstrapPeers: ['" + other.knownNodes()[0] + "']")
	cluster.AwaitReady(t, node.garageCluster)

	// The layout alone shows that the Garage has another node.
	patchSpec(t, node.garageCluster, "network: {bootstrapPeers: null}")
	key := addStandInKey(t, node.garageCluster)
	cluster.Remove(t, node.garageCluster)
	cluster.AwaitReason(t, node.garageCluster, "InUse", "GarageKey "+node.namespace+"/app")

	cluster.Remove(t, key)
	cluster.AwaitGone(t, node.garageCluster)
	if code := other.callAdminAPI(garage.AdminToken, "GetKeyInfo?id="+garage.KeyID, "", nil); code != http.StatusNotFound {
		t.Errorf("looking up the key on the other node returned %d, want 404", code)
	}
}

// The namespace controller does not run here, so the test deletes the namespace's objects itself.
func TestAClusterThatJoinedAGarageDoesNotBlockTheDeletionOfItsNamespace(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	gateway := addGarageCluster(t, namespace, "garage",
		fmt.Sprintf("gateway: {}, network: {rpcSecretRef: {name: rpc}, bootstrapPeers: ['%064d@127.0.0.1:1']}", 1))
	cluster.Add(t, newSecret(namespace, "rpc", map[string]string{"rpc-secret": garage.KeySecret}))
	key := addStandInKey(t, gateway)
	cluster.Remove(t, gateway)
	cluster.AwaitReason(t, gateway, "InUse", "remove the finalizer")

	cluster.Remove(t, harness.Named("v1", "Namespace", "", namespace))
	cluster.AwaitGone(t, gateway)
	deleteAndWait(t, key)
	queue := harness.Named("v1", "ConfigMap", harness.ReleaseNamespace, "stocktake-store-revoke."+namespace+".garage")
	testenv.Check(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(queue), queue))
}

// Neither cluster has its admin token, so the operator calls no Service, and no node can revoke the key.
func TestAnEdgeGatewayAndItsStorageClusterStayUntilItsKeysAreRevoked(t *testing.T) {
	t.Parallel()
	const noToken = "admin: {adminTokenSecretRef: {name: absent}}, "
	namespace := cluster.Namespace(t)
	cluster.Add(t, newSecret(namespace, "rpc", map[string]string{"rpc-secret": garage.KeySecret}))
	storage := addGarageCluster(t, namespace, "main", noToken+"storage: {}, network: {rpcSecretRef: {name: rpc}}")
	edge := addGarageCluster(t, namespace, "garage", noToken+"gateway: {}, connectTo: {clusterRef: {name: main}}")
	key := addStandInKey(t, edge)
	testenv.Eventually(t, func() error {
		err := cluster.Get(t.Context(), client.ObjectKeyFromObject(storage), storage)
		if err == nil && len(storage.Finalizers) == 0 {
			return errors.New("the storage cluster has no finalizer")
		}
		return err
	})

	cluster.Remove(t, storage)
	cluster.Remove(t, edge)
	cluster.AwaitReason(t, storage, "InUse", "GarageKey "+namespace+"/app")
	cluster.AwaitReason(t, edge, "InUse", "GarageKey "+namespace+"/app")
	deleteAndWait(t, key)
	cluster.AwaitReason(t, edge, "InUse", "to revoke")
	cluster.AwaitReason(t, storage, "InUse", "to revoke")

	cluster.Remove(t, harness.Named("v1", "Namespace", "", namespace))
	cluster.AwaitGone(t, edge)
	cluster.AwaitGone(t, storage)
}

func TestAnRPCSecretAloneDoesNotMakeAnEdgeGateway(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	patchSpec(t, f.garageCluster, "connectTo: {rpcSecretRef: {name: rpc}}")
	cluster.AwaitReason(t, f.garageCluster, "InvalidSpec", "Remove spec.connectTo.rpcSecretRef")
	if f.garageCluster.Status.Health == nil {
		t.Fatal("the operator no longer calls the external Garage")
	}
	cluster.AwaitReady(t, f.owner().addKey("app", ""))

	expectError(t, cluster.Merge(t, f.garageCluster, "gateway: {}"), "edge gateway cannot change")
	patchSpec(t, f.garageCluster, "connectTo: {rpcSecretRef: null}")
	cluster.AwaitReady(t, f.garageCluster)
}
