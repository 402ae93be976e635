// Package workload derives a cluster's Garage nodes from its spec, and builds their pods and configuration.
//
// Each node outside a pool has its own StatefulSet. The operator can therefore restart the nodes in any
// order by updating a pod template, and never has to delete a pod.
package workload

import (
	"cmp"
	"fmt"
	"maps"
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

// The tiers of a cluster.
const (
	TierStorage = "storage"
	TierGateway = "gateway"
)

// ManagedTag is a tag on the layout role of every node that this operator runs, at any site.
const ManagedTag = ManagedBy

// OrdinalPlaceholder stands for a node's ordinal in spec.network.rpcPublicAddr.
const OrdinalPlaceholder = "{ordinal}"

var (
	defaultMetadataSize = resource.MustParse("1Gi")
	defaultDataSize     = resource.MustParse("10Gi")
)

// Member is a Garage node that belongs to a cluster. It is a replica of a tier, or it has a GarageNode.
type Member struct {
	Name string
	Tier string
	// Leaving is true if the member still exists but is no longer in the spec.
	Leaving bool
	// Spec is nil if the member's tier was removed or its GarageNode is invalid. Such a member is not updated.
	Spec *Spec
	// Node is the member's GarageNode. It is nil for a replica of a tier.
	Node *v1beta1.GarageNode
}

// Spec is the desired state of a member.
type Spec struct {
	Role      admin.Role
	Volumes   meta.Volumes
	Resources corev1.ResourceRequirements
	// PublicAddr is the RPC address that the member advertises. If it is empty, the member's Service is used.
	PublicAddr string
}

// ExternalPeer returns the id@host:port of a member that the operator does not run, or "" for any other.
func (m Member) ExternalPeer() string {
	if m.Node == nil || m.Node.Spec.External == nil {
		return ""
	}
	spec := m.Node.Spec
	return PeerAddress(spec.NodeID, spec.External.Address, spec.External.Port)
}

// Members returns a cluster's members: the replicas of its tiers, the members of its GarageNodes, and the
// members that exist but are no longer in the spec. existingTiers maps each existing member's name to its tier.
// The result lists storage nodes before gateways, and replicas by ordinal.
func Members(cluster *v1beta2.GarageCluster, fromNodes []Member, existingTiers map[string]string) []Member {
	byName := map[string]Member{}
	for name, tier := range existingTiers {
		byName[name] = existingMember(cluster, name, tier)
	}
	for _, tier := range []string{TierStorage, TierGateway} {
		for ordinal := range Replicas(cluster, tier) {
			m := tierMember(cluster, tier, ordinal)
			byName[m.Name] = m
		}
	}
	for _, m := range fromNodes {
		byName[m.Name] = m
	}

	return slices.SortedFunc(maps.Values(byName), func(a, b Member) int {
		return cmp.Or(cmp.Compare(b.Tier, a.Tier), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
}

// Replicas returns the desired number of nodes in a tier.
func Replicas(cluster *v1beta2.GarageCluster, tier string) int {
	spec := cluster.Spec
	switch {
	case tier == TierStorage && spec.Storage != nil && spec.LayoutPolicy != v1beta2.LayoutManual:
		return int(ptr.Deref(spec.Storage.Replicas, 0))
	case tier == TierGateway && spec.Gateway != nil:
		return int(ptr.Deref(spec.Gateway.Replicas, 0))
	default:
		return 0
	}
}

// Zone returns the zone of a cluster's tiers and pools.
func Zone(cluster *v1beta2.GarageCluster) string { return cmp.Or(cluster.Spec.Zone, "default") }

// JoinsOtherGarage reports whether the cluster's nodes are to become part of a Garage that has other nodes.
func JoinsOtherGarage(cluster *v1beta2.GarageCluster) bool {
	return len(cluster.Spec.Network.BootstrapPeers) > 0 || len(cluster.Spec.RemoteClusters) > 0
}

func existingMember(cluster *v1beta2.GarageCluster, name, tier string) Member {
	ordinal, err := strconv.Atoi(strings.TrimPrefix(name, cluster.Name+"-"+tier+"-"))
	if err != nil {
		return Member{Name: name, Tier: tier, Leaving: true}
	}
	return tierMember(cluster, tier, ordinal)
}

func tierMember(cluster *v1beta2.GarageCluster, tier string, ordinal int) Member {
	m := Member{
		Name:    fmt.Sprintf("%s-%s-%d", cluster.Name, tier, ordinal),
		Tier:    tier,
		Leaving: ordinal >= Replicas(cluster, tier),
	}
	role := admin.Role{Zone: Zone(cluster), Tags: []string{m.Name, ManagedTag}}

	spec := cluster.Spec
	switch {
	case tier == TierGateway && spec.Gateway != nil:
		m.Spec = &Spec{
			Role:      role,
			Volumes:   withDefaultSizes(meta.Volumes{Metadata: spec.Gateway.Metadata}, defaultDataSize),
			Resources: spec.Gateway.Resources,
		}
	case tier == TierStorage && spec.Storage != nil:
		volumes := withDefaultSizes(spec.Storage.Volumes, defaultDataSize)
		role.Capacity = volumes.Data.Size.Value()
		m.Spec = &Spec{
			Role:       role,
			Volumes:    volumes,
			Resources:  spec.Storage.Resources,
			PublicAddr: strings.ReplaceAll(spec.Network.RPCPublicAddr, OrdinalPlaceholder, strconv.Itoa(ordinal)),
		}
	}
	return m
}

// NodeMember returns the member that a GarageNode describes. The member has a Spec only if valid is true.
func NodeMember(node *v1beta1.GarageNode, valid bool) Member {
	m := Member{Name: node.Name, Tier: TierStorage, Leaving: node.DeletionTimestamp != nil, Node: node}
	if node.Spec.Gateway {
		m.Tier = TierGateway
	}
	if !valid {
		return m
	}

	tags := append([]string{node.Name}, node.Spec.Tags...)
	if node.Spec.External == nil {
		tags = append(tags, ManagedTag)
	}
	capacity := ptr.Deref(node.Spec.Capacity, resource.Quantity{})
	m.Spec = &Spec{
		Role:      admin.Role{Zone: node.Spec.Zone, Capacity: capacity.Value(), Tags: tags},
		Volumes:   withDefaultSizes(node.Spec.Storage, capacity),
		Resources: node.Spec.Resources,
	}
	return m
}

func withDefaultSizes(volumes meta.Volumes, dataSize resource.Quantity) meta.Volumes {
	volumes.Metadata.Size = cmp.Or(volumes.Metadata.Size, new(defaultMetadataSize.DeepCopy()))
	volumes.Data.Size = cmp.Or(volumes.Data.Size, &dataSize)
	return volumes
}
