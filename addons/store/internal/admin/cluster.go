package admin

import (
	"context"
	"slices"
	"time"
)

// Healthy is the status of a cluster whose storage nodes are all up.
const Healthy = "healthy"

// Health is one node's view of the cluster.
type Health struct {
	Status                       string
	StorageNodes, StorageNodesUp int32
	// StorageNodesOk is StorageNodesUp in Garage 2.0.
	StorageNodesOk               int32
	Partitions, PartitionsQuorum int32
}

// Status is one node's view of the others.
type Status struct {
	LayoutVersion int64
	Nodes         []Peer
}

// Peer is a node that another knows of.
type Peer struct {
	ID, Addr string
	IsUp     bool
	// Draining is set if it stores data only under an earlier layout.
	Draining bool
	// Hostname is empty until it has told of its state, which includes its layout.
	Hostname string
}

// Sees reports whether the node is connected to another.
func (s Status) Sees(id string) bool {
	return slices.ContainsFunc(s.Nodes, func(peer Peer) bool { return peer.ID == id && peer.IsUp })
}

// Role is a node's place in the layout, or a change to it.
type Role struct {
	ID     string `json:"id"`
	Remove bool   `json:"remove,omitempty"`
	Zone   string `json:"zone,omitempty"`
	// Capacity is zero for a gateway.
	Capacity int64 `json:"capacity,omitempty"`
	// Tags may be empty in a change, and not nil.
	Tags []string `json:"tags,omitzero"`
}

// Layout says which nodes store what. Version 0 is no layout.
type Layout struct {
	Version           int64
	Roles             []Role
	StagedRoleChanges []Role
	StagedParameters  *struct{}
}

// Role returns a node's role, or nil.
func (l Layout) Role(id string) *Role {
	if i := slices.IndexFunc(l.Roles, func(role Role) bool { return role.ID == id }); i >= 0 {
		return &l.Roles[i]
	}
	return nil
}

// Health asks for the cluster's health.
func (c Client) Health(ctx context.Context) (Health, error) {
	return get[Health](ctx, c, "GetClusterHealth", nil)
}

// Status asks which nodes are up.
func (c Client) Status(ctx context.Context) (Status, error) {
	return get[Status](ctx, c, "GetClusterStatus", nil)
}

// Layout asks for the current layout, and what is staged.
func (c Client) Layout(ctx context.Context) (Layout, error) {
	return get[Layout](ctx, c, "GetClusterLayout", nil)
}

// Draining reports whether metadata is still moving out of an earlier layout. Blocks move later.
func (c Client) Draining(ctx context.Context) (bool, error) {
	type version struct{ Status string }
	history, err := get[struct{ Versions []version }](ctx, c, "GetClusterLayoutHistory", nil)
	return slices.Contains(history.Versions, version{Status: "Draining"}), err
}

// Stage proposes changes, and returns the layout with everything that is now staged.
func (c Client) Stage(ctx context.Context, changes []Role) (Layout, error) {
	return post[Layout](ctx, c, "UpdateClusterLayout", nil, struct {
		Roles []Role `json:"roles"`
	}{changes})
}

// Apply makes what is staged the given version, which must be the next.
func (c Client) Apply(ctx context.Context, version int64) error {
	return send(ctx, c, "ApplyClusterLayout", nil, struct {
		Version int64 `json:"version"`
	}{version})
}

// Connect has the node connect to another, given as id@host:port.
func (c Client) Connect(ctx context.Context, peer string) error {
	const name = "ConnectClusterNodes"
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	results, err := post[[]struct {
		Success bool
		Error   string
	}](ctx, c, name, nil, []string{peer})
	for _, result := range results {
		if !result.Success { // the call itself succeeds
			return &Error{Call: name, Message: result.Error}
		}
	}
	return err
}
