// Package service runs the watcher, the scheduler, the dispatcher and the aggregator: each is a
// controller manager with a connection to the bus.
package service

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/tracing"
)

// Program describes one service's binary. Name, Summary, Subscribes and Setup are required.
type Program struct {
	Name    string
	Summary string
	// Subscribes lists the kinds of state message that the service reads or publishes.
	Subscribes []statemsg.Kind
	// PublishesEvents is set for the service that publishes the public events.
	PublishesEvents bool
	// Sharded is set for a service that can split the scans among several leaders.
	Sharded bool
	Flags   func(*pflag.FlagSet)
	// Cache restricts which objects the manager's cache watches, and which of their fields it keeps.
	Cache func(Config) map[client.Object]cache.ByObject
	// Setup adds the controllers.
	Setup func(context.Context, *Service) error
}

// Config holds the settings that Program.Cache can depend on.
type Config struct {
	app.Config
	Shard statemsg.Shard
}

// Service is passed to Program.Setup, before the manager starts.
type Service struct {
	*app.App
	Bus         *bus.Bus
	ClusterName string
	Shard       statemsg.Shard
}

// Main runs the service until SIGTERM or SIGINT.
func (p Program) Main() { p.app(&options{}).Main() }

func (p Program) app(opts *options) app.Program {
	program := app.Program{
		Name:           p.Name,
		Summary:        p.Summary,
		LeaderElection: true,
		Shard:          &opts.shard.Index,
		Flags:          func(flags *pflag.FlagSet) { p.registerFlags(flags, opts) },
		Validate:       opts.validate,
		Setup:          func(ctx context.Context, a *app.App) error { return p.setup(ctx, a, opts) },
	}
	if p.Cache != nil {
		program.Cache = func(config app.Config) map[client.Object]cache.ByObject {
			return p.Cache(Config{Config: config, Shard: opts.shard})
		}
	}
	return program
}

func (p Program) registerFlags(flags *pflag.FlagSet, opts *options) {
	opts.register(flags)
	if p.Sharded {
		opts.registerShard(flags)
	}
	if p.Flags != nil {
		p.Flags(flags)
	}
}

func (p Program) setup(ctx context.Context, a *app.App, opts *options) error {
	log := a.Manager.GetLogger()
	flushTraces, err := tracing.Start(ctx, opts.tracing, "stocktake-"+p.Name, log)
	if err != nil {
		return err
	}
	a.OnExit(flushTraces)

	stateBus, err := bus.New(bus.Options{
		URL:             opts.nats.URL,
		Credentials:     opts.nats.Credentials,
		Prefix:          opts.nats.Prefix,
		Replicas:        opts.natsReplicas,
		StateMaxBytes:   opts.stateMaxBytes.Value(),
		EventsMaxBytes:  opts.eventsMaxBytes.Value(),
		Service:         p.Name,
		Kinds:           p.Subscribes,
		PublishesEvents: p.PublishesEvents,
		Shard:           opts.shard,
		DisableFencing:  p.Sharded,
		CheckEvery:      5 * time.Second,
		ResyncEvery:     opts.resync,
		Log:             log.WithName("bus"),
	})
	if err != nil {
		return err
	}
	if err := a.Manager.Add(stateBus); err != nil {
		return err
	}
	a.Checks["nats"] = stateBus.Ready
	return p.Setup(ctx, &Service{App: a, Bus: stateBus, ClusterName: opts.clusterName, Shard: opts.shard})
}

// Result is app.Result for a reconciler that uses the bus. A NATS outage is not reported for each
// scan. The bus logs it once, and requeues every scan when NATS is back.
func Result(requeueAfter time.Duration, err error) (reconcile.Result, error) {
	if errors.Is(err, bus.ErrNotSynced) {
		return reconcile.Result{}, nil
	}
	return app.Result(requeueAfter, err)
}
