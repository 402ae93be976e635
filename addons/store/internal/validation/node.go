package validation

import (
	"cmp"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// Node returns the first error in a GarageNode's spec, or nil.
func Node(node *v1beta1.GarageNode) *reasons.ConditionError {
	spec := node.Spec
	if spec.Gateway && !reflect.ValueOf(spec.Storage.Data).IsZero() {
		return status.InvalidSpec("A gateway has no data volume. Remove spec.storage.data.")
	}

	dataSize := spec.Storage.Data.Size
	if dataSize != nil && spec.Capacity != nil && dataSize.Cmp(*spec.Capacity) < 0 {
		return status.InvalidSpec(
			"spec.capacity is %s, which is more than spec.storage.data.size, %s.", spec.Capacity, dataSize)
	}
	return cmp.Or(
		decodeError(node),
		checkSize("spec.capacity", spec.Capacity),
		checkNodeVolumes(spec),
		checkNodePod(spec),
	)
}

func checkNodeVolumes(spec v1beta1.GarageNodeSpec) *reasons.ConditionError {
	if spec.Gateway {
		return checkVolume("spec.storage.metadata", spec.Storage.Metadata)
	}
	return checkVolumes("spec.storage", spec.Storage.Volumes)
}

// checkNodePod keeps the pod within the Pod Security Standard "restricted", whatever its namespace allows.
func checkNodePod(spec v1beta1.GarageNodeSpec) *reasons.ConditionError {
	if spec.External != nil && !reflect.ValueOf(spec.NodePod).IsZero() {
		return status.InvalidSpec("An external node has no pod. Remove spec.network, spec.publicEndpoint, " +
			"spec.imagePullPolicy, spec.serviceAccountName, spec.topologySpreadConstraints and the security contexts.")
	}

	pod, container := spec.SecurityContext, spec.ContainerSecurityContext
	return cmp.Or(
		rejectFields("would raise the pod's privileges", []field{
			{name: "securityContext.runAsNonRoot", isSet: !ptr.Deref(pod.RunAsNonRoot, true)},
			{name: "securityContext.runAsUser", isSet: ptr.Deref(pod.RunAsUser, 1) < 1},
			{name: "securityContext.runAsGroup", isSet: ptr.Deref(pod.RunAsGroup, 1) < 1},
			{name: "securityContext.fsGroup", isSet: ptr.Deref(pod.FSGroup, 1) < 1},
			{name: "containerSecurityContext.allowPrivilegeEscalation", isSet: container.AllowPrivilegeEscalation},
			{name: "containerSecurityContext.readOnlyRootFilesystem", isSet: !ptr.Deref(container.ReadOnlyRootFilesystem, true)},
		}),
		checkAddress("spec.network.rpcPublicAddr", spec.Network.RPCPublicAddr, ""),
		checkPublicEndpoint(spec.PublicEndpoint, 1),
	)
}

// Membership returns an error if a GarageNode cannot be a member of the cluster.
func Membership(cluster *v1beta2.GarageCluster, node *v1beta1.GarageNode) *reasons.ConditionError {
	spec := node.Spec
	hasPoolFields := spec.Backing != "" || spec.NodeLocalPoolName != "" || spec.KubernetesNodeName != ""
	hasGatewayName := strings.HasPrefix(node.Name, cluster.Name+"-"+workload.TierGateway+"-")
	isNew := len(node.Finalizers) == 0

	switch {
	case isPoolMemberOf(cluster, node):
		return nil
	case IsPrototypeBacking(spec.Backing):
		return status.InvalidSpec("spec.backing is %s. %s", spec.Backing, MigrationAdvice)
	case hasPoolFields:
		return status.InvalidSpec("spec.backing, spec.nodeLocalPoolName and spec.kubernetesNodeName are only for "+
			"the GarageNodes that the GarageCluster %s makes itself. Remove them.", cluster.Name)
	case !cluster.Spec.AcceptsGarageNodes():
		return status.InvalidSpec(
			"The GarageCluster %s accepts GarageNodes only with layoutPolicy: Manual or storage.layoutPolicy: Manual.",
			cluster.Name)
	case hasGatewayName && cluster.Spec.Gateway != nil && isNew:
		return status.InvalidSpec("The name %s is reserved for the gateway tier. Choose another name.", node.Name)
	case !spec.Gateway && isNew: // Rejecting a running node would drain it.
		return checkSharedVolumes(cluster, spec.Storage.Volumes)
	default:
		return nil
	}
}

// isPoolMemberOf reports whether a GarageNode has the owner and the name that the operator gives a pool member.
func isPoolMemberOf(cluster *v1beta2.GarageCluster, node *v1beta1.GarageNode) bool {
	spec := node.Spec
	return spec.Backing == v1beta1.BackingPool &&
		metav1.IsControlledBy(node, cluster) &&
		node.Name == workload.PoolMemberName(cluster.Name, spec.NodeLocalPoolName, spec.KubernetesNodeName)
}
