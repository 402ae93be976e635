package store

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

func TestUnderWatchNamespacesTheStoreNeedsNothingClusterWide(t *testing.T) {
	t.Parallel()
	own := rig.For(t)
	namespace := own.Namespace(t)
	testenv.Check(t, own.StartAddon(harness.Installation, "store", "--set", "watchNamespaces={"+namespace+"},store.extraArgs={--retry=200ms}"))
	kubectl := func(args string) (string, error) {
		output, err := own.Plane.Run("kubectl", strings.Fields(args)...)
		return string(output), err
	}
	if wide := testenv.Must(kubectl("get clusterroles,clusterrolebindings,validatingwebhookconfigurations -l app.kubernetes.io/part-of=stocktake -o name"))(t); wide != "" {
		t.Errorf("it has %s", wide)
	}
	_, err := kubectl("get garageclusters.v1beta1.garage.rajsingh.info")
	refused(t, err, "doesn't have a resource type")
	testenv.Eventually(t, func() error { return own.Services["store"].Probe("/readyz") })

	_, admin := garage.StartWithAdmin(t, "127.0.0.1")
	own.Add(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "admin"}, StringData: map[string]string{"admin-token": garage.AdminToken}})
	own.AwaitReady(t,
		harness.Garage[v1beta2.GarageCluster](t, own.Cluster, namespace, "garage", "connectTo: {adminApiEndpoint: '"+admin+"', adminTokenSecretRef: {name: admin}}"),
		harness.Garage[v1beta1.GarageBucket](t, own.Cluster, namespace, "sboms", "clusterRef: {name: garage}"))

	// What the webhook would refuse is refused in status.
	own.AwaitReason(t, harness.Garage[v1beta2.GarageCluster](t, own.Cluster, namespace, "pooled", "storage: {nodeLocalPools: ["+pool+"]}"), "InvalidSpec", "watchNamespaces")
	own.AwaitReason(t, harness.Garage[v1beta2.GarageCluster](t, own.Cluster, namespace, "prototype", "storage: {workload: DaemonSet}"), "InvalidSpec", "prototype")
	own.AwaitReason(t, harness.Garage[v1beta1.GarageNode](t, own.Cluster, namespace, "forged",
		"clusterRef: {name: garage}, zone: a, capacity: 1Gi, backing: NodeLocalPool, nodeLocalPoolName: disks, kubernetesNodeName: a"), "InvalidSpec", "makes itself")
}
