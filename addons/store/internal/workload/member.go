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
	// Spec is nil if the member's tier was removed, or its GarageNode is invalid or suspended. Such a member is not
	// updated.
	Spec *Spec
	// Node is the member's GarageNode. It is nil for a replica of a tier.
	Node *v1beta1.GarageNode
}

// Spec is the desired state of a member.
type Spec struct {
	Role      admin.Role
	Storage   v1beta1.NodeStorage
	Resources corev1.ResourceRequirements
	// Pod holds the remaining settings. Those of a tier are expressed as those of a GarageNode.
	Pod v1beta1.NodePod
	// Ordinal is the number of a tier's replica, and 0 for a GarageNode.
	Ordinal int
}

// IsEphemeral reports whether the member is to lose its identity and its data with each pod.
func (s Spec) IsEphemeral() bool { return s.Storage.Metadata.IsEmptyDir() }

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
	spec := cluster.Spec
	return len(spec.Network.BootstrapPeers) > 0 || len(spec.RemoteClusters) > 0 || spec.IsEdgeGateway()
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
			Resources: spec.Gateway.Resources,
			Pod:       tierPod(spec.Gateway.Scheduling, spec.Gateway.RPCPublicAddr, ordinal),
			Ordinal:   ordinal,
		}
		m.Spec.Storage.Volumes = withDefaultSizes(meta.Volumes{Metadata: spec.Gateway.Metadata}, defaultDataSize)
	case tier == TierStorage && spec.Storage != nil:
		capacity := ptr.Deref(spec.Storage.Data.Size, defaultDataSize)
		role.Capacity = capacity.Value()
		m.Spec = &Spec{
			Role:      role,
			Resources: spec.Storage.Resources,
			Pod:       tierPod(spec.Storage.Scheduling, spec.Network.RPCPublicAddr, ordinal),
			Ordinal:   ordinal,
		}
		m.Spec.Storage.Volumes = withDefaultSizes(spec.Storage.Volumes, defaultDataSize)
	}
	if m.Spec != nil && tier == ExposedTier(cluster) {
		m.Spec.Pod.PublicEndpoint = spec.PublicEndpoint
	}
	return m
}

func tierPod(scheduling v1beta2.Scheduling, publicAddr string, ordinal int) v1beta1.NodePod {
	publicAddr = strings.ReplaceAll(publicAddr, OrdinalPlaceholder, strconv.Itoa(ordinal))
	return v1beta1.NodePod{
		TopologySpreadConstraints: scheduling.TopologySpreadConstraints,
		Network:                   v1beta1.NodeNetwork{RPCPublicAddr: publicAddr},
	}
}

func withDefaultSizes(volumes meta.Volumes, dataSize resource.Quantity) meta.Volumes {
	if volumes.Metadata.IsEmptyDir() {
		return volumes
	}
	volumes.Metadata.Size = cmp.Or(volumes.Metadata.Size, new(defaultMetadataSize.DeepCopy()))
	volumes.Data.Size = cmp.Or(volumes.Data.Size, &dataSize)
	return volumes
}
