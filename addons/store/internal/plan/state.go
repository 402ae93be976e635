package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// Node is the observed state of one of the cluster's members.
type Node struct {
	Name string
	// ID is empty if the node has never responded.
	ID string
	// DesiredRole has no ID set. If it is nil, the node's role is left unchanged.
	DesiredRole *admin.Role
	Gateway     bool
	// External is true if the operator does not run the node.
	External bool
	// Leaving is true if the node is no longer in the spec.
	Leaving bool
	// Lost is true if a user has declared that the node will not return.
	Lost bool
	// Ephemeral is true if the node gets a new ID, and loses its data, whenever its pod is replaced.
	Ephemeral bool
	// Fresh is true if an ephemeral node's pod had not responded before this reconcile. It has no role and no data.
	Fresh bool
	// ReplacedIDs are the IDs of an ephemeral node's earlier pods that the layout may still depend on.
	ReplacedIDs []string

	// Status is the node's own view of the cluster. It is nil if the node does not respond or is external.
	Status *admin.Status
	// HasUnresponsivePeer is true if a peer that the node counts as up does not respond to it.
	HasUnresponsivePeer bool
	// DownReason explains why the node is not up.
	DownReason string

	// Host is the Kubernetes node that the node's pod is scheduled on. It is empty if there is none.
	Host string
	// Ready is the Ready condition of the node's pod.
	Ready bool
	// OutOfRotation is true if the pod is excluded from the client Services.
	OutOfRotation bool
	// AwaitsRevocation is true if the node may accept credentials that were deleted while the cluster did not exist.
	AwaitsRevocation bool
	// Outdated is true if the node has to be restarted with a new pod template.
	Outdated bool
	// Restarting is true if a restart has begun, and the old pod still exists.
	Restarting bool
}

// WaitError returns the condition error of a step that waits for the node.
func (n Node) WaitError() *reasons.ConditionError {
	return status.Waiting("Waiting for %s: %s.", n.Name, cmp.Or(n.DownReason, "it is not ready"))
}

// State is the observed state of a cluster.
type State struct {
	Nodes             []Node
	ReplicationFactor int
	// Layout is the newest layout that any node has. It is nil if no node responds.
	Layout *admin.Layout
	// Draining is true while Garage moves metadata out of an earlier layout.
	Draining bool
	// JoinsOtherGarage is true if the cluster joins another Garage, whose layout it must not compete with.
	JoinsOtherGarage bool
	Federation       Federation
	Policy           Policy
	// PlacementChanged is true if the storage roles have changed since the nodes' data was last verified.
	PlacementChanged bool
	// RolloutInProgress is true if the previous reconcile reported a rollout.
	RolloutInProgress bool
	// ObservedAt is the time just before the nodes were queried.
	ObservedAt time.Time
}

// HasLayout reports whether a node has responded with a layout that has been applied.
func (s State) HasLayout() bool { return s.Layout != nil && s.Layout.Version > 0 }

// IsUp reports whether a node responds. An external node is up if a local node is connected to it.
func (s State) IsUp(node Node) bool {
	return node.Status != nil || node.External && s.ConnectedTo(node.ID)
}

// IsServing reports whether a node is up and, unless it is external, has a ready pod.
func (s State) IsServing(node Node) bool { return s.IsUp(node) && (node.Ready || node.External) }

// ConnectedTo reports whether any local node is connected to the node with the given ID.
func (s State) ConnectedTo(id string) bool {
	return slices.ContainsFunc(s.Nodes, func(node Node) bool { return node.Status != nil && node.Status.ConnectedTo(id) })
}

// CurrentRole returns a node's role in the layout, or nil.
func (s State) CurrentRole(node Node) *admin.Role {
	if s.Layout == nil {
		return nil
	}
	return s.Layout.Role(node.ID)
}

// HasRole reports whether a node is in the layout.
func (s State) HasRole(node Node) bool { return s.CurrentRole(node) != nil }

// RoleUpToDate reports whether a node has its desired role. A leaving node should have none.
func (s State) RoleUpToDate(node Node) bool {
	current := s.CurrentRole(node)
	if node.Leaving {
		return current == nil
	}
	return current != nil && node.DesiredRole != nil && sameRole(*current, *node.DesiredRole)
}

// NodeByID returns the cluster's node with the given ID, or nil.
func (s State) NodeByID(id string) *Node {
	if i := slices.IndexFunc(s.Nodes, func(node Node) bool { return node.ID == id }); i >= 0 {
		return &s.Nodes[i]
	}
	return nil
}

// ForeignPeers returns the connected peers that the operator does not run, and so cannot query. A peer
// appears once for each local node that is connected to it.
func (s State) ForeignPeers() []admin.Peer {
	var peers []admin.Peer
	for _, node := range s.Nodes {
		if node.Status == nil {
			continue
		}
		for _, peer := range node.Status.Nodes {
			if peer.IsUp && !s.runs(peer.ID) {
				peers = append(peers, peer)
			}
		}
	}
	return peers
}

// runs reports whether the operator runs the node with the given ID as part of this cluster.
func (s State) runs(id string) bool {
	node := s.NodeByID(id)
	return node != nil && !node.External
}

func sameRole(a, b admin.Role) bool {
	return a.Remove == b.Remove && a.Zone == b.Zone && a.Capacity == b.Capacity && slices.Equal(a.Tags, b.Tags)
}
