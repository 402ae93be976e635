package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestLongAClusterIsReachedThroughItsNodePortsAndKeepsItsBudget(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	garage := addGarageCluster(t, namespace, "garage", "replication: {factor: 1}, "+
		"storage: {replicas: 1, podDisruptionBudget: {minAvailable: 1}}, network: {service: {type: NodePort}}, "+
		"publicEndpoint: {type: NodePort, nodePort: {externalAddresses: ["+nodeIP+"]}}")
	key := addFilesBucket(t, namespace)
	cluster.AwaitReady(t, garage, key)
	nodePortOf := func(service string) string {
		return fmt.Sprint(nodeIP, ":", get[corev1.Service](t, namespace, service).Spec.Ports[0].NodePort)
	}
	awaitS3(t, harness.NewS3(cluster.Secret(t, namespace, key.Name), "http://"+nodePortOf("garage")))

	// Another cluster joins at the address that the node advertises.
	rpcAddress := nodePortOf("garage-storage-0-rpc")
	awaitGarageOutput(t, namespace, "garage-storage-0", "node id", rpcAddress)
	cluster.AwaitReady(t, addGarageCluster(t, namespace, "peer", "replication: {factor: 1}, gateway: {replicas: 1}, "+
		"network: {rpcSecretRef: {name: garage-rpc-secret}, "+
		"bootstrapPeers: ['"+garage.Status.Nodes[0].NodeID+"@"+rpcAddress+"']}"))

	pod := get[corev1.Pod](t, namespace, "garage-storage-0-0")
	evict := func() error { return cluster.SubResource("eviction").Create(t.Context(), pod, &policyv1.Eviction{}) }
	if err := evict(); !apierrors.IsTooManyRequests(err) {
		t.Errorf("the eviction returned %v, want a refusal", err)
	}
	patchSpec(t, garage, "storage: {podDisruptionBudget: {enabled: false}}")
	testenv.Eventually(t, evict)
}

// Garage would stop the storage node if a gateway with a higher factor connected to it.
func TestLongAnEdgeGatewayDoesNotJoinWithAnotherFactor(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	garage := addGarageCluster(t, namespace, "garage", singleNodeSpec)
	edge := addGarageCluster(t, namespace, "edge", "gateway: {replicas: 1}, connectTo: {clusterRef: {name: garage}}")
	cluster.AwaitReason(t, edge, "InvalidSpec", "It has the replication factor 1")

	cluster.AwaitReady(t, garage)
	pod := get[corev1.Pod](t, namespace, "garage-storage-0-0")
	expectEqual(t, "the storage node's restarts", 0, pod.Status.ContainerStatuses[0].RestartCount)
}
