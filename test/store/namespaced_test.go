package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// poolMemberYAML takes the member's name and the UID of the GarageCluster "garage".
const poolMemberYAML = `apiVersion: ` + apiV1beta1 + `
kind: GarageNode
metadata:
  name: %s
  ownerReferences: [{apiVersion: ` + apiV1beta2 + `, kind: GarageCluster, name: garage, uid: %s, controller: true}]
spec:
  clusterRef: {name: garage}
  zone: a
  capacity: 1Gi
  backing: NodeLocalPool
  nodeLocalPoolName: disks
  kubernetesNodeName: a`

// startNamespacedStore installs the add-on cluster-wide, which puts the webhook's certificate in the CRD.
// It then restarts the add-on with watchNamespaces, and without NATS.
func startNamespacedStore(t *testing.T, private *rig.Rig, namespace string) {
	start := func(values string) {
		testenv.Check(t, private.StartAddon(harness.ReleaseNamespace, "store", "--set", values))
		testenv.Eventually(t, func() error { return private.Services["store"].Probe("/readyz") })
	}

	webhookAddress := testenv.Must(testenv.FreeAddress())(t)
	start("store.extraArgs={--leader-elect=false,--webhook-address=" + webhookAddress + "}")
	testenv.Check(t, private.Services["store"].Stop())
	private.NATS.Stop()
	start("watchNamespaces={" + namespace + "},store.extraArgs={--leader-elect=false,--retry=200ms}")
}

func TestWithWatchNamespacesTheStoreNeedsNothingClusterWide(t *testing.T) {
	t.Parallel()
	private := rig.For(t)
	namespace := private.Namespace(t)
	startNamespacedStore(t, private, namespace)
	kubectl := func(args string) string {
		return string(testenv.Must(private.ControlPlane.Run("kubectl", strings.Fields(args)...))(t))
	}
	addCluster := func(name, spec string) *v1beta2.GarageCluster {
		return harness.Garage[v1beta2.GarageCluster](t, private.Cluster, namespace, name, spec)
	}

	clusterWide := kubectl("get clusterroles,clusterrolebindings,validatingwebhookconfigurations " +
		"-l app.kubernetes.io/part-of=stocktake -o name")
	if clusterWide != "" {
		t.Errorf("these cluster-wide objects exist: %s", clusterWide)
	}
	served := kubectl("get crd garageclusters.garage.rajsingh.info -o jsonpath={.spec.versions[?(@.served==true)].name}")
	if served != "v1beta2" {
		t.Errorf("the CRD serves %s, want only v1beta2", served)
	}

	_, adminURL := garage.StartWithAdmin(t, "127.0.0.1")
	private.Add(t, newSecret(namespace, "admin", map[string]string{"admin-token": garage.AdminToken}))
	external := addCluster("garage", "connectTo: {adminApiEndpoint: '"+adminURL+"', adminTokenSecretRef: {name: admin}}")
	bucket := harness.Garage[v1beta1.GarageBucket](t, private.Cluster, namespace, "sboms", "clusterRef: {name: garage}")
	private.AwaitReady(t, external, bucket)

	// Without the webhook, the operator reports invalid objects in their status.
	pooled := addCluster("pooled", "storage: {nodeLocalPools: ["+diskPool+"]}")
	private.AwaitReason(t, pooled, "InvalidSpec", "watchNamespaces")
	prototype := addCluster("prototype", "storage: {workload: DaemonSet}")
	private.AwaitReason(t, prototype, "InvalidSpec", "prototype")

	for _, forged := range []struct{ name, message string }{
		{name: "garage-storage-0", message: "makes itself"},
		{name: "garage-disks-" + names.Hash("garage", "disks", "a")[:10], message: "There is no pool disks"},
	} {
		node := private.AddYAML(t, namespace, fmt.Sprintf(poolMemberYAML, forged.name, external.UID))
		private.AwaitCondition(t, node, "Ready", "InvalidSpec", forged.message)
	}
}
