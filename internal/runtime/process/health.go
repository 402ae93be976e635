package process

import (
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
)

// Health answers from the very start. A service that exited while the API server was away would be
// in kubelet's backoff, for up to five minutes, when it came back.
type Health struct {
	checks atomic.Pointer[healthz.Handler]
}

func serveHealth(address string) (*Health, error) {
	h, mux := &Health{}, http.NewServeMux()
	mux.Handle("/healthz", healthz.CheckHandler{Checker: healthz.Ping})
	mux.Handle("/readyz", http.StripPrefix("/readyz", http.HandlerFunc(h.ready)))
	return h, Listen("health-address", address, mux)
}

// Serve makes the checks those of /readyz.
func (h *Health) Serve(checks map[string]healthz.Checker) {
	h.checks.Store(&healthz.Handler{Checks: checks})
}

func (h *Health) ready(w http.ResponseWriter, r *http.Request) {
	if checks := h.checks.Load(); checks != nil {
		checks.ServeHTTP(w, r)
	} else {
		http.Error(w, "waiting for the API server and the CRDs", http.StatusServiceUnavailable)
	}
}

// Listen serves at a flag's address until the process ends, unless that is "0".
func Listen(flag, address string, handler http.Handler) error {
	if address == "0" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return nil
}
