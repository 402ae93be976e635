package announce

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// everything is the query.Caller who may see every scan.
type everything struct{}

func (everything) Permissions(context.Context, *query.State) (query.Permissions, error) {
	return query.Permissions{AllScans: true, ListNamespaces: true}, nil
}

// update makes a pass, unless it would find what the last one did.
func (n *announcer) update(ctx context.Context) (err error) {
	snapshot, now := n.Findings.Snapshot(), n.Catalog.Clock.Now()
	if snapshot.Matching(now).Database == nil {
		return nil
	}
	view, err := n.Catalog.View(ctx, everything{})
	isDue := !n.wakeup.Next().IsZero() && !now.Before(n.wakeup.Next())
	if err != nil || (view == n.view && snapshot.Generation() == n.generation && !isDue) {
		return err
	}
	if n.ledger == nil {
		if n.ledger, err = loadLedger(ctx, n.DB); err != nil {
			return err
		}
	}

	n.view, n.generation, n.wakeup = view, snapshot.Generation(), app.Wakeup{}
	if err = n.pass(ctx, view.Exposures(), now); err != nil {
		n.view = nil
	}
	return err
}

// pass goes on after a write has failed, so that the metrics are current on a full disk.
func (n *announcer) pass(ctx context.Context, exposures *query.Exposures, now time.Time) (err error) {
	database, counts := exposures.Matching.Database, map[string]*count{}
	n.wakeup.At(exposures.NextExpiry)
	current := sets.New(exposures.Namespaces...)

	for _, namespace := range sets.List(current.Union(n.ledger.namespaces())) {
		seen := &observation{
			NamespaceExposures: exposures.In(namespace),
			namespace:          namespace,
			database:           database,
			now:                now,
			absentSince:        n.absentSince[namespace],
		}
		if current.Has(namespace) {
			counts[namespace] = countOf(seen.NamespaceExposures)
		}
		p := decide(n.ledger, seen)
		n.keepAbsent(namespace, p.absentSince)
		if err == nil {
			err = n.commit(ctx, p, now)
		}
	}
	n.metrics.counts.Store(&counts)

	// This comes last, because it means that every namespace has begun its baseline.
	if rank := rankOf(database); err == nil && n.ledger.best.isBelow(rank) {
		err = n.commit(ctx, plan{rows: []storage.Announcement{newRow("", baselineKey, rank)}}, now)
	}
	return err
}

func (n *announcer) keepAbsent(namespace string, absentSince map[string]time.Time) {
	delete(n.absentSince, namespace)
	for _, since := range absentSince {
		n.absentSince[namespace] = absentSince
		n.wakeup.At(since.Add(gracePeriod))
	}
}

func (n *announcer) commit(ctx context.Context, p plan, now time.Time) error {
	if len(p.rows) == 0 {
		return nil
	}
	change := storage.AnnouncementsChange{Announcements: p.rows}
	if n.NATS.URL != "" {
		for _, notice := range p.notices {
			change.Events = append(change.Events, notice.encode(n.Cluster, now))
		}
	}
	if err := n.DB.Announce(ctx, change); err != nil {
		return err
	}
	n.ledger.apply(p.rows)
	if len(change.Events) > 0 {
		n.outbox.wake()
	}
	return nil
}
