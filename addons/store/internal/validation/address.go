package validation

import (
	"cmp"
	"net"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// checkAddress requires that an address is empty, or is a host:port that contains the placeholder.
func checkAddress(field, address, placeholder string) *reasons.ConditionError {
	if address == "" {
		return nil
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		return status.InvalidSpec("%s is %q. Use host:port.", field, address)
	}
	if !strings.Contains(address, placeholder) {
		return status.InvalidSpec("%s is %q. Put %s in it, so that each node has its own address.",
			field, address, placeholder)
	}
	return nil
}

func checkPublicAddrs(cluster *v1beta2.GarageCluster) *reasons.ConditionError {
	checkTier := func(tier, field, address string) *reasons.ConditionError {
		if workload.Replicas(cluster, tier) > 1 {
			return checkAddress(field, address, workload.OrdinalPlaceholder)
		}
		return checkAddress(field, address, "")
	}

	spec := cluster.Spec
	if spec.Network.RPCPublicAddr != "" && spec.Storage == nil {
		return status.InvalidSpec("spec.network.rpcPublicAddr is for the storage tier. Use spec.gateway.rpcPublicAddr.")
	}
	err := checkTier(workload.TierStorage, "spec.network.rpcPublicAddr", spec.Network.RPCPublicAddr)
	if spec.Gateway == nil {
		return err
	}
	return cmp.Or(err, checkTier(workload.TierGateway, "spec.gateway.rpcPublicAddr", spec.Gateway.RPCPublicAddr))
}

func checkClusterEndpoint(cluster *v1beta2.GarageCluster) *reasons.ConditionError {
	spec := cluster.Spec
	replicas := workload.Replicas(cluster, workload.ExposedTier(cluster))
	hasOtherNodes := spec.AcceptsGarageNodes() || len(spec.Pools()) > 0
	if spec.PublicEndpoint != nil && hasOtherNodes && replicas == 0 {
		return status.InvalidSpec("spec.publicEndpoint applies only to a tier's replicas. Set it on each GarageNode, " +
			"or set a pool's network.rpcPublicAddrTemplate.")
	}
	return checkPublicEndpoint(spec.PublicEndpoint, replicas)
}

// checkPublicEndpoint checks an endpoint for the given number of nodes.
func checkPublicEndpoint(endpoint *v1beta2.PublicEndpoint, nodes int) *reasons.ConditionError {
	if endpoint == nil {
		return nil
	}
	isNodePort := endpoint.Type == corev1.ServiceTypeNodePort
	hasAddresses := endpoint.NodePort != nil && len(endpoint.NodePort.ExternalAddresses) > 0
	perNode := endpoint.LoadBalancer != nil && endpoint.LoadBalancer.PerNode

	switch {
	case isNodePort && (!hasAddresses || endpoint.LoadBalancer != nil):
		return status.InvalidSpec("spec.publicEndpoint.type is NodePort. Set nodePort.externalAddresses, " +
			"and no loadBalancer.")
	case !isNodePort && (endpoint.Type != corev1.ServiceTypeLoadBalancer || endpoint.NodePort != nil):
		return status.InvalidSpec("spec.publicEndpoint.type is %s. Use NodePort, or LoadBalancer without nodePort.",
			endpoint.Type)
	case !isNodePort && nodes > 1 && !perNode:
		return status.InvalidSpec("A peer has to reach a particular node, so %d nodes cannot share a load balancer. "+
			"Set spec.publicEndpoint.loadBalancer.perNode.", nodes)
	default:
		return nil
	}
}
