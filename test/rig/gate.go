package rig

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// FaultProxy is a stand-in for a network that fails. It passes TCP connections on to one address.
type FaultProxy struct {
	Address string

	// stalled is held while no byte may pass.
	stalled sync.RWMutex
	mu      sync.Mutex
	// open ends when the connections are cut.
	open context.Context
	cut  context.CancelFunc
}

// NewFaultProxy returns an open gate, which lasts as long as the test.
func NewFaultProxy(t testing.TB, target string) *FaultProxy {
	listener := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	g := &FaultProxy{Address: listener.Addr().String()}
	g.open, g.cut = context.WithCancel(context.Background())
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go g.serve(client, target)
		}
	}()
	return g
}

// Cut ends every connection, and each new one until mend is called.
func (g *FaultProxy) Cut() (mend func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cut()
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.open, g.cut = context.WithCancel(context.Background())
	}
}

// Stall holds every byte back until mend is called, so that requests time out and then arrive.
func (g *FaultProxy) Stall() (mend func()) {
	g.stalled.Lock()
	return g.stalled.Unlock
}

func (g *FaultProxy) serve(client net.Conn, target string) {
	defer client.Close()
	g.mu.Lock()
	ctx, done := context.WithCancel(g.open)
	g.mu.Unlock()
	defer done()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	pass := func(to, from net.Conn) {
		defer done()
		for buffer := make([]byte, 32<<10); ; {
			count, readErr := from.Read(buffer)
			g.stalled.RLock()
			through := buffer[:count]
			g.stalled.RUnlock()
			if _, err := to.Write(through); err != nil || readErr != nil {
				return
			}
		}
	}
	go pass(server, client)
	go pass(client, server)
	<-ctx.Done()
}
