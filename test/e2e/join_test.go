package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestLongOnlyAClusterWithNoLayoutJoinsAnother(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	first := harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "first", "replication: {factor: 1}, storage: {replicas: 1}")
	cluster.AwaitReady(t, first)
	id, host := first.Status.Nodes[0].NodeID, "first-storage-0-rpc."+namespace+".svc"
	peer := id + "@" + host + ":3901"
	spec := "replication: {factor: 1}, gateway: {replicas: 1}, network: {rpcSecretRef: {name: first-rpc-secret}, bootstrapPeers: ['" + peer + "']}"
	second := harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "second", spec)
	third := harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "third", "layoutPolicy: Manual, replication: {factor: 1}, network: {rpcSecretRef: {name: first-rpc-secret}}")
	harness.Garage[v1beta1.GarageNode](t, cluster, namespace, "own", "clusterRef: {name: third}, zone: a, capacity: 1Gi")
	if cluster.AwaitReady(t, second); second.Status.LayoutVersion != 2 || second.Status.Health.StorageNodes != 1 {
		t.Errorf("the status is %+v", second.Status)
	}

	// It can leave and come back, at a new address.
	testenv.Check(t, cluster.Merge(t, second, "gateway: {replicas: 0}"))
	cluster.AwaitReason(t, second, "Waiting", "It has no nodes")
	testenv.Check(t, cluster.Merge(t, second, "gateway: {replicas: 1}"))
	if cluster.AwaitReady(t, second); second.Status.LayoutVersion != 4 {
		t.Errorf("the status is %+v", second.Status)
	}

	fourth := harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "fourth", strings.Replace(spec, "factor: 1", "factor: 2", 1))
	cluster.AwaitReason(t, fourth, "InvalidSpec", "replication.factor 1, and this cluster 2")

	cluster.AwaitReady(t, third)
	template := func() string {
		return get(t, namespace, "statefulset/own", "{.spec.template.metadata.annotations} {.spec.template.spec}")
	}
	before := template()
	external := harness.Garage[v1beta1.GarageNode](t, cluster, namespace, "theirs",
		fmt.Sprintf("clusterRef: {name: third}, zone: b, capacity: 1Gi, nodeId: '%s', external: {address: %s}", id, host))
	cluster.AwaitReason(t, third, "SeparateLayouts", id[:16])
	cluster.Remove(t, external)
	cluster.AwaitGone(t, external)
	cluster.AwaitReady(t, third)
	testenv.Check(t, cluster.Merge(t, third, "network: {bootstrapPeers: ['"+peer+"']}"))
	cluster.AwaitReason(t, third, "SeparateLayouts", id[:16])
	// The refusal outlasts a restart of both, or a node would start with that peer.
	for _, name := range []string{"own-0", "first-storage-0-0"} {
		testenv.Must(harness.Run("kubectl", "delete", "pod", name, "--namespace", namespace))(t)
	}
	cluster.AwaitReady(t, first)
	cluster.AwaitCondition(t, third, v1beta2.ConditionClusterHealthy, "Healthy", "")
	if now := template(); now != before {
		t.Errorf("the node had the template %s, and has %s", before, now)
	}
	testenv.Check(t, cluster.Merge(t, third, "network: {bootstrapPeers: null}"))
	cluster.AwaitReady(t, third)
	// Nor is it let in while no node can tell of the layout.
	testenv.Check(t, cluster.Merge(t, third, "maintenance: {suspended: true}"))
	cluster.AwaitCondition(t, third, "Ready", "Suspended", "")
	testenv.Must(harness.Run("kubectl", "scale", "statefulset/own", "--replicas=0", "--namespace", namespace))(t)
	cluster.AwaitCondition(t, third, v1beta2.ConditionClusterHealthy, "AdminAPIUnreachable", "")
	testenv.Check(t, cluster.Merge(t, third, "maintenance: null, network: {bootstrapPeers: ['"+peer+"']}"))
	cluster.AwaitReason(t, third, "Waiting", "not known whether the node "+id[:16])
	testenv.Check(t, cluster.Merge(t, third, "network: {bootstrapPeers: null}"))
	cluster.AwaitReady(t, third)
	cluster.Annotate(t, third, v1beta2.ConnectNodesAnnotation, peer)
	if cluster.AwaitReason(t, third, "SeparateLayouts", id[:16]); third.Status.LayoutVersion != 1 {
		t.Errorf("the status is %+v", third.Status)
	}
}

// A node that tells of no layout may be a new one of a site that has its own.
func TestLongALaterSiteMakesTheConnectionItself(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	remote := func(name, port string) string {
		return fmt.Sprintf("remoteClusters: [{name: %s, zone: %[1]s, connection: {adminApiEndpoint: 'http://%[1]s-admin.%s.svc:%s', adminTokenSecretRef: {name: %[1]s-admin-token}}}]",
			name, namespace, port)
	}
	const site = "replication: {factor: 1}, storage: {replicas: 1}, "
	east := harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "east", site+"zone: east")
	cluster.AwaitReady(t, east)
	west := harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "west", site+"zone: west, network: {rpcSecretRef: {name: east-rpc-secret}}, "+remote("east", "1"))
	testenv.Check(t, cluster.Merge(t, east, remote("west", "3903")))
	cluster.AwaitCondition(t, east, v1beta2.ConditionFederationReady, "Waiting", "tells of no layout")

	testenv.Check(t, cluster.Merge(t, west, remote("east", "3903")))
	if cluster.AwaitReady(t, west, east); west.Status.LayoutVersion != 2 || west.Status.Health.StorageNodesUp != 2 {
		t.Errorf("the status is %+v", west.Status)
	}
}
