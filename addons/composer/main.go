// Command composer is the add-on that turns Helm charts into Kubernetes kinds.
package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/cluster"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/definition"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/fetch"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/instance"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/jq"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/telemetry"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

func main() {
	jq.ServeIfWorker()

	var opts options
	app.Program{
		Name: "composer",
		Summary: "The composer generates a kind from each CompositionDefinition's chart, " +
			"and installs a Helm release for each object of that kind.",
		LeaderElection: true,
		API: &app.API{
			Groups: []schema.GroupVersion{v1alpha1.GroupVersion},
			Types: runtime.NewSchemeBuilder(
				v1alpha1.AddToScheme, corev1.AddToScheme, rbacv1.AddToScheme, apiextensions.AddToScheme),
		},
		Flags: opts.addFlags,
		Cache: cacheFilters,
		Setup: opts.setup,
	}.Main()
}

type options struct {
	retry        time.Duration
	poll         time.Duration
	registries   registries.Config
	otlpEndpoint string
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&o.retry, "retry", 10*time.Second, "the delay before the first retry after a failure")
	flags.DurationVar(&o.poll, "poll", time.Minute,
		"how often to call an apiRef, and to evaluate a failed status field again")
	flags.StringSliceVar(&o.registries.PlainHTTP, "plain-http", nil, "registries to connect to without TLS")
	flags.StringVar(&o.otlpEndpoint, "otlp-endpoint", "", "the `URL` of an OTLP/HTTP collector to send metrics to")
}

// cacheFilters limits the cache to the CRDs and RBAC objects that the composer created.
func cacheFilters(app.Config) map[client.Object]cache.ByObject {
	filter := owned.CacheFilter(v1alpha1.Manager)
	return map[client.Object]cache.ByObject{
		&apiextensions.CustomResourceDefinition{}: filter,
		&rbacv1.ClusterRole{}:                     filter,
		&rbacv1.ClusterRoleBinding{}:              filter,
		&rbacv1.RoleBinding{}:                     filter,
	}
}

func (o *options) setup(ctx context.Context, a *app.App) error {
	log := a.Manager.GetLogger()
	// Helm logs to the default slog logger.
	slog.SetDefault(slog.New(logr.ToSlogHandler(log.WithName("helm").V(1))))

	uncached, err := a.UncachedClient()
	if err != nil {
		return err
	}
	dynamicCluster, err := cluster.New(a.Manager.GetConfig())
	if err != nil {
		return err
	}
	metrics, err := telemetry.New(ctx, o.otlpEndpoint)
	if err != nil {
		return err
	}
	charts := fetch.New(uncached, o.registries)

	definitions := &definition.Reconciler{
		Uncached: uncached,
		Dynamic:  dynamicCluster,
		Charts:   charts,
		Metrics:  metrics,
		Retry:    o.retry,
	}
	instances := &instance.Reconciler{
		Cluster: dynamicCluster,
		Charts:  charts,
		Metrics: metrics,
		Retry:   o.retry,
		Poll:    o.poll,
	}
	instances.ReadEnvironment(log)

	return errors.Join(a.Manager.Add(metrics), definitions.Setup(a), instances.Setup(a))
}
