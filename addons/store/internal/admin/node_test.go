package admin

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
)

// lossyConn silently drops writes once dropping is set, like the network path to a pod that is gone.
type lossyConn struct {
	net.Conn
	dropping *atomic.Bool
}

func (c lossyConn) Write(data []byte) (int, error) {
	if c.dropping.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

// startLossyProxy forwards one connection to target through a lossyConn, and returns the address to dial.
func startLossyProxy(t *testing.T, target string, dropping *atomic.Bool) string {
	listener := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	upstream := testenv.Must(net.Dial("tcp", target))(t)
	t.Cleanup(func() {
		_ = listener.Close()
		_ = upstream.Close()
	})

	go func() {
		downstream, err := listener.Accept()
		if err != nil {
			return
		}
		defer downstream.Close()
		go func() { _, _ = io.Copy(lossyConn{Conn: upstream, dropping: dropping}, downstream) }()
		_, _ = io.Copy(downstream, upstream)
	}()
	return listener.Addr().String()
}

func startNode(t *testing.T) Client {
	_, endpoint := garage.StartWithAdmin(t, "127.0.0.1")
	return Client{Endpoint: endpoint, Token: garage.AdminToken}
}

func TestAVanishedPeerIsUnresponsiveWhileGarageCountsItAsUp(t *testing.T) {
	defer httpClient.CloseIdleConnections() // A stopping Garage would wait for them.
	node := startNode(t)
	peer := testenv.Must(startNode(t).Status(t.Context()))(t).Nodes[0]
	var vanished atomic.Bool
	peerAddress := startLossyProxy(t, peer.Addr, &vanished)
	hasUnresponsivePeer := func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		return node.HasUnresponsivePeer(ctx)
	}

	testenv.Check(t, node.Connect(t.Context(), peer.ID+"@"+peerAddress))
	testenv.Eventually(t, func() error {
		if hasUnresponsivePeer() {
			return errors.New("the reachable peer is reported as unresponsive")
		}
		return nil
	})

	vanished.Store(true)
	if !hasUnresponsivePeer() {
		t.Error("the vanished peer is not reported as unresponsive")
	}
	if !testenv.Must(node.Status(t.Context()))(t).ConnectedTo(peer.ID) {
		t.Error("Garage noticed the vanished peer by itself, so HasUnresponsivePeer is no longer needed")
	}
}

func TestRepairProgressFollowsTheWorkers(t *testing.T) {
	idle := []worker{
		{Name: "object sync", State: "idle"},
		{Name: "Block resync worker #1", State: "idle"},
	}
	tests := []struct {
		name    string
		workers []worker
		want    RepairProgress
	}{
		{
			name:    "a restarted node has no repair worker",
			workers: idle,
		},
		{
			name:    "a finished repair leaves its worker behind",
			workers: append(idle, worker{Name: "Block repair worker", State: "done"}),
			want:    RepairProgress{Started: true},
		},
		{
			name:    "a throttled table sync is still sending",
			workers: append(idle, worker{Name: "version sync", State: map[string]any{"throttled": 1}}),
			want:    RepairProgress{SendingMetadata: true},
		},
		{
			name:    "a resync worker reports failed blocks",
			workers: append(idle, worker{Name: "Block resync worker #2", State: "busy", PersistentErrors: 2}),
			want:    RepairProgress{FetchingBlocks: true, FailedBlocks: 2},
		},
		{
			name:    "unknown worker names never count as finished",
			workers: []worker{{Name: "renamed", State: "idle"}},
			want:    RepairProgress{SendingMetadata: true, FetchingBlocks: true},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, progressOf(test.workers)); diff != "" {
				t.Errorf("progress (-want +got):\n%s", diff)
			}
		})
	}
}
