package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// The condition types that a GarageCluster has in addition to Ready.
const (
	ConditionClusterHealthy          = "ClusterHealthy"
	ConditionCopiesSpread            = "CopiesSpread"
	ConditionDataDurable             = "DataDurable"
	ConditionLayoutApplied           = "LayoutApplied"
	ConditionStorageRolloutReady     = "StorageRolloutReady"
	ConditionStorageScaleDownBlocked = "StorageScaleDownBlocked"
	ConditionNodeLocalPoolsReady     = "NodeLocalPoolsReady"
	ConditionFederationReady         = "FederationReady"
)

// GarageClusterStatus is the state of a cluster, as observed in Kubernetes and in Garage.
type GarageClusterStatus struct {
	meta.Summary `json:",inline"`
	// The number of storage nodes that the operator runs outside pools, including nodes that are being drained.
	// +optional
	Replicas int32 `json:"replicas"`
	// The number of nodes counted in `replicas` whose pods are ready.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`
	// The label selector of the pods counted in `replicas`.
	Selector string `json:"selector,omitempty"`
	// The health that Garage reports. It is absent while the admin API does not respond.
	Health *Health `json:"health,omitempty"`
	// The version of the current layout.
	LayoutVersion int64 `json:"layoutVersion,omitempty"`
	// The state of each node of the tiers, and of each GarageNode.
	Nodes []NodeStatus `json:"nodes,omitempty"`
	// The URLs that clients connect to.
	Endpoints Endpoints `json:"endpoints,omitzero"`
	// A hash of the storage roles under which the operator last verified that every node holds its data.
	Placement string `json:"placement,omitempty"`
	// The progress of moving data after a layout change. It is absent when no data is being moved.
	Drain *Drain `json:"drain,omitempty"`
}

// Health is the health that Garage reports.
type Health struct {
	// The overall health, which is `healthy`, `degraded` or `unavailable`.
	Status string `json:"status"`
	// The number of storage nodes in the layout.
	StorageNodes int32 `json:"storageNodes"`
	// The number of storage nodes that are up.
	StorageNodesUp int32 `json:"storageNodesUp"`
	// The number of partitions that Garage divides the data into.
	Partitions int32 `json:"partitions"`
	// The number of partitions that have enough nodes up to accept writes.
	PartitionsQuorum int32 `json:"partitionsQuorum"`
}

// NodeStatus is the observed state of one node.
type NodeStatus struct {
	// The name of the node's StatefulSet or GarageNode.
	Name string `json:"name"`
	// The ID of the node in Garage.
	NodeID string `json:"nodeId,omitempty"`
	// True if the node is a gateway.
	Gateway bool `json:"gateway,omitempty"`
	// True if the node is up.
	Connected bool `json:"connected,omitempty"`
	// True if the node has a role in the layout.
	InLayout bool `json:"inLayout,omitempty"`
	// True if the node is being drained.
	Leaving bool `json:"leaving,omitempty"`
}

// Endpoints are the URLs of a cluster's APIs.
type Endpoints struct {
	// The URL of the S3 API, which all nodes serve.
	S3 string `json:"s3,omitempty"`
	// The URL of the S3 API that only the gateways serve.
	Gateway string `json:"gateway,omitempty"`
	// The URL of the web endpoint. It is absent if the nodes serve no websites.
	Web string `json:"web,omitempty"`
	// The URL of the admin API.
	Admin string `json:"admin,omitempty"`
}

// Drain records the repairs that the operator has launched to move data after a layout change.
type Drain struct {
	// The version of the layout that the data is moving to.
	LayoutVersion int64 `json:"layoutVersion"`
	// The time at which the current stage started. The metadata moves in the first stage, and the data blocks in
	// the second.
	StartedAt metav1.Time `json:"startedAt"`
	// True once the metadata has moved and the nodes have been told to fetch their data blocks.
	MetadataMoved bool `json:"metadataMoved,omitempty"`
}
