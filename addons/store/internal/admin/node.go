package admin

import (
	"context"
	"net/url"
	"strings"
)

// perNodeResponse is the response to a call that Garage forwards to nodes. Both maps are keyed by node ID.
type perNodeResponse[T any] struct {
	Success map[string]T
	Error   map[string]string
}

// single returns the result of a call that was addressed to one node.
func (r perNodeResponse[T]) single(call string) (T, error) {
	for _, result := range r.Success {
		return result, nil
	}

	var zero T
	for _, message := range r.Error {
		return zero, &Error{Call: call, Message: message}
	}
	return zero, &Error{Call: call, Message: "no node answered"}
}

func postToNode[T any](ctx context.Context, c Client, call, nodeID string, body any) (result T, err error) {
	response, err := post[perNodeResponse[T]](ctx, c, call, url.Values{"node": {nodeID}}, body)
	if err != nil {
		return result, err
	}
	return response.single(call)
}

// NodeID returns the ID of the called node.
func (c Client) NodeID(ctx context.Context) (string, error) {
	const call = "GetNodeInfo"
	response, err := get[perNodeResponse[struct{ NodeID string }]](ctx, c, call, url.Values{"node": {"self"}})
	if err != nil {
		return "", err
	}
	info, err := response.single(call)
	return info.NodeID, err
}

// HasUnresponsivePeer makes the node call all of its peers, and reports whether it is still waiting when
// ctx ends. Garage counts a peer that vanished as up for 75 seconds, even if the peer has restarted since.
// A call to the peer during that time hangs for five minutes.
func (c Client) HasUnresponsivePeer(ctx context.Context) bool {
	_, err := get[struct{}](ctx, c, "GetNodeInfo", url.Values{"node": {"*"}})
	return err != nil && ctx.Err() != nil
}

// Repair is a type of repair operation that a node runs in the background.
type Repair string

const (
	// SendMetadata makes a node send its table entries to the nodes that should store them.
	SendMetadata Repair = "tables"
	// FetchBlocks makes a node fetch the data blocks that its metadata refers to and that it lacks.
	// Without this repair, the node would start fetching ten minutes after a layout change.
	FetchBlocks Repair = "blocks"
)

// LaunchRepair starts a repair on the node with the given ID.
func (c Client) LaunchRepair(ctx context.Context, nodeID string, repair Repair) error {
	type request struct {
		RepairType Repair `json:"repairType"`
	}
	_, err := postToNode[struct{}](ctx, c, "LaunchRepairOperation", nodeID, request{RepairType: repair})
	return err
}

// RepairProgress is the state of one node's repairs.
type RepairProgress struct {
	NodeID string
	// Started is true if the node has run FetchBlocks since its last restart. SendMetadata leaves no such trace.
	Started         bool
	SendingMetadata bool
	FetchingBlocks  bool
	// FailedBlocks counts the blocks that the node could not fetch.
	FailedBlocks int64
}

// worker is one of a node's background workers.
type worker struct {
	Name string
	// State is a string, or an object while the worker is throttled.
	State            any
	PersistentErrors int64
}

// RepairProgress derives a node's progress from its background workers. The length of the block resync
// queue is no measure of progress, because every write queues a check for ten minutes later.
func (c Client) RepairProgress(ctx context.Context, nodeID string) (RepairProgress, error) {
	workers, err := postToNode[[]worker](ctx, c, "ListWorkers", nodeID, struct{}{})
	progress := progressOf(workers)
	progress.NodeID = nodeID
	return progress, err
}

func progressOf(workers []worker) RepairProgress {
	var progress RepairProgress
	var hasTableSync, hasBlockResync bool
	for _, w := range workers {
		switch {
		case strings.HasSuffix(w.Name, " sync"):
			hasTableSync = true
			progress.SendingMetadata = progress.SendingMetadata || w.State != "idle"
		case w.Name == "Block repair worker":
			progress.Started = true
			progress.FetchingBlocks = progress.FetchingBlocks || w.State != "done"
		case strings.HasPrefix(w.Name, "Block resync worker"):
			hasBlockResync = true
			progress.FetchingBlocks = progress.FetchingBlocks || w.State != "idle"
			progress.FailedBlocks = max(progress.FailedBlocks, w.PersistentErrors)
		}
	}

	// Another Garage version may name its workers differently. Missing workers must not count as finished.
	progress.SendingMetadata = progress.SendingMetadata || !hasTableSync
	progress.FetchingBlocks = progress.FetchingBlocks || !hasBlockResync
	return progress
}
