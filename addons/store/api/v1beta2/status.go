package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// The conditions beside Ready.
const (
	ConditionClusterHealthy          = "ClusterHealthy"
	ConditionLayoutApplied           = "LayoutApplied"
	ConditionStorageRolloutReady     = "StorageRolloutReady"
	ConditionStorageScaleDownBlocked = "StorageScaleDownBlocked"
	ConditionNodeLocalPoolsReady     = "NodeLocalPoolsReady"
	ConditionFederationReady         = "FederationReady"
)

// GarageClusterStatus is what Kubernetes and Garage report.
type GarageClusterStatus struct {
	meta.Summary `json:",inline"`
	// The storage nodes that the operator runs outside pools, with any that are draining.
	// +optional
	Replicas int32 `json:"replicas"`
	// Those of them that serve requests.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`
	// Selects their pods.
	Selector string `json:"selector,omitempty"`
	// Garage's own view, which is absent while its admin API does not answer.
	Health *Health `json:"health,omitempty"`
	// The layout's version.
	LayoutVersion int64 `json:"layoutVersion,omitempty"`
	// Each node of the tiers, and each GarageNode.
	Nodes []NodeStatus `json:"nodes,omitempty"`
	// Where clients connect.
	Endpoints Endpoints `json:"endpoints,omitzero"`
	// A hash of the storage roles under which every node was last seen to hold its blocks.
	Placement string `json:"placement,omitempty"`
	// The check of that which is under way.
	Drain *Drain `json:"drain,omitempty"`
}

// Health is Garage's view of itself.
type Health struct {
	// `healthy`, `degraded` or `unavailable`.
	Status string `json:"status"`
	// The storage nodes in the layout.
	StorageNodes int32 `json:"storageNodes"`
	// Those that are up.
	StorageNodesUp int32 `json:"storageNodesUp"`
	// The parts that the objects are split into.
	Partitions int32 `json:"partitions"`
	// Those that can be written.
	PartitionsQuorum int32 `json:"partitionsQuorum"`
}

// NodeStatus describes one node.
type NodeStatus struct {
	// Its StatefulSet's or GarageNode's name.
	Name string `json:"name"`
	// Its ID.
	NodeID string `json:"nodeId,omitempty"`
	// Whether it is a gateway.
	Gateway bool `json:"gateway,omitempty"`
	// Whether it is up.
	Connected bool `json:"connected,omitempty"`
	// Whether it has a role.
	InLayout bool `json:"inLayout,omitempty"`
	// Whether it is being drained.
	Leaving bool `json:"leaving,omitempty"`
}

// Endpoints are URLs.
type Endpoints struct {
	// The S3 API of every node.
	S3 string `json:"s3,omitempty"`
	// The S3 API of the gateways.
	Gateway string `json:"gateway,omitempty"`
	// The admin API.
	Admin string `json:"admin,omitempty"`
}

// Drain records that the nodes were told to move their data.
type Drain struct {
	// The layout that they were told under.
	LayoutVersion int64 `json:"layoutVersion"`
	// When.
	StartedAt metav1.Time `json:"startedAt"`
	// Set once the metadata has moved, and they have been told to fetch the blocks that it names.
	MetadataMoved bool `json:"metadataMoved,omitempty"`
}
