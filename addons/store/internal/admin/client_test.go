package admin

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestOnlyARoamingClientGivesUpItsConnection(t *testing.T) {
	for roam, want := range map[bool]int{false: 1, true: 3} {
		var (
			mu      sync.Mutex
			callers = map[string]bool{}
		)
		standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			callers[r.RemoteAddr] = true
			_, _ = w.Write([]byte("{}"))
		}))
		for range 3 {
			testenv.Must(Client{Endpoint: standIn.URL, Roam: roam}.Status(t.Context()))(t)
		}
		if standIn.Close(); len(callers) != want {
			t.Errorf("with Roam %v, three calls took %d connections", roam, len(callers))
		}
	}
}

func TestARoamingClientGetsPastANodeThatIsDown(t *testing.T) {
	var calls atomic.Int32
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) <= 2 {
			panic(http.ErrAbortHandler)
		}
		_, _ = w.Write([]byte(`{"version": 7}`))
	}))
	defer standIn.Close()
	if layout, err := (Client{Endpoint: standIn.URL, Roam: true}).Layout(t.Context()); layout.Version != 7 {
		t.Errorf("got %+v, %v", layout, err)
	}
}
