package process

import (
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
)

// Health serves /healthz and /readyz from the moment the process starts, so that a service stays alive while it
// waits for the API server. If it exited instead, CrashLoopBackOff could delay its recovery by five minutes.
type Health struct {
	readyChecks atomic.Pointer[healthz.Handler]
}

func serveHealth(address string) (*Health, error) {
	health := &Health{}
	mux := http.NewServeMux()
	mux.Handle("/healthz", healthz.CheckHandler{Checker: healthz.Ping})
	mux.Handle("/readyz", http.StripPrefix("/readyz", http.HandlerFunc(health.serveReady)))
	return health, Listen("health-address", address, mux)
}

// Serve sets the checks of /readyz. Until it is called, /readyz fails.
func (h *Health) Serve(checks map[string]healthz.Checker) {
	h.readyChecks.Store(&healthz.Handler{Checks: checks})
}

func (h *Health) serveReady(w http.ResponseWriter, r *http.Request) {
	checks := h.readyChecks.Load()
	if checks == nil {
		http.Error(w, "waiting for the API server and the CRDs", http.StatusServiceUnavailable)
		return
	}
	checks.ServeHTTP(w, r)
}

// Listen serves HTTP in the background until the process ends. The address "0" disables the server.
// flagName is the flag that set the address, for use in errors.
func Listen(flagName, address string, handler http.Handler) error {
	if address == "0" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--%s: %w", flagName, err)
	}

	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return nil
}
