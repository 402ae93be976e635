package e2e

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
)

// garagePeer is a Garage node that other GarageClusters can connect to.
type garagePeer struct{ nodeID, host string }

func (p garagePeer) address() string { return p.nodeID + "@" + p.host + ":3901" }

// shortID is the form of the ID that status messages use.
func (p garagePeer) shortID() string { return p.nodeID[:16] }

func TestLongOnlyAClusterWithNoLayoutJoinsAnother(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	first := addGarageCluster(t, namespace, "first", singleNodeSpec)
	cluster.AwaitReady(t, first)
	peer := garagePeer{nodeID: first.Status.Nodes[0].NodeID, host: "first-storage-0-rpc." + namespace + ".svc"}
	gatewaySpec := func(replicationFactor int) string {
		return fmt.Sprintf("replication: {factor: %d}, gateway: {replicas: 1}, "+
			"network: {rpcSecretRef: {name: first-rpc-secret}, bootstrapPeers: ['%s']}", replicationFactor, peer.address())
	}

	// The second cluster has no layout, and joins the first. The third builds a layout of its own meanwhile.
	second := addGarageCluster(t, namespace, "second", gatewaySpec(1))
	third := addGarageCluster(t, namespace, "third",
		"layoutPolicy: Manual, replication: {factor: 1}, network: {rpcSecretRef: {name: first-rpc-secret}}")
	addGarageNode(t, namespace, "own", "clusterRef: {name: third}, zone: a, capacity: 1Gi")
	cluster.AwaitReady(t, second)
	expectEqual(t, "the layout version after joining", 2, second.Status.LayoutVersion)
	expectEqual(t, "storage nodes", 1, second.Status.Health.StorageNodes)

	// The second cluster can leave, and come back at a new address.
	patchSpec(t, second, "gateway: {replicas: 0}")
	cluster.AwaitReason(t, second, "Waiting", "no nodes")
	patchSpec(t, second, "gateway: {replicas: 1}")
	cluster.AwaitReady(t, second)
	expectEqual(t, "the layout version after rejoining", 4, second.Status.LayoutVersion)

	fourth := addGarageCluster(t, namespace, "fourth", gatewaySpec(2))
	cluster.AwaitReason(t, fourth, "InvalidSpec", "replication.factor 1")

	cluster.AwaitReady(t, third)
	expectSeparateLayoutsStayApart(t, first, third, peer)
	expectNoJoinWhileTheLayoutIsUnknown(t, third, peer)

	cluster.Annotate(t, third, v1beta2.ConnectNodesAnnotation, peer.address())
	cluster.AwaitReason(t, third, "SeparateLayouts", peer.shortID())
	expectEqual(t, "the third cluster's layout version", 1, third.Status.LayoutVersion)
}

// expectSeparateLayoutsStayApart tries to connect garage, which has a layout, to a node of another cluster: first as
// an external GarageNode, and then as a bootstrap peer.
func expectSeparateLayoutsStayApart(t *testing.T, other, garage *v1beta2.GarageCluster, peer garagePeer) {
	namespace := garage.Namespace
	templateBefore := get[appsv1.StatefulSet](t, namespace, "own").Spec.Template

	external := addGarageNode(t, namespace, "theirs", fmt.Sprintf(
		"clusterRef: {name: %s}, zone: b, capacity: 1Gi, nodeId: '%s', external: {address: %s}",
		garage.Name, peer.nodeID, peer.host))
	cluster.AwaitReason(t, garage, "SeparateLayouts", peer.shortID())
	cluster.Remove(t, external)
	cluster.AwaitGone(t, external)
	cluster.AwaitReady(t, garage)

	patchSpec(t, garage, "network: {bootstrapPeers: ['"+peer.address()+"']}")
	cluster.AwaitReason(t, garage, "SeparateLayouts", peer.shortID())

	// The peer must stay out of the pod template across a restart of both nodes, or a node would start with it.
	for _, pod := range []string{"own-0", "first-storage-0-0"} {
		kubectlIn(t, namespace, "delete", "pod", pod)
	}
	cluster.AwaitReady(t, other)
	cluster.AwaitCondition(t, garage, v1beta2.ConditionClusterHealthy, "Healthy", "")
	templateAfter := get[appsv1.StatefulSet](t, namespace, "own").Spec.Template
	expectEqual(t, "the pod template's annotations", templateBefore.Annotations, templateAfter.Annotations)
	expectEqual(t, "the pod template's spec", templateBefore.Spec, templateAfter.Spec)

	patchSpec(t, garage, "network: {bootstrapPeers: null}")
	cluster.AwaitReady(t, garage)
}

// expectNoJoinWhileTheLayoutIsUnknown adds the peer while garage's only node is down, so that the operator can
// compare the two layouts only after it has started that node.
func expectNoJoinWhileTheLayoutIsUnknown(t *testing.T, garage *v1beta2.GarageCluster, peer garagePeer) {
	patchSpec(t, garage, "maintenance: {suspended: true}")
	cluster.AwaitCondition(t, garage, "Ready", "Suspended", "")
	kubectlIn(t, garage.Namespace, "scale", "statefulset/own", "--replicas=0")
	cluster.AwaitCondition(t, garage, v1beta2.ConditionClusterHealthy, "AdminAPIUnreachable", "")

	patchSpec(t, garage, "maintenance: null, network: {bootstrapPeers: ['"+peer.address()+"']}")
	cluster.AwaitReason(t, garage, "SeparateLayouts", peer.shortID())
	patchSpec(t, garage, "network: {bootstrapPeers: null}")
	cluster.AwaitReady(t, garage)
}

// A remote node that reports no layout could be a new node of a site that has one. The site with a layout therefore
// never connects to it, and waits for the other site to connect.
func TestLongASiteWithNoLayoutMakesTheConnectionItself(t *testing.T) {
	t.Parallel()
	const adminPort, wrongPort = 3903, 1
	namespace := cluster.Namespace(t)
	remoteCluster := func(name string, port int) string {
		return fmt.Sprintf("remoteClusters: [{name: %[1]s, zone: %[1]s, connection: {"+
			"adminApiEndpoint: 'http://%[1]s-admin.%[2]s.svc:%[3]d', adminTokenSecretRef: {name: %[1]s-admin-token}}}]",
			name, namespace, port)
	}
	east := addGarageCluster(t, namespace, "east", singleNodeSpec+", zone: east")
	cluster.AwaitReady(t, east)
	west := addGarageCluster(t, namespace, "west",
		singleNodeSpec+", zone: west, network: {rpcSecretRef: {name: east-rpc-secret}}, "+remoteCluster("east", wrongPort))
	patchSpec(t, east, remoteCluster("west", adminPort))
	cluster.AwaitCondition(t, east, v1beta2.ConditionFederationReady, "Waiting", "no layout")

	patchSpec(t, west, remoteCluster("east", adminPort))
	cluster.AwaitReady(t, west, east)
	expectEqual(t, "the layout version", 2, west.Status.LayoutVersion)
	expectEqual(t, "storage nodes that are up", 2, west.Status.Health.StorageNodesUp)
}
