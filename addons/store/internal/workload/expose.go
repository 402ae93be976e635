package workload

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

// HostPlaceholder stands for the name of a Kubernetes node in a pool's network.rpcPublicAddrTemplate.
const HostPlaceholder = "{nodeName}"

const (
	// exposureAnnotation holds the labels and annotations that a Service has from the spec.
	exposureAnnotation = meta.Group + "/exposure"
	// addressTag starts the tag with the address at which other sites reach a pool member.
	addressTag = "rpc-address:"
)

// Expose applies an exposure to a Service, and undoes the previous one. A Service that has never had an exposure is
// not changed by nil.
func Expose(service *corev1.Service, exposure *v1beta2.Service) {
	text, wasExposed := service.Annotations[exposureAnnotation]
	if exposure == nil && !wasExposed {
		return
	}

	var previous v1beta2.ServiceMeta
	_ = json.Unmarshal([]byte(text), &previous) // A malformed annotation lists nothing to remove.
	desired := ptr.Deref(exposure, v1beta2.Service{})
	service.Labels = replaceKeys(service.Labels, previous.Labels, desired.Labels)
	service.Annotations = replaceKeys(service.Annotations, previous.Annotations, desired.Annotations)
	delete(service.Annotations, exposureAnnotation)
	if exposure != nil {
		applied, _ := json.Marshal(desired.ServiceMeta) // Maps of strings always encode.
		service.Annotations[exposureAnnotation] = string(applied)
	}

	spec := &service.Spec
	spec.Type = cmp.Or(desired.Type, corev1.ServiceTypeClusterIP)
	spec.LoadBalancerIP = desired.LoadBalancerIP
	spec.LoadBalancerSourceRanges = desired.LoadBalancerSourceRanges
	spec.ExternalTrafficPolicy = desired.ExternalTrafficPolicy
	if spec.Type != corev1.ServiceTypeClusterIP {
		spec.ExternalTrafficPolicy = cmp.Or(spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
}

func replaceKeys(current, previous, desired map[string]string) map[string]string {
	maps.DeleteFunc(current, func(key, _ string) bool { return labels.Set(previous).Has(key) })
	return labels.Merge(current, desired)
}

// ExposedTier returns the tier that spec.publicEndpoint applies to.
func ExposedTier(cluster *v1beta2.GarageCluster) string {
	if cluster.Spec.Storage == nil {
		return TierGateway
	}
	return TierStorage
}

// RPCExposure returns the exposure of the member's RPC Service, or nil if the member has no public endpoint.
func (m Member) RPCExposure() *v1beta2.Service {
	endpoint := m.Spec.Pod.PublicEndpoint
	switch {
	case endpoint == nil:
		return nil
	case endpoint.NodePort != nil:
		return &v1beta2.Service{Type: endpoint.Type, ServiceMeta: endpoint.NodePort.ServiceMeta}
	case endpoint.LoadBalancer != nil:
		return &v1beta2.Service{Type: endpoint.Type, ServiceMeta: endpoint.LoadBalancer.ServiceMeta}
	default:
		return &v1beta2.Service{Type: endpoint.Type}
	}
}

// RPCNodePort returns the node port of the member's RPC Service, or 0 if the spec asks for no particular one.
func (m Member) RPCNodePort() int32 {
	endpoint := m.Spec.Pod.PublicEndpoint
	if endpoint == nil || endpoint.NodePort == nil || endpoint.NodePort.BasePort == 0 {
		return 0
	}
	return endpoint.NodePort.BasePort + int32(m.Spec.Ordinal)
}

// PublicAddr returns the host:port at which peers outside the Kubernetes cluster reach the member, given its RPC
// Service. It returns "" if there is none.
func (m Member) PublicAddr(rpc *corev1.Service) string {
	endpoint := m.Spec.Pod.PublicEndpoint
	ingress := rpc.Status.LoadBalancer.Ingress
	switch explicit := m.Spec.Pod.Network.RPCPublicAddr; {
	case explicit != "" || endpoint == nil:
		return explicit
	case endpoint.NodePort != nil:
		hosts := endpoint.NodePort.ExternalAddresses
		return Address(hosts[m.Spec.Ordinal%len(hosts)], rpc.Spec.Ports[0].NodePort)
	case len(ingress) > 0:
		return Address(cmp.Or(ingress[0].IP, ingress[0].Hostname), rpc.Spec.Ports[0].Port)
	default:
		return ""
	}
}

// PoolTags returns the tags of a pool's member on a host. The members share one configuration, so they publish
// their addresses in tags instead of advertising them.
func PoolTags(pool v1beta2.NodeLocalPool, host string) []string {
	tags := []string{pool.Name, host}
	if template := pool.Network.RPCPublicAddrTemplate; template != "" {
		tags = append(tags, addressTag+strings.ReplaceAll(template, HostPlaceholder, host))
	}
	return tags
}

// TaggedAddress returns the address in the tags of a node's staged or current role, or "" if there is none.
func TaggedAddress(layout admin.Layout, nodeID string) string {
	for _, role := range slices.Concat(layout.StagedRoleChanges, layout.Roles) {
		for _, tag := range role.Tags {
			if address, ok := strings.CutPrefix(tag, addressTag); ok && role.ID == nodeID {
				return address
			}
		}
	}
	return ""
}
