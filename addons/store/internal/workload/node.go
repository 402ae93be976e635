package workload

import (
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

// NodeMember returns the member that a GarageNode describes. The member has a Spec only if valid is true.
func NodeMember(node *v1beta1.GarageNode, valid bool) Member {
	m := Member{Name: node.Name, Tier: TierStorage, Leaving: node.DeletionTimestamp != nil, Node: node}
	if node.Spec.Gateway {
		m.Tier = TierGateway
	}
	if !valid || m.IsSuspended() {
		return m
	}

	tags := append([]string{node.Name}, node.Spec.Tags...)
	if node.Spec.External == nil {
		tags = append(tags, ManagedTag)
	}
	capacity := ptr.Deref(node.Spec.Capacity, resource.Quantity{})
	m.Spec = &Spec{
		Role:      admin.Role{Zone: node.Spec.Zone, Capacity: capacity.Value(), Tags: tags},
		Storage:   node.Spec.Storage,
		Resources: node.Spec.Resources,
		Pod:       node.Spec.NodePod,
	}
	m.Spec.Storage.Volumes = withDefaultSizes(node.Spec.Storage.Volumes, capacity)
	return m
}

// IsSuspended reports whether the member's GarageNode asks the operator to leave the member alone.
func (m Member) IsSuspended() bool {
	return m.Node != nil && m.Node.Spec.Maintenance.Suspended && m.Node.DeletionTimestamp == nil
}
