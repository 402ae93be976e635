package admin

import (
	"context"
	"net/url"
	"strings"
)

// perNode is the answer to a call that is passed on to nodes.
type perNode[T any] struct {
	Success map[string]T
	Error   map[string]string
}

func (p perNode[T]) only(name string) (answer T, err error) {
	for _, answer = range p.Success {
		return answer, nil
	}
	for _, message := range p.Error {
		return answer, &Error{Call: name, Message: message}
	}
	return answer, &Error{Call: name, Message: "no node answered"}
}

func onNode[T any](ctx context.Context, c Client, name, id string, body any) (answer T, err error) {
	all, err := post[perNode[T]](ctx, c, name, url.Values{"node": {id}}, body)
	if err != nil {
		return answer, err
	}
	return all.only(name)
}

// NodeID asks the node for its identity.
func (c Client) NodeID(ctx context.Context) (string, error) {
	const name = "GetNodeInfo"
	all, err := get[perNode[struct{ NodeID string }]](ctx, c, name, url.Values{"node": {"self"}})
	if err != nil {
		return "", err
	}
	info, err := all.only(name)
	return info.NodeID, err
}

// Unanswered has the node call each of its peers, and reports whether it is still waiting when ctx ends.
// It takes a peer that vanished to be up for 75 s, even once that has restarted, and a call made meanwhile hangs for five minutes.
func (c Client) Unanswered(ctx context.Context) bool {
	_, err := get[struct{}](ctx, c, "GetNodeInfo", url.Values{"node": {"*"}})
	return err != nil && ctx.Err() != nil
}

// Repair is work that a node can be told to do.
type Repair string

const (
	// SendMetadata has a node send its tables' entries to the nodes that should hold them.
	SendMetadata Repair = "tables"
	// FetchBlocks has a node fetch each block that its metadata names, and that it lacks.
	// Left alone, it would start ten minutes after a layout change.
	FetchBlocks Repair = "blocks"
)

// Launch starts a repair on a node.
func (c Client) Launch(ctx context.Context, id string, repair Repair) error {
	_, err := onNode[struct{}](ctx, c, "LaunchRepairOperation", id, struct {
		RepairType Repair `json:"repairType"`
	}{repair})
	return err
}

// Progress is how far a node has got with its repairs.
type Progress struct {
	ID string
	// Started is false if it has restarted since FetchBlocks. SendMetadata leaves no such trace.
	Started           bool
	Sending, Fetching bool
	// Failing counts the blocks that it could not get.
	Failing int64
}

// Progress reads that from the node's workers. The length of the queue of blocks says nothing,
// since each write adds a check for ten minutes later.
func (c Client) Progress(ctx context.Context, id string) (progress Progress, err error) {
	workers, err := onNode[[]struct {
		Name             string
		State            any // a word, or an object while it is throttled
		PersistentErrors int64
	}](ctx, c, "ListWorkers", id, struct{}{})
	progress.ID = id
	syncs, resyncs := 0, 0
	for _, worker := range workers {
		switch {
		case strings.HasSuffix(worker.Name, " sync"):
			syncs++
			progress.Sending = progress.Sending || worker.State != "idle"
		case worker.Name == "Block repair worker":
			progress.Started, progress.Fetching = true, progress.Fetching || worker.State != "done"
		case strings.HasPrefix(worker.Name, "Block resync worker"):
			resyncs++
			progress.Fetching, progress.Failing = progress.Fetching || worker.State != "idle", max(progress.Failing, worker.PersistentErrors)
		}
	}
	// A Garage that names its workers otherwise proves nothing.
	progress.Sending, progress.Fetching = progress.Sending || syncs == 0, progress.Fetching || resyncs == 0
	return progress, err
}
