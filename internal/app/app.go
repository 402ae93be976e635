// Package app is what every service adds to boot: the manager, the bus and their flags.
package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/stocktake-k8s/stocktake/internal/boot"
	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/tracing"
	"github.com/stocktake-k8s/stocktake/pkg/api"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// Service describes one binary. Name, Summary and Setup are required.
type Service struct {
	Name    string
	Summary string
	// Follows lists the kinds of message that it reads or writes. With none it has no Bus.
	Follows []messages.Kind
	// API is an add-on's, which it uses in place of the core's. An add-on has a leader, as a service on the bus does.
	API *API
	// Announces is set for the service that publishes the public events.
	Announces bool
	// Sharded is set for a service that can split the scans among several leaders.
	Sharded bool
	Flags   func(*pflag.FlagSet)
	// Cache narrows what is watched, and what is kept of it.
	Cache func(Config) map[client.Object]cache.ByObject
	// Setup adds the controllers.
	Setup func(context.Context, *App) error
}

// API is what a service needs of the API server.
type API struct {
	// Served are the CRDs' groups, which it waits for.
	Served []schema.GroupVersion
	Types  runtime.SchemeBuilder
}

var coreAPI = API{
	Served: []schema.GroupVersion{kusari.GroupVersion, stocktake.GroupVersion},
	Types:  runtime.NewSchemeBuilder(api.AddToScheme, corev1.AddToScheme, batchv1.AddToScheme, coordinationv1.AddToScheme, authenticationv1.AddToScheme, authorizationv1.AddToScheme),
}

// App is a service that is about to start.
type App struct {
	Config
	Manager manager.Manager
	Bus     *bus.Bus
	// Checks are those of /readyz. Setup may add to them.
	Checks map[string]healthz.Checker
}

// Direct returns a client that reads from the API server, and so works before the manager has started.
func (a *App) Direct() (client.Client, error) {
	return client.New(a.Manager.GetConfig(), client.Options{Scheme: a.Manager.GetScheme(), Mapper: a.Manager.GetRESTMapper(), HTTPClient: a.Manager.GetHTTPClient()})
}

// Secrets returns a client for the installation's, which works before the manager has started.
func (a *App) Secrets() (corev1client.SecretInterface, error) {
	core, err := corev1client.NewForConfigAndClient(a.Manager.GetConfig(), a.Manager.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	return core.Secrets(a.Namespace), nil
}

// Main runs the service until SIGTERM or SIGINT, and exits.
func (s Service) Main() { s.program(new(defaults())).Main() }

func (s Service) program(config *Config) boot.Program {
	return boot.Program{
		Name: s.Name, Summary: s.Summary, Validate: config.validate,
		Flags: func(flags *pflag.FlagSet) { s.register(flags, config) },
		Run:   func(ctx context.Context, process *boot.Process) error { return s.run(ctx, process, *config) },
	}
}

func (s Service) register(flags *pflag.FlagSet, config *Config) {
	if config.register(flags); len(s.Follows) > 0 {
		config.registerStage(flags)
	}
	if len(s.Follows) > 0 || s.API != nil {
		config.registerElection(flags)
	}
	if s.Sharded {
		config.registerShard(flags)
	}
	if s.Flags != nil {
		s.Flags(flags)
	}
}

func (s Service) run(ctx context.Context, process *boot.Process, config Config) error {
	log := process.Log
	if s.API == nil {
		s.API = &coreAPI
	}
	flush, err := tracing.Start(ctx, config.tracing, "stocktake-"+s.Name, log)
	if err != nil {
		return err
	}
	defer flush()
	if err := awaitAPI(ctx, process.Cluster, s.API.Served, log); err != nil || ctx.Err() != nil {
		return err
	}
	mgr, err := s.newManager(process, config)
	if err != nil {
		return err
	}
	a := &App{Config: config, Manager: mgr, Checks: map[string]healthz.Checker{"kubernetes": cachesSynced(mgr)}}
	if len(s.Follows) > 0 {
		if a.Bus, err = s.newBus(config, log); err != nil {
			return err
		}
		a.Checks["nats"], err = a.Bus.Ready, mgr.Add(a.Bus)
	}
	if err := errors.Join(err, s.Setup(ctx, a)); err != nil {
		return err
	}
	process.Health.Serve(a.Checks)
	return mgr.Start(ctx)
}

func (s Service) newBus(config Config, log logr.Logger) (*bus.Bus, error) {
	return bus.New(bus.Options{
		URL: config.NATS.URL, Login: config.NATS.Login, Prefix: config.NATS.Prefix, Replicas: config.natsReplicas,
		StateMaxBytes: config.stateMaxBytes.Value(), EventsMaxBytes: config.eventsMaxBytes.Value(),
		Service: s.Name, Follows: s.Follows, Announces: s.Announces, Shard: config.Shard, Unfenced: s.Sharded,
		CheckEvery: 5 * time.Second, ResyncEvery: config.resync, Log: log.WithName("bus"),
	})
}

func (s Service) newManager(process *boot.Process, config Config) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := s.API.Types.AddToScheme(scheme); err != nil {
		return nil, err
	}
	options := manager.Options{
		Scheme: scheme,
		Cache:  cache.Options{DefaultNamespaces: config.Namespaces(), DefaultTransform: cache.TransformStripManagedFields()},
		// A reconciler that missed its own last write would make it again, or pass the Job cap.
		Client:                        client.Options{Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}},
		Metrics:                       metricsserver.Options{BindAddress: process.MetricsAddress},
		PprofBindAddress:              config.pprofAddress,
		LeaderElection:                config.leaderElect,
		LeaderElectionID:              "stocktake-" + s.Name,
		LeaderElectionNamespace:       config.Namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &config.leaseDuration,
		RenewDeadline:                 new(config.leaseDuration * 2 / 3),
		RetryPeriod:                   new(config.leaseDuration * 2 / 15),
		GracefulShutdownTimeout:       new(20 * time.Second),
	}
	if config.Shard.Index > 0 {
		options.LeaderElectionID += fmt.Sprint("-", config.Shard.Index)
	}
	if s.Cache != nil {
		options.Cache.ByObject = s.Cache(config)
	}
	return manager.New(process.Cluster, options)
}

// Namespaces returns those that a cache may hold, or nil for all.
func (c Config) Namespaces() (all map[string]cache.Config) {
	if !c.ClusterWide() {
		all = map[string]cache.Config{c.Namespace: {}}
	}
	for _, namespace := range c.Watched {
		all[namespace] = cache.Config{}
	}
	return all
}
