package store

import (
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
