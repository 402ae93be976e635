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

// waitForAPIGroups returns when the API server serves all of the groups, or when ctx ends.
func waitForAPIGroups(ctx context.Context, config *rest.Config, groups []schema.GroupVersion, log logr.Logger) error {
	config = rest.CopyConfig(config)
	config.Timeout = 5 * time.Second
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}

	// The poll fails only when ctx ends, which the caller checks.
	var lastLogged string
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(context.Context) (bool, error) {
		err := checkAPIGroups(client, groups)
		if err != nil && err.Error() != lastLogged {
			lastLogged = err.Error()
			log.Info("Waiting for the API server and the CRDs", "cause", lastLogged)
		}
		return err == nil, nil
	})
	return nil
}

func checkAPIGroups(client *discovery.DiscoveryClient, groups []schema.GroupVersion) error {
	for _, group := range groups {
		if _, err := client.ServerResourcesForGroupVersion(group.String()); err != nil {
			return err
		}
	}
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
