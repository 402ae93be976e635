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

// FetchBlocks has a node check for each block that it should hold, and fetch those that it lacks.
// Left alone, it would start ten minutes after a layout change.
func (c Client) FetchBlocks(ctx context.Context, id string) error {
	_, err := onNode[struct{}](ctx, c, "LaunchRepairOperation", id, struct {
		RepairType string `json:"repairType"`
	}{"blocks"})
	return err
}

// Fetch is how far a node has got with FetchBlocks.
type Fetch struct {
	// Started is false if it has restarted since.
	Started, Busy bool
	// Failing counts the blocks that it could not get.
	Failing int64
}

// Fetching reads that from the node's workers. The length of its queue says nothing, since each
// write adds a check for ten minutes later.
func (c Client) Fetching(ctx context.Context, id string) (fetch Fetch, err error) {
	workers, err := onNode[[]struct {
		Name             string
		State            any // a word, or an object while it is throttled
		PersistentErrors int64
	}](ctx, c, "ListWorkers", id, struct{}{})
	resyncs := 0
	for _, worker := range workers {
		switch {
		case worker.Name == "Block repair worker":
			fetch.Started, fetch.Busy = true, fetch.Busy || worker.State != "done"
		case strings.HasPrefix(worker.Name, "Block resync worker"):
			resyncs++
			fetch.Busy, fetch.Failing = fetch.Busy || worker.State != "idle", max(fetch.Failing, worker.PersistentErrors)
		}
	}
	fetch.Busy = fetch.Busy || resyncs == 0 // a Garage that names them otherwise proves nothing
	return fetch, err
}
