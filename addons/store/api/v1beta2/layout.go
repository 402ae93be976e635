package v1beta2

// The values of replication.zoneRedundancyMode.
const (
	ZonesMaximum = "Maximum"
	ZonesAtLeast = "AtLeast"
)

// ZoneSource says where the zone of a storage node comes from.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ZoneSource struct {
	// The label of a Kubernetes node whose value is the zone of the storage nodes that run there.
	// +kubebuilder:validation:MinLength=1
	NodeLabel string `json:"nodeLabel"`
}

// LayoutManagement sets additional conditions for a layout change.
//
// +kubebuilder:pruning:PreserveUnknownFields
type LayoutManagement struct {
	// It must be true if it is set. The operator always applies the changes that it stages.
	AutoApply *bool `json:"autoApply,omitempty"`
	// The number of storage nodes, at all sites, that must be up before the operator changes the layout.
	// +kubebuilder:validation:Minimum=0
	MinNodesHealthy int32 `json:"minNodesHealthy,omitempty"`
	// The conditions for removing a storage node.
	Drain DrainPolicy `json:"drain,omitzero"`
}

// BlockUnverifiedPeers is the drain.unverifiedPeersPolicy that removes no storage node from a shared layout.
const BlockUnverifiedPeers = "Block"

// DrainPolicy sets the conditions for removing a storage node.
//
// +kubebuilder:pruning:PreserveUnknownFields
type DrainPolicy struct {
	// With `Block`, no storage node of this cluster is removed while the layout has a storage node that the cluster
	// does not run, because that node's consistency mode is unknown. The default is `AssumeConsistent`.
	// +kubebuilder:validation:Enum=Block;AssumeConsistent
	UnverifiedPeersPolicy string `json:"unverifiedPeersPolicy,omitempty"`
}

// AcceptsGarageNodes reports whether users may add GarageNodes to the cluster.
func (s GarageClusterSpec) AcceptsGarageNodes() bool {
	hasManualStorage := s.Storage != nil && s.Storage.LayoutPolicy == LayoutManual
	return s.ConnectTo == nil && (s.LayoutPolicy == LayoutManual || hasManualStorage)
}
