package e2e

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func (r *sampleRun) runGateways() {
	addGarageCluster(r.T, r.namespace, "garage", sampleCredentials+"storage: {}")
	r.file = r.file.With("adminApiEndpoint", "http://"+r.serviceHost("garage")+":3903").
		With("rpcPublicAddr", nodeIP+":30901").Replace(`edge-node\d\.example\.com`, nodeIP)
	r.expectWorking(r.apply())
}

func (r *sampleRun) runFederation() {
	r.file = r.file.With("adminApiEndpoint", "http://"+r.serviceHost("garage-eu-admin")+":3903")
	samples := r.apply()
	var addresses []string
	for ordinal := range 3 {
		node := fmt.Sprint("garage-federated-storage-", ordinal)
		addresses = append(addresses, assignLoadBalancer(r.T, r.namespace, node))
	}
	// The nodes restart to advertise those addresses.
	for ordinal, address := range addresses {
		awaitGarageOutput(r.T, r.namespace, fmt.Sprint("garage-federated-storage-", ordinal), "node id", address)
	}

	addGarageCluster(r.T, r.namespace, "garage-eu", sampleCredentials+"zone: eu-west-1, storage: {replicas: 1}, "+
		"replication: {zoneRedundancyMode: AtLeast, zoneRedundancyMinZones: 2}, "+
		"remoteClusters: [{name: us, zone: us-east-1, connection: {adminApiEndpoint: 'http://"+
		r.serviceHost("garage-federated-admin")+":3903', adminTokenSecretRef: {name: garage-federated-admin-token}}}]")
	r.expectWorking(samples)
	awaitGarageOutput(r.T, r.namespace, "garage-federated-storage-0", "layout show", "Zone redundancy: 2")
	awaitGarageOutput(r.T, r.namespace, "garage-storage-0", "stats", "LMDB")
}

func (r *sampleRun) runHandle() {
	addGarageCluster(r.T, r.namespace, "garage", sampleCredentials+singleNodeSpec)
	r.file = r.file.With("adminApiEndpoint", "http://"+r.serviceHost("garage")+":3903")
	handle := r.apply()[0]
	cluster.AwaitCondition(r.T, handle, "Ready", "Reconciled", "")
	r.expectObjectStored(handle.GetName(), "garage")
}

func (r *sampleRun) labelNode(key, value string) {
	kubectl(r.T, "label", "--overwrite", "node", "node1", key+"="+value)
	r.Cleanup(func() { kubectl(r.T, "label", "node", "node1", key+"-") })
}

// runPool adds a GarageNode, because the pool has only one member here, and the sample keeps three copies.
func (r *sampleRun) runPool() {
	r.labelNode("storage.garage.example/pool", "local-700")
	cluster.Add(r.T, &schedulingv1.PriorityClass{ObjectMeta: objectMeta("", "infra-critical"), Value: 1})
	r.file = r.file.Replace("/var/lib/garage/", "/var/lib/"+r.namespace+"/").With("hostPathType", "DirectoryOrCreate").
		With("rpcPublicAddr", r.serviceHost("garage-mixed-smb-rpc")+":3901")
	samples := r.apply()
	addGarageNode(r.T, r.namespace, "third", "clusterRef: {name: garage-mixed}, zone: site-a, capacity: 1Gi")
	r.expectWorking(samples)

	awaitGarageOutput(r.T, r.namespace, "third", "layout show", "rpc-address:node1.storage.example.net:3901")
	budget := harness.Named("policy/v1", "PodDisruptionBudget", r.namespace, "garage-mixed-storage")
	cluster.AwaitField(r.T, budget, "status.currentHealthy", "3")
	cluster.AwaitField(r.T, budget, "status.disruptionsAllowed", "1")
}

func (r *sampleRun) runZoneFrom() {
	r.labelNode("example.com/rack", "rack-7")
	r.expectWorking(r.apply())
	awaitGarageOutput(r.T, r.namespace, "garage-racks-storage-0", "layout show", "rack-7")
}

func (r *sampleRun) addManualCluster(factor int) *v1beta2.GarageCluster {
	spec := fmt.Sprintf("%s layoutPolicy: Manual, replication: {factor: %d}", sampleCredentials, factor)
	return addGarageCluster(r.T, r.namespace, "garage", spec)
}

func (r *sampleRun) runSingleNode() {
	r.addManualCluster(1)
	r.expectWorking(r.apply())
	r.expectObjectStored("garage", "garage")
}

func (r *sampleRun) runSuspendedNode() {
	r.addManualCluster(1)
	samples := r.apply()
	node := samples[0]
	cluster.AwaitCondition(r.T, node, "Ready", "Suspended", "")
	cluster.AwaitGone(r.T, harness.Named("apps/v1", "StatefulSet", r.namespace, node.GetName()))

	patchSpec(r.T, node, "maintenance: null")
	r.expectWorking(samples)
	r.expectObjectStored("garage", "garage")
}

func (r *sampleRun) runNodes() {
	garage := r.addManualCluster(3)
	account := &corev1.ServiceAccount{ObjectMeta: objectMeta(r.namespace, "garage-node")}
	account.Labels = map[string]string{v1beta1.AllowNodesLabel: "true"}
	cluster.Add(r.T, account)
	r.file = r.file.With("nodeId", "'"+startUnmanagedNode(r.T, r.namespace)+"'").
		With("address", r.serviceHost("unmanaged")).With("rpcPublicAddr", r.serviceHost("garage-node-2-rpc")+":3901")

	samples := r.apply()
	address := assignLoadBalancer(r.T, r.namespace, "garage-node-3")
	awaitGarageOutput(r.T, r.namespace, "garage-node-3", "node id", address)
	cluster.AwaitReady(r.T, garage)
	r.expectWorking(samples)
	r.expectObjectStored("garage", "garage")

	pod := get[corev1.Pod](r.T, r.namespace, "garage-node-2-0").Spec
	expectEqual(r.T, "the ServiceAccount", "garage-node", pod.ServiceAccountName)
	expectEqual(r.T, "the user", 1000, *pod.SecurityContext.RunAsUser)
}
