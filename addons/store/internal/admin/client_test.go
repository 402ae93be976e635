package admin

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestOnlyALoadBalancedClientOpensAConnectionPerCall(t *testing.T) {
	tests := []struct {
		name            string
		loadBalanced    bool
		wantConnections int
	}{
		{name: "default", wantConnections: 1},
		{name: "load-balanced", loadBalanced: true, wantConnections: 3},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var mu sync.Mutex
			connections := map[string]bool{}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				mu.Lock()
				defer mu.Unlock()
				connections[r.RemoteAddr] = true
				_, _ = w.Write([]byte("{}"))
			}))

			c := Client{Endpoint: server.URL, LoadBalanced: test.loadBalanced}
			for range 3 {
				testenv.Must(c.Status(t.Context()))(t)
			}
			server.Close()

			if len(connections) != test.wantConnections {
				t.Errorf("three calls used %d connections, want %d", len(connections), test.wantConnections)
			}
		})
	}
}

func TestALoadBalancedClientRetriesWhenANodeIsDown(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		attempt := calls.Add(1)
		if attempt <= 2 {
			panic(http.ErrAbortHandler)
		}
		_, _ = w.Write([]byte(`{"version": 7}`))
	}))
	defer server.Close()

	layout, err := Client{Endpoint: server.URL, LoadBalanced: true}.Layout(t.Context())
	if err != nil || layout.Version != 7 {
		t.Errorf("got %+v, %v; want layout version 7", layout, err)
	}
}
