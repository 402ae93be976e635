package store

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

func TestUnderWatchNamespacesTheStoreNeedsNothingClusterWide(t *testing.T) {
	t.Parallel()
	own := rig.For(t)
	namespace := own.Namespace(t)
	start := func(values string) {
		testenv.Check(t, own.StartAddon(harness.ReleaseNamespace, "store", "--set", values))
		testenv.Eventually(t, func() error { return own.Services["store"].Probe("/readyz") })
	}
	// It is narrowed from a cluster-wide one, which has put its certificate in the CRD.
	start("store.extraArgs={--leader-elect=false,--webhook-address=" + testenv.Must(testenv.FreeAddress())(t) + "}")
	testenv.Check(t, own.Services["store"].Stop())
	own.NATS.Stop()
	start("watchNamespaces={" + namespace + "},store.extraArgs={--leader-elect=false,--retry=200ms}")
	kubectl := func(args string) (string, error) {
		output, err := own.ControlPlane.Run("kubectl", strings.Fields(args)...)
		return string(output), err
	}
	if wide := testenv.Must(kubectl("get clusterroles,clusterrolebindings,validatingwebhookconfigurations -l app.kubernetes.io/part-of=stocktake -o name"))(t); wide != "" {
		t.Errorf("it has %s", wide)
	}
	if served := testenv.Must(kubectl("get crd garageclusters.garage.rajsingh.info -o jsonpath={.spec.versions[?(@.served==true)].name}"))(t); served != "v1beta2" {
		t.Errorf("it serves %s", served)
	}

	_, admin := garage.StartWithAdmin(t, "127.0.0.1")
	own.Add(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "admin"}, StringData: map[string]string{"admin-token": garage.AdminToken}})
	external := harness.Garage[v1beta2.GarageCluster](t, own.Cluster, namespace, "garage", "connectTo: {adminApiEndpoint: '"+admin+"', adminTokenSecretRef: {name: admin}}")
	own.AwaitReady(t, external, harness.Garage[v1beta1.GarageBucket](t, own.Cluster, namespace, "sboms", "clusterRef: {name: garage}"))

	// What the webhook would refuse is refused in status.
	own.AwaitReason(t, harness.Garage[v1beta2.GarageCluster](t, own.Cluster, namespace, "pooled", "storage: {nodeLocalPools: ["+pool+"]}"), "InvalidSpec", "watchNamespaces")
	own.AwaitReason(t, harness.Garage[v1beta2.GarageCluster](t, own.Cluster, namespace, "prototype", "storage: {workload: DaemonSet}"), "InvalidSpec", "prototype")
	for name, part := range map[string]string{"garage-storage-0": "makes itself", "garage-disks-" + names.Hash("garage", "disks", "a")[:10]: "There is no pool disks"} {
		own.AwaitCondition(t, own.AddYAML(t, namespace, fmt.Sprintf(`{apiVersion: %s, kind: GarageNode,
  metadata: {name: %s, ownerReferences: [{apiVersion: %s, kind: GarageCluster, name: garage, uid: %s, controller: true}]},
  spec: {clusterRef: {name: garage}, zone: a, capacity: 1Gi, backing: NodeLocalPool, nodeLocalPoolName: disks, kubernetesNodeName: a}}`, older, name, newer, external.UID)), "Ready", "InvalidSpec", part)
	}
}
