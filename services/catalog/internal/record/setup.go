package record

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
)

const (
	journalInterval = 250 * time.Millisecond
	// journalRetry is long, because each attempt may list the whole journal.
	journalRetry    = 5 * time.Second
	archiveInterval = time.Second
	expireInterval  = time.Minute
	// pruneInterval is longer than any request takes.
	pruneInterval = time.Hour
)

// Setup adds the loops and the metrics of the history. generation increases when an ImageScan changes.
func Setup(a *app.App, store *sbomstore.Store, generation func() uint64, limits history.Limits) error {
	uncached, err := a.UncachedClient()
	if err != nil {
		return err
	}
	cache := a.Manager.GetCache()
	reader := &JournalReader{History: store.History, Cache: cache, Client: uncached, Namespace: a.Namespace}
	archiver := &Archiver{Store: store, Cache: cache, Generation: generation, Clock: clock.RealClock{}}

	prunedAt := time.Now()
	syncArchive := func(ctx context.Context) error {
		if time.Since(prunedAt) < pruneInterval {
			return archiver.Sync(ctx)
		}
		prunedAt = time.Now()
		return archiver.Prune(ctx)
	}
	expire := func(ctx context.Context) error {
		dropped, err := store.History.Expire(ctx, limits, time.Now())
		if dropped > 0 {
			log.FromContext(ctx).Info("Dropped history before its time, to stay within --max-periods", "periods", dropped)
		}
		return err
	}

	syncJournal := func(ctx context.Context) error {
		err := reader.Sync(ctx)
		if err != nil {
			backoff.Sleep(ctx, journalRetry)
		}
		return err
	}

	return errors.Join(
		a.Manager.Add(app.Periodic(journalInterval, "Could not read the watcher's journal", syncJournal)),
		a.Manager.Add(app.Periodic(archiveInterval, "Could not link the history to its SBOMs", syncArchive)),
		a.Manager.Add(app.Periodic(expireInterval, "Could not apply the history's retention", expire)),
		registerMetrics(store.History),
	)
}

func registerMetrics(store *history.Store) error {
	gauge := func(name, help string, value func(*history.Snapshot) float64) error {
		options := prometheus.GaugeOpts{Name: name, Help: help}
		return metrics.Registry.Register(prometheus.NewGaugeFunc(options, func() float64 { return value(store.Snapshot()) }))
	}
	return errors.Join(
		gauge("stocktake_catalog_history_periods", "Periods in the history.",
			func(s *history.Snapshot) float64 { return float64(s.CountPeriods()) }),
		gauge("stocktake_catalog_history_timestamp_seconds", "The time up to which the history is recorded.",
			func(s *history.Snapshot) float64 { return float64(max(s.Through().Time().Unix(), 0)) }),
	)
}
