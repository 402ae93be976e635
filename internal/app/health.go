package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// health answers from before the manager exists. A service that exited while the API server was away
// would be in kubelet's backoff, for up to five minutes, when it came back.
type health struct {
	checks atomic.Pointer[healthz.Handler]
}

func serveHealth(address string) (*health, error) {
	h := &health{}
	if address == "0" {
		return h, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--health-address: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("/healthz", healthz.CheckHandler{Checker: healthz.Ping})
	mux.Handle("/readyz", http.StripPrefix("/readyz", h))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // until the process ends
	return h, nil
}

func (h *health) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if checks := h.checks.Load(); checks != nil {
		checks.ServeHTTP(w, r)
	} else {
		http.Error(w, "waiting for the API server and the CRDs", http.StatusServiceUnavailable)
	}
}

// awaitAPI returns once the API server serves the groups, or ctx has ended.
func awaitAPI(ctx context.Context, cluster *rest.Config, groups []schema.GroupVersion, log logr.Logger) error {
	cluster = rest.CopyConfig(cluster)
	cluster.Timeout = 5 * time.Second
	server, err := discovery.NewDiscoveryClientForConfig(cluster)
	if err != nil {
		return err
	}
	var reported string
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(context.Context) (bool, error) {
		var err error
		for _, group := range groups {
			if _, err = server.ServerResourcesForGroupVersion(group.String()); err != nil {
				break
			}
		}
		if err != nil && err.Error() != reported {
			reported = err.Error()
			log.Info("Waiting for the API server and the CRDs", "cause", reported)
		}
		return err == nil, nil
	})
	return nil
}

func cachesSynced(mgr manager.Manager) healthz.Checker {
	return func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), 200*time.Millisecond)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the Kubernetes caches have not synced")
		}
		return nil
	}
}
