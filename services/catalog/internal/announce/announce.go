// Package announce tells subscribers and Prometheus which advisories affect each namespace.
//
// It is level-triggered. Whenever the cluster, the findings or the exceptions have changed, it compares each
// namespace's exposures with a ledger of what it has announced (plan.go). It stores the difference and its events in
// one transaction, and publishes the events from there (outbox.go). So a restart announces nothing again, and an outage
// of NATS loses nothing.
package announce

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/natsusers"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsconn"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

const (
	// pollInterval is how soon a change of the cluster is noticed. A change of the findings is noticed at once.
	pollInterval = 500 * time.Millisecond
	retryDelay   = 5 * time.Second
	// After a pass, the announcer rests for restFactor times as long, up to maxRest, to leave the CPU to searches.
	restFactor = 9
	maxRest    = 30 * time.Second
)

// Options holds what Setup needs.
type Options struct {
	Catalog  *query.Catalog
	Findings *findings.Store
	DB       storage.Announcements
	// NATS has no URL if there are to be no events.
	NATS natsconn.Options
	// Cluster is the cluster's name in events.
	Cluster string
}

// Setup registers the metrics, and the loops that decide on events and publish them.
func Setup(a *app.App, options Options) error {
	n := newAnnouncer(options)
	err := errors.Join(metrics.Registry.Register(n.metrics), a.Manager.Add(n))
	if options.NATS.URL == "" {
		return err
	}
	n.outbox.publisher.Log = a.Manager.GetLogger()
	return errors.Join(err, a.Manager.Add(n.outbox))
}

type announcer struct {
	Options
	outbox  *outbox
	metrics *collector

	// ledger is nil until it has been loaded.
	ledger *ledger
	// absentSince is keyed by namespace.
	absentSince map[string]map[string]time.Time
	// view and generation are the inputs of the last pass, and wakeup is when time alone can change its result.
	view       *query.View
	generation uint64
	wakeup     app.Wakeup
}

func newAnnouncer(options Options) *announcer {
	clock := options.Catalog.Clock
	out := &outbox{
		db:        options.DB,
		publisher: &bus.Publisher{NATS: options.NATS, Service: natsusers.Catalog},
		clock:     clock,
		added:     make(chan struct{}, 1),
	}
	return &announcer{
		Options:     options,
		outbox:      out,
		metrics:     &collector{findings: options.Findings, outbox: out, clock: clock},
		absentSince: map[string]map[string]time.Time{},
	}
}

// Start implements manager.Runnable. No failure ends it.
func (n *announcer) Start(ctx context.Context) error {
	for ctx.Err() == nil {
		changed, began := n.Findings.Changed(), time.Now()
		err := n.update(ctx)
		rest := min(restFactor*time.Since(began), maxRest)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Info("Could not announce vulnerabilities", "cause", err.Error())
			rest = max(rest, retryDelay)
		}
		wait(ctx, rest, nil)
		wait(ctx, pollInterval-rest, changed)
	}
	return nil
}

func wait(ctx context.Context, limit time.Duration, until <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-until:
	case <-time.After(limit):
	}
}
