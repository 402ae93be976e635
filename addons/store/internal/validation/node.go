package validation

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// Node returns the first error in a GarageNode's spec, or nil.
func Node(node *v1beta1.GarageNode) *reasons.ConditionError {
	spec := node.Spec
	if spec.Gateway && spec.Storage.Data != (meta.Volume{}) {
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
		checkVolumes("spec.storage", spec.Storage),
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
	case cluster.Spec.LayoutPolicy != v1beta2.LayoutManual || cluster.Spec.ConnectTo != nil:
		return status.InvalidSpec(
			"The GarageCluster %s accepts GarageNodes only with layoutPolicy: Manual.", cluster.Name)
	case hasGatewayName && cluster.Spec.Gateway != nil && isNew:
		return status.InvalidSpec("The name %s is reserved for the gateway tier. Choose another name.", node.Name)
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
