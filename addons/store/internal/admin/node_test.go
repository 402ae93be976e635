package admin

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
)

// link is a stand-in for the way to a pod, which drops what it is sent once the pod has gone.
type link struct {
	net.Conn
	gone *atomic.Bool
}

func (l link) Write(data []byte) (int, error) {
	if l.gone.Load() {
		return len(data), nil
	}
	return l.Conn.Write(data)
}

func TestAPeerThatVanishesIsUpAndDoesNotAnswer(t *testing.T) {
	defer web.CloseIdleConnections() // or each Garage would wait for them
	start := func() Client {
		_, endpoint := garage.StartWithAdmin(t, "127.0.0.1")
		return Client{Endpoint: endpoint, Token: garage.AdminToken}
	}
	node, peer := start(), testenv.Must(start().Status(t.Context()))(t).Nodes[0]
	listener, gone := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))(t), &atomic.Bool{}
	far := testenv.Must(net.Dial("tcp", peer.Addr))(t)
	t.Cleanup(func() { _, _ = listener.Close(), far.Close() })
	go func() {
		if near, err := listener.Accept(); err == nil {
			defer near.Close()
			go func() { _, _ = io.Copy(link{far, gone}, near) }()
			_, _ = io.Copy(near, far)
		}
	}()
	unanswered := func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		return node.Unanswered(ctx)
	}

	testenv.Check(t, node.Connect(t.Context(), peer.ID+"@"+listener.Addr().String()))
	testenv.Eventually(t, func() error {
		if unanswered() {
			return errors.New("a peer that is there does not answer")
		}
		return nil
	})
	gone.Store(true)
	if !unanswered() {
		t.Error("a peer that has gone answers")
	}
	if !testenv.Must(node.Status(t.Context()))(t).Sees(peer.ID) {
		t.Error("Garage has noticed by itself, so its peers no longer have to be called")
	}
}
