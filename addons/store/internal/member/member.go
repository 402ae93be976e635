// Package member says which nodes a cluster has, and what each is made of in Kubernetes.
//
// Each node, outside a pool, has a StatefulSet of its own. Any one can then be restarted first, and by its
// StatefulSet, so that the operator never deletes a pod.
package member

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

// The tiers.
const (
	Storage = "storage"
	Gateway = "gateway"
)

// RunTag is on the role of each node that an operator runs.
const RunTag = Manager

var defaultMetadata, defaultData = resource.MustParse("1Gi"), resource.MustParse("10Gi")

// Member is one node.
type Member struct {
	Name, Tier string
	// Leaving is set if it exists, and is no longer asked for.
	Leaving bool
	// Spec is nil if nothing describes it any more, or what does is refused. It is then left as it is.
	Spec *Spec
	// Node is its GarageNode, if it has one.
	Node *v1beta1.GarageNode
}

// Spec is what a node should be.
type Spec struct {
	Role      admin.Role
	Volumes   meta.Volumes
	Resources corev1.ResourceRequirements
	// PublicAddr is empty for the address of its Service.
	PublicAddr string
}

// External returns the id@host:port of a node that the operator does not run, or nothing.
func (m Member) External() string {
	if m.Node == nil || m.Node.Spec.External == nil {
		return ""
	}
	spec := m.Node.Spec
	return spec.NodeID + "@" + net.JoinHostPort(spec.External.Address, fmt.Sprint(spec.External.Port))
}

// List returns the members that are asked for, and those of existing, which maps names to tiers.
func List(cluster *v1beta2.GarageCluster, nodes []*v1beta1.GarageNode, existing map[string]string) []Member {
	all := map[string]Member{}
	for name, tier := range existing {
		all[name] = Member{Name: name, Tier: tier, Leaving: true}
		if ordinal, err := strconv.Atoi(strings.TrimPrefix(name, cluster.Name+"-"+tier+"-")); err == nil {
			all[name] = ofTier(cluster, tier, ordinal)
		}
	}
	for _, tier := range []string{Storage, Gateway} {
		for ordinal := range replicas(cluster, tier) {
			member := ofTier(cluster, tier, ordinal)
			all[member.Name] = member
		}
	}
	for _, node := range nodes {
		all[node.Name] = ofNode(node)
	}
	members := make([]Member, 0, len(all))
	for _, member := range all {
		members = append(members, member)
	}
	slices.SortFunc(members, func(a, b Member) int {
		return cmp.Or(cmp.Compare(b.Tier, a.Tier), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	return members
}

func replicas(cluster *v1beta2.GarageCluster, tier string) int {
	switch spec := cluster.Spec; {
	case tier == Storage && spec.Storage != nil && spec.LayoutPolicy != v1beta2.LayoutManual:
		return int(ptr.Deref(spec.Storage.Replicas, 0))
	case tier == Gateway && spec.Gateway != nil:
		return int(ptr.Deref(spec.Gateway.Replicas, 0))
	}
	return 0
}

func ofTier(cluster *v1beta2.GarageCluster, tier string, ordinal int) Member {
	m := Member{Name: fmt.Sprintf("%s-%s-%d", cluster.Name, tier, ordinal), Tier: tier, Leaving: ordinal >= replicas(cluster, tier)}
	spec, role := cluster.Spec, admin.Role{Zone: Zone(cluster), Tags: []string{m.Name, RunTag}}
	if tier == Gateway && spec.Gateway != nil {
		m.Spec = &Spec{Role: role, Volumes: sized(meta.Volumes{Metadata: spec.Gateway.Metadata}, defaultData), Resources: spec.Gateway.Resources}
	} else if tier == Storage && spec.Storage != nil {
		m.Spec = &Spec{Role: role, Volumes: sized(spec.Storage.Volumes, defaultData), Resources: spec.Storage.Resources}
		m.Spec.Role.Capacity = m.Spec.Volumes.Data.Size.Value()
		m.Spec.PublicAddr = strings.ReplaceAll(spec.Network.RPCPublicAddr, ordinalMark, fmt.Sprint(ordinal))
	}
	return m
}

func ofNode(node *v1beta1.GarageNode) Member {
	m, spec := Member{Name: node.Name, Tier: Storage, Leaving: node.DeletionTimestamp != nil, Node: node}, node.Spec
	if spec.Gateway {
		m.Tier = Gateway
	}
	if CheckNode(node) == nil {
		capacity := ptr.Deref(spec.Capacity, resource.Quantity{})
		m.Spec = &Spec{
			Role:    admin.Role{Zone: spec.Zone, Capacity: capacity.Value(), Tags: append([]string{node.Name}, spec.Tags...)},
			Volumes: sized(spec.Storage, capacity), Resources: spec.Resources,
		}
		if spec.External == nil {
			m.Spec.Role.Tags = append(m.Spec.Role.Tags, RunTag)
		}
	}
	return m
}

func sized(volumes meta.Volumes, data resource.Quantity) meta.Volumes {
	volumes.Metadata.Size, volumes.Data.Size = cmp.Or(volumes.Metadata.Size, new(defaultMetadata.DeepCopy())), cmp.Or(volumes.Data.Size, &data)
	return volumes
}
