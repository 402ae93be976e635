package record

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/past"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
)

// maxArchiveTime is how long one Sync adds SBOMs, so that a backlog does not hold up the newest.
const maxArchiveTime = 5 * time.Second

// retryUnreadable spaces the attempts to read an SBOM. The catalog may not have its copy yet.
var retryUnreadable = backoff.Proportional{First: time.Second, Max: time.Minute, Factor: 0.25}

// Archiver links the periods to their SBOMs, and adds those to the archive. It is not safe for concurrent use.
type Archiver struct {
	Store *sbomstore.Store
	// Cache provides the ImageScans, and Generation increases when they change.
	Cache      client.Reader
	Generation func() uint64
	Clock      clock.PassiveClock

	// synced holds the generations from which pending was made.
	synced [2]uint64
	// pending is keyed by checksum. It is nil until the first Sync.
	pending map[string]*pendingSBOM
}

type pendingSBOM struct {
	checksum, ref string
	// ranAt orders the SBOMs, so that each follows the most similar one.
	ranAt                 history.Instant
	failingSince, retryAt time.Time
}

// Sync does what has become due since the last call.
func (a *Archiver) Sync(ctx context.Context) error {
	current := [2]uint64{a.Generation(), a.Store.History.Snapshot().Generation}
	if a.pending == nil || current != a.synced {
		if err := a.link(ctx); err != nil {
			return err
		}
		a.synced = current
	}

	start := a.Clock.Now()
	for _, next := range a.due(start) {
		if err := a.archive(ctx, next); err != nil || a.Clock.Since(start) > maxArchiveTime {
			return err
		}
	}
	return nil
}

func (a *Archiver) link(ctx context.Context) error {
	var imageScans stocktake.ImageScanList
	if err := a.Cache.List(ctx, &imageScans, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	now := a.Clock.Now()
	awaited, err := a.Store.History.Link(ctx, imageScans.Items, a.Store.Archive.Has, now)
	if err != nil {
		return err
	}

	pending := map[string]*pendingSBOM{}
	add := func(checksum, ref string, ranAt history.Instant) {
		if checksum == "" || pending[checksum] != nil {
			return
		}
		if pending[checksum] = a.pending[checksum]; pending[checksum] == nil {
			pending[checksum] = &pendingSBOM{checksum: checksum, ref: ref, ranAt: ranAt}
		}
	}
	for _, timeline := range a.Store.History.Snapshot().Timelines {
		for period := range past.Unarchived(timeline, a.Store.Archive) {
			add(period.Image.Checksum, period.Image.Ref, period.From)
		}
	}
	for checksum, ref := range awaited {
		add(checksum, ref, history.At(now))
	}
	a.pending = pending
	return nil
}

// due returns the newest first, because most questions are about them.
func (a *Archiver) due(now time.Time) []*pendingSBOM {
	due := slices.DeleteFunc(slices.Collect(maps.Values(a.pending)), func(p *pendingSBOM) bool {
		return now.Before(p.retryAt)
	})
	slices.SortFunc(due, func(x, y *pendingSBOM) int { return int(y.ranAt - x.ranAt) })
	return due
}

func (a *Archiver) archive(ctx context.Context, next *pendingSBOM) error {
	ref, _ := imageref.Parse(next.ref) // An image with an invalid ref has no SBOM.
	err := a.Store.AddToArchive(ctx, next.checksum, ref.Repository)
	if err == nil {
		delete(a.pending, next.checksum)
		a.synced = [2]uint64{} // A period may be waiting to take this SBOM.
		return nil
	}

	now := a.Clock.Now()
	isNew := next.failingSince.IsZero()
	if isNew {
		next.failingSince = now
	}
	next.retryAt = now.Add(retryUnreadable.Delay(now.Sub(next.failingSince)))
	if isNew && !errors.Is(err, sbomfile.ErrMissing) && ctx.Err() == nil {
		log.FromContext(ctx).Info("Could not add an SBOM to the history", "checksum", next.checksum, "cause", err.Error())
	}
	return ctx.Err()
}

// Prune removes the SBOMs from the archive that no period has. Call it after a Sync, so that none is about to.
func (a *Archiver) Prune(ctx context.Context) error {
	if err := a.link(ctx); err != nil {
		return err
	}
	return a.Store.Archive.Prune(ctx, func() sets.Set[string] { return a.Store.History.Snapshot().Checksums() })
}
