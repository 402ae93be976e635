package rig

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// FaultProxy forwards TCP connections to one address, and can simulate network faults.
type FaultProxy struct {
	Address string

	// stalled is write-locked while no data may be forwarded.
	stalled sync.RWMutex
	mu      sync.Mutex
	// connected is cancelled to close all connections.
	connected  context.Context
	disconnect context.CancelFunc
}

// NewFaultProxy starts a proxy to target, which runs until the test ends.
func NewFaultProxy(t testing.TB, target string) *FaultProxy {
	listener := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	p := &FaultProxy{Address: listener.Addr().String()}
	p.connected, p.disconnect = context.WithCancel(context.Background())
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, target)
		}
	}()
	return p
}

// Cut closes every connection, and closes each new one until restore is called.
func (p *FaultProxy) Cut() (restore func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disconnect()
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.connected, p.disconnect = context.WithCancel(context.Background())
	}
}

// Stall delays all data until restore is called, so that requests time out and then arrive late.
func (p *FaultProxy) Stall() (restore func()) {
	p.stalled.Lock()
	return p.stalled.Unlock
}

func (p *FaultProxy) serve(client net.Conn, target string) {
	defer client.Close()
	p.mu.Lock()
	ctx, cancel := context.WithCancel(p.connected)
	p.mu.Unlock()
	defer cancel()

	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()

	go p.forward(server, client, cancel)
	go p.forward(client, server, cancel)
	<-ctx.Done()
}

// forward copies data in one direction, and calls done when either side fails or closes.
func (p *FaultProxy) forward(to, from net.Conn, done func()) {
	defer done()
	buffer := make([]byte, 32<<10)
	for {
		count, readErr := from.Read(buffer)

		p.stalled.RLock() // This blocks during a stall.
		data := buffer[:count]
		p.stalled.RUnlock()

		_, writeErr := to.Write(data)
		if readErr != nil || writeErr != nil {
			return
		}
	}
}
