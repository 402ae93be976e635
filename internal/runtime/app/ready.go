package app

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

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
