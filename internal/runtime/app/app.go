// Package app runs a controller-runtime manager as a program, with the flags that every manager shares.
// The catalog and the add-ons use it directly. Package service adds a connection to the bus.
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
	// API is set by an add-on, which uses different CRDs. It defaults to the CRDs of the core services.
	API *API
	// LeaderElection is true if only one replica of the program may work at a time.
	LeaderElection bool
	// Shard points to the shard index, which is read after the flags are parsed. Each shard elects a separate leader.
	Shard *int
	Flags func(*pflag.FlagSet)
	// Validate checks the flags that Flags added.
	Validate func() error
	// Cache restricts which objects the manager's cache watches, and which of their fields it keeps.
	Cache func(Config) map[client.Object]cache.ByObject
	// Setup adds the controllers.
	Setup func(context.Context, *App) error
}

// API describes the Kubernetes APIs that a program uses.
type API struct {
	// Groups lists the CRDs' API groups. The program waits at startup until the API server serves them.
	Groups []schema.GroupVersion
	Types  runtime.SchemeBuilder
}

var coreAPI = API{
	Groups: []schema.GroupVersion{kusari.GroupVersion, stocktake.GroupVersion},
	Types: runtime.NewSchemeBuilder(
		api.AddToScheme,
		corev1.AddToScheme,
		batchv1.AddToScheme,
		coordinationv1.AddToScheme,
		authenticationv1.AddToScheme,
		authorizationv1.AddToScheme,
	),
}

// App is passed to Program.Setup, before the manager starts.
type App struct {
	Config
	Manager manager.Manager
	// Checks holds the readiness checks of /readyz. Setup may add more.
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
	return client.New(a.Manager.GetConfig(), client.Options{
		Scheme:     a.Manager.GetScheme(),
		Mapper:     a.Manager.GetRESTMapper(),
		HTTPClient: a.Manager.GetHTTPClient(),
	})
}

// SecretsClient returns a client for the Secrets in the release namespace. It works before the manager has started.
func (a *App) SecretsClient() (corev1client.SecretInterface, error) {
	core, err := corev1client.NewForConfigAndClient(a.Manager.GetConfig(), a.Manager.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	return core.Secrets(a.Namespace), nil
}

// Main runs the program until SIGTERM or SIGINT.
func (p Program) Main() { p.process(new(defaultConfig())).Main() }

// Configure parses and validates the flags, without running the program.
func (p Program) Configure(args []string) (Config, error) {
	config := defaultConfig()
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
	// A signal during the wait is a clean shutdown.
	if err := waitForAPIGroups(ctx, proc.Cluster, p.API.Groups, proc.Log); err != nil || ctx.Err() != nil {
		return err
	}

	mgr, err := p.newManager(proc, config)
	if err != nil {
		return err
	}
	a := &App{Config: config, Manager: mgr, Checks: map[string]healthz.Checker{"kubernetes": cachesSynced(mgr)}}
	defer a.cleanUp()
	err = p.Setup(ctx, a)
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return nil //nolint:nilerr // A signal during the setup is a clean shutdown too.
	}
	if err != nil {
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
		Cache: cache.Options{
			DefaultNamespaces: config.CacheNamespaces(),
			DefaultTransform:  cache.TransformStripManagedFields(),
		},
		// A reconciler that did not see its last write would repeat it, or exceed the limit on concurrent Jobs.
		Client: client.Options{
			Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)},
		},
		Metrics:                 metricsserver.Options{BindAddress: proc.MetricsAddress},
		PprofBindAddress:        config.pprofAddress,
		GracefulShutdownTimeout: new(20 * time.Second),

		LeaderElection:                config.leaderElect,
		LeaderElectionID:              "stocktake-" + p.Name,
		LeaderElectionNamespace:       config.Namespace,
		LeaderElectionReleaseOnCancel: true,
		// These keep the proportions of client-go's defaults: 15s, 10s and 2s.
		LeaseDuration: &config.leaseDuration,
		RenewDeadline: new(config.leaseDuration * 2 / 3),
		RetryPeriod:   new(config.leaseDuration * 2 / 15),
	}
	if p.Shard != nil && *p.Shard > 0 {
		options.LeaderElectionID += fmt.Sprintf("-%d", *p.Shard)
	}
	if p.Cache != nil {
		options.Cache.ByObject = p.Cache(config)
	}
	return manager.New(proc.Cluster, options)
}
