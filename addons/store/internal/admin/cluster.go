package admin

import (
	"context"
	"slices"
	"time"
)

// Healthy is the Health.Status of a cluster whose storage nodes are all up.
const Healthy = "healthy"

const connectTimeout = 3 * time.Second

// Health is the cluster's health, as one node sees it.
type Health struct {
	Status         string
	StorageNodes   int32
	StorageNodesUp int32
	// StorageNodesOk is Garage 2.0's name for StorageNodesUp.
	StorageNodesOk   int32
	Partitions       int32
	PartitionsQuorum int32
}

// Status lists the cluster's nodes, as one node sees them.
type Status struct {
	LayoutVersion int64
	Nodes         []Peer
}

// Peer is one node in a Status.
type Peer struct {
	ID   string
	Addr string
	IsUp bool
	// Draining is true if the peer stores data only under an earlier layout.
	Draining bool
	// Hostname is empty until the peer has reported its state, which includes its layout version.
	Hostname string
}

// ConnectedTo reports whether the node that returned this Status is connected to the node with the given ID.
func (s Status) ConnectedTo(id string) bool {
	return slices.ContainsFunc(s.Nodes, func(peer Peer) bool { return peer.ID == id && peer.IsUp })
}

// Role is a node's entry in the layout, or a change to that entry.
type Role struct {
	ID     string `json:"id"`
	Remove bool   `json:"remove,omitempty"`
	Zone   string `json:"zone,omitempty"`
	// Capacity is zero for a gateway.
	Capacity int64 `json:"capacity,omitempty"`
	// Tags must not be nil in a change that assigns a role, though it may be empty.
	Tags []string `json:"tags,omitzero"`
	// StoredPartitions is set only in a layout that has been applied.
	StoredPartitions int `json:"storedPartitions,omitempty"`
}

// Layout assigns roles to nodes. Version 0 means that no layout has been applied yet.
type Layout struct {
	Version           int64
	Roles             []Role
	StagedRoleChanges []Role
	Parameters        Parameters
	StagedParameters  *Parameters
}

// Role returns the role of the node with the given ID, or nil if it has none.
func (l Layout) Role(id string) *Role {
	if i := slices.IndexFunc(l.Roles, func(role Role) bool { return role.ID == id }); i >= 0 {
		return &l.Roles[i]
	}
	return nil
}

// Health returns the cluster's health.
func (c Client) Health(ctx context.Context) (Health, error) {
	return get[Health](ctx, c, "GetClusterHealth", nil)
}

// Status returns the nodes that the called node knows, and whether each is up.
func (c Client) Status(ctx context.Context) (Status, error) {
	return get[Status](ctx, c, "GetClusterStatus", nil)
}

// Layout returns the current layout and the staged changes.
func (c Client) Layout(ctx context.Context) (Layout, error) {
	return get[Layout](ctx, c, "GetClusterLayout", nil)
}

// Draining reports whether Garage is still moving metadata out of an earlier layout. Data blocks move later.
func (c Client) Draining(ctx context.Context) (bool, error) {
	type version struct{ Status string }
	history, err := get[struct{ Versions []version }](ctx, c, "GetClusterLayoutHistory", nil)
	return slices.Contains(history.Versions, version{Status: "Draining"}), err
}

// Stage stages role changes and, unless they are nil, new parameters. It returns the layout with all changes that
// are now staged, including anyone else's.
func (c Client) Stage(ctx context.Context, changes []Role, parameters *Parameters) (Layout, error) {
	type request struct {
		Roles      []Role      `json:"roles,omitempty"`
		Parameters *Parameters `json:"parameters,omitempty"`
	}
	return post[Layout](ctx, c, "UpdateClusterLayout", nil, request{Roles: changes, Parameters: parameters})
}

// Apply turns the staged changes into a new layout. The version must be the current version plus one.
func (c Client) Apply(ctx context.Context, version int64) error {
	type request struct {
		Version int64 `json:"version"`
	}
	return send(ctx, c, "ApplyClusterLayout", nil, request{Version: version})
}

// Connect tells the called node to connect to a peer, which is given as id@host:port.
func (c Client) Connect(ctx context.Context, peer string) error {
	const call = "ConnectClusterNodes"
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()

	// Garage reports a failed connection in the body of a successful response.
	type result struct {
		Success bool
		Error   string
	}
	results, err := post[[]result](ctx, c, call, nil, []string{peer})
	for _, result := range results {
		if !result.Success {
			return &Error{Call: call, Message: result.Error}
		}
	}
	return err
}
