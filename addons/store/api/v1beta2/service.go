package v1beta2

import corev1 "k8s.io/api/core/v1"

// ServiceMeta is metadata to add to a Service.
type ServiceMeta struct {
	// Labels to add to the Service. They cannot replace the operator's own labels.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations to add to the Service.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Service configures how a Service is exposed.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Service struct {
	// The type of the Service. The default is `ClusterIP`.
	// +kubebuilder:validation:Enum=ClusterIP;NodePort;LoadBalancer
	Type        corev1.ServiceType `json:"type,omitempty"`
	ServiceMeta `json:",inline"`
	// The address to request for a load balancer.
	LoadBalancerIP string `json:"loadBalancerIP,omitempty"`
	// The CIDRs from which a load balancer accepts clients.
	LoadBalancerSourceRanges []string `json:"loadBalancerSourceRanges,omitempty"`
	// The external traffic policy of a `NodePort` or `LoadBalancer` Service. The default is `Cluster`.
	// +kubebuilder:validation:Enum=Cluster;Local
	ExternalTrafficPolicy corev1.ServiceExternalTrafficPolicy `json:"externalTrafficPolicy,omitempty"`
}

// PublicEndpoint exposes a node's RPC port outside the Kubernetes cluster.
//
// +kubebuilder:pruning:PreserveUnknownFields
type PublicEndpoint struct {
	// The type of each node's RPC Service.
	// +kubebuilder:validation:Enum=LoadBalancer;NodePort
	Type corev1.ServiceType `json:"type"`
	// The settings for the type `LoadBalancer`. A node advertises the address of its load balancer.
	LoadBalancer *LoadBalancerEndpoint `json:"loadBalancer,omitempty"`
	// The settings for the type `NodePort`, which requires them.
	NodePort *NodePortEndpoint `json:"nodePort,omitempty"`
}

// LoadBalancerEndpoint configures the load balancers of a PublicEndpoint.
//
// +kubebuilder:pruning:PreserveUnknownFields
type LoadBalancerEndpoint struct {
	ServiceMeta `json:",inline"`
	// If true, each node gets its own load balancer. It must be true for more than one node, because a peer
	// has to reach a particular node.
	PerNode bool `json:"perNode,omitempty"`
}

// NodePortEndpoint configures the node ports of a PublicEndpoint.
//
// +kubebuilder:pruning:PreserveUnknownFields
type NodePortEndpoint struct {
	ServiceMeta `json:",inline"`
	// The host names or IP addresses at which peers reach the Kubernetes nodes. The Garage nodes advertise them
	// in turn.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:items:MinLength=1
	ExternalAddresses []string `json:"externalAddresses"`
	// The node port of the first node. Each further node gets the next port. By default Kubernetes chooses them.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	BasePort int32 `json:"basePort,omitempty"`
}

// DefaultWebPort is the default of webApi.bindPort.
const DefaultWebPort = 3902

// WebAPI configures the endpoint that serves buckets as websites.
//
// +kubebuilder:pruning:PreserveUnknownFields
type WebAPI struct {
	// If false, the nodes serve no websites. The default is true.
	Enabled *bool `json:"enabled,omitempty"`
	// The suffix that follows a bucket's name in the host name of its website. The default is
	// `.<name>.<namespace>.svc`.
	RootDomain string `json:"rootDomain,omitempty"`
	// The port of the web endpoint. The default is 3902.
	// +kubebuilder:validation:Minimum=1024
	// +kubebuilder:validation:Maximum=65535
	BindPort int32 `json:"bindPort,omitempty"`
	// If true, the web endpoint's metrics have a label for the requested host name.
	AddHostToMetrics bool `json:"addHostToMetrics,omitempty"`
}

// WebPort returns the port of the web endpoint, or 0 if the nodes serve no websites.
func (s GarageClusterSpec) WebPort() int32 {
	switch web := s.WebAPI; {
	case web == nil || web.Enabled != nil && !*web.Enabled:
		return 0
	case web.BindPort == 0:
		return DefaultWebPort
	default:
		return web.BindPort
	}
}
