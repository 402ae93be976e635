// Package app runs a controller-runtime manager as a program, with the flags that all of them share.
// The catalog and the add-ons use it directly. Package service adds the bus to it.
package app

import (
	"context"
	"errors"
	"fmt"
	"time"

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

	"github.com/stocktake-k8s/stocktake/internal/runtime/process"
	"github.com/stocktake-k8s/stocktake/pkg/api"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Program describes one binary. Name, Summary and Setup are required.
type Program struct {
	Name    string
	Summary string
	// API is set by an add-on, which has its own CRDs in place of the core's.
	API *API
	// LeaderElection is set for a program of which only one replica may work at a time.
	LeaderElection bool
	// Shard points at the number of the shard that the flags choose. Each shard has its own leader.
	Shard *int
	Flags func(*pflag.FlagSet)
	// Validate checks the program's own flags.
	Validate func() error
	// Cache narrows what is watched, and what is kept of it.
	Cache func(Config) map[client.Object]cache.ByObject
	// Setup adds the controllers.
	Setup func(context.Context, *App) error
}

// API is what a service needs of the API server.
type API struct {
	// Groups are the CRDs' groups, which it waits for.
	Groups []schema.GroupVersion
	Types  runtime.SchemeBuilder
}

var coreAPI = API{
	Groups: []schema.GroupVersion{kusari.GroupVersion, stocktake.GroupVersion},
	Types:  runtime.NewSchemeBuilder(api.AddToScheme, corev1.AddToScheme, batchv1.AddToScheme, coordinationv1.AddToScheme, authenticationv1.AddToScheme, authorizationv1.AddToScheme),
}

// App is a service that is about to start.
type App struct {
	Config
	Manager manager.Manager
	// Checks are those of /readyz. Setup may add to them.
	Checks map[string]healthz.Checker

	cleanups []func()
}

// OnExit registers a function to call once the manager has stopped.
func (a *App) OnExit(cleanup func()) { a.cleanups = append(a.cleanups, cleanup) }

func (a *App) cleanUp() {
	for _, cleanup := range a.cleanups {
		cleanup()
	}
}

// UncachedClient returns a client that reads from the API server, and so works before the manager has started.
func (a *App) UncachedClient() (client.Client, error) {
	return client.New(a.Manager.GetConfig(), client.Options{Scheme: a.Manager.GetScheme(), Mapper: a.Manager.GetRESTMapper(), HTTPClient: a.Manager.GetHTTPClient()})
}

// SecretsClient returns a client for the installation's, which works before the manager has started.
func (a *App) SecretsClient() (corev1client.SecretInterface, error) {
	core, err := corev1client.NewForConfigAndClient(a.Manager.GetConfig(), a.Manager.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	return core.Secrets(a.Namespace), nil
}

// Main runs the program until SIGTERM or SIGINT, and exits.
func (p Program) Main() { p.process(new(defaults())).Main() }

// Configure parses and validates the flags, without running the program.
func (p Program) Configure(args []string) (Config, error) {
	config := defaults()
	_, err := p.process(&config).Configure(args)
	return config, err
}

func (p Program) process(config *Config) process.Program {
	return process.Program{
		Name:     p.Name,
		Summary:  p.Summary,
		Flags:    func(flags *pflag.FlagSet) { p.registerFlags(flags, config) },
		Validate: func() error { return p.validate(config) },
		Run:      func(ctx context.Context, proc *process.Process) error { return p.run(ctx, proc, *config) },
	}
}

func (p Program) registerFlags(flags *pflag.FlagSet, config *Config) {
	config.register(flags)
	if p.LeaderElection {
		config.registerElection(flags)
	}
	if p.Flags != nil {
		p.Flags(flags)
	}
}

func (p Program) validate(config *Config) error {
	if p.Validate == nil {
		return config.validate()
	}
	return errors.Join(config.validate(), p.Validate())
}

func (p Program) run(ctx context.Context, proc *process.Process, config Config) error {
	if p.API == nil {
		p.API = &coreAPI
	}
	if err := awaitAPI(ctx, proc.Cluster, p.API.Groups, proc.Log); err != nil || ctx.Err() != nil {
		return err
	}
	mgr, err := p.newManager(proc, config)
	if err != nil {
		return err
	}
	a := &App{Config: config, Manager: mgr, Checks: map[string]healthz.Checker{"kubernetes": cachesSynced(mgr)}}
	defer a.cleanUp()
	if err := p.Setup(ctx, a); err != nil {
		return err
	}
	proc.Health.Serve(a.Checks)
	return mgr.Start(ctx)
}

func (p Program) newManager(proc *process.Process, config Config) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := p.API.Types.AddToScheme(scheme); err != nil {
		return nil, err
	}
	options := manager.Options{
		Scheme: scheme,
		Cache:  cache.Options{DefaultNamespaces: config.CacheNamespaces(), DefaultTransform: cache.TransformStripManagedFields()},
		// A reconciler that missed its own last write would make it again, or pass the Job cap.
		Client:                        client.Options{Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}},
		Metrics:                       metricsserver.Options{BindAddress: proc.MetricsAddress},
		PprofBindAddress:              config.pprofAddress,
		LeaderElection:                config.leaderElect,
		LeaderElectionID:              "stocktake-" + p.Name,
		LeaderElectionNamespace:       config.Namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &config.leaseDuration,
		RenewDeadline:                 new(config.leaseDuration * 2 / 3),
		RetryPeriod:                   new(config.leaseDuration * 2 / 15),
		GracefulShutdownTimeout:       new(20 * time.Second),
	}
	if p.Shard != nil && *p.Shard > 0 {
		options.LeaderElectionID += fmt.Sprint("-", *p.Shard)
	}
	if p.Cache != nil {
		options.Cache.ByObject = p.Cache(config)
	}
	return manager.New(proc.Cluster, options)
}
