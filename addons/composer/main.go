// Command composer is the composer add-on: it offers Helm charts as Kubernetes kinds.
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
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/define"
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
	var (
		instances instance.Reconciler
		hosts     registries.Config
		collector string
	)
	app.Program{
		Name:           "composer",
		Summary:        "The composer makes a kind of each CompositionDefinition's chart, and a Helm release of each object of that kind.",
		LeaderElection: true,
		API: &app.API{
			Groups: []schema.GroupVersion{v1alpha1.GroupVersion},
			Types:  runtime.NewSchemeBuilder(v1alpha1.AddToScheme, corev1.AddToScheme, rbacv1.AddToScheme, apiextensions.AddToScheme),
		},
		Flags: func(flags *pflag.FlagSet) {
			flags.DurationVar(&instances.Retry, "retry", 10*time.Second, "the first wait after a failure")
			flags.DurationVar(&instances.Poll, "poll", time.Minute, "how often an apiRef, or a field that has failed, is tried again")
			flags.StringSliceVar(&hosts.PlainHTTP, "plain-http", nil, "registries that are reached without TLS")
			flags.StringVar(&collector, "otlp-endpoint", "", "the `URL` of an OTLP/HTTP collector to send metrics to")
		},
		Cache: func(app.Config) map[client.Object]cache.ByObject {
			own := owned.CacheFilter(v1alpha1.Manager)
			return map[client.Object]cache.ByObject{
				&apiextensions.CustomResourceDefinition{}: own, &rbacv1.ClusterRole{}: own, &rbacv1.ClusterRoleBinding{}: own, &rbacv1.RoleBinding{}: own,
			}
		},
		Setup: func(ctx context.Context, a *app.App) error {
			log := a.Manager.GetLogger()
			slog.SetDefault(slog.New(logr.ToSlogHandler(log.WithName("helm").V(1))))
			instances.ReadEnvironment(log)
			direct, err := a.UncachedClient()
			if err != nil {
				return err
			} else if instances.Cluster, err = cluster.New(a.Manager.GetConfig()); err != nil {
				return err
			} else if instances.Metrics, err = telemetry.New(ctx, collector); err != nil {
				return err
			}
			instances.Charts = fetch.New(direct, hosts)
			definitions := &define.Reconciler{Direct: direct, Charts: instances.Charts, Instances: instances.Cluster, Metrics: instances.Metrics, Retry: instances.Retry}
			return errors.Join(a.Manager.Add(instances.Metrics), definitions.Setup(a), instances.Setup(a))
		},
	}.Main()
}
