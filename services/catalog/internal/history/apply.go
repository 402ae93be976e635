package history

import (
	"cmp"
	"context"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/journal"
)

// CompareBatches gives the order in which to apply batches.
func CompareBatches(a, b journal.Confirmation) int {
	return cmp.Or(cmp.Compare(a.Session, b.Session), cmp.Compare(a.Sequence, b.Sequence))
}

// Lacks reports whether a batch is later than all that have been applied.
func (s *Snapshot) Lacks(batch journal.Confirmation) bool {
	return batch.Sequence > 0 && CompareBatches(batch, s.position.Confirmation) > 0
}

// Session returns the latest session that has been seen.
func (s *Snapshot) Session() int64 { return s.position.Session }

// IncompleteSession returns the current session if one of its batches is missing, and otherwise zero.
func (s *Snapshot) IncompleteSession() int64 {
	if s.position.Incomplete {
		return s.position.Session
	}
	return 0
}

// Apply adds batches of the journal, which must be in order. It skips those that it has had.
func (s *Store) Apply(ctx context.Context, batches []*journal.Batch) error {
	return s.change(ctx, func(e *edit) {
		for _, batch := range batches {
			if CompareBatches(batch.Confirmation, e.position.Confirmation) > 0 {
				e.apply(batch)
			}
		}
	})
}

// Confirm takes in the journal's Lease. The caller must have applied every batch that the journal had after the Lease
// was read, so that any other that the Lease names is lost.
func (s *Store) Confirm(ctx context.Context, confirmed journal.Confirmation) error {
	return s.change(ctx, func(e *edit) {
		switch order := CompareBatches(confirmed, e.position.Confirmation); {
		case order == 0:
			e.advance(confirmed.Through)
		case order > 0 && confirmed.Sequence > 0:
			e.endSession(confirmed.Session)
			e.position = position{Confirmation: confirmed, Incomplete: true}
		}
	})
}

// EndSession makes the latest session incomplete, so that the watcher is asked for a new one.
func (s *Store) EndSession(ctx context.Context) error {
	return s.change(ctx, func(e *edit) {
		e.endSession(e.position.Session)
		e.position.Incomplete = true
	})
}

func (e *edit) advance(through time.Time) {
	if through.After(e.position.Through) {
		e.position.Through = through
	}
}

func (e *edit) apply(batch *journal.Batch) {
	if batch.Session != e.position.Session {
		if previous := batch.Previous; previous.Session == e.position.Session && previous.Sequence <= e.position.Sequence {
			e.advance(previous.Through)
		}
		e.endSession(batch.Session)
		e.position = position{Confirmation: journal.Confirmation{Session: batch.Session}}
	}
	if batch.Sequence != e.position.Sequence+1 {
		e.endSession(batch.Session)
		e.position.Incomplete = true
	}
	e.position.Sequence = batch.Sequence
	e.advance(batch.Through)

	for i := range batch.Runs {
		e.applyRun(&batch.Runs[i])
	}
	// What an incomplete session reports has happened, but nothing else can be ruled out.
	for i := 0; i < len(batch.Coverage) && !e.position.Incomplete; i++ {
		change := &batch.Coverage[i]
		during := e.spansOf(change.Coverage)
		if change.From.IsZero() {
			e.coverage[change.Coverage] = during.endedAt(At(change.To))
		} else if span, err := spanOf(change.Span); err == nil {
			e.coverage[change.Coverage] = during.plus(span)
		}
	}
}

func (e *edit) applyRun(change *journal.RunChange) {
	timeline := e.timeline(change.Container)
	if change.From.IsZero() {
		timeline.end(func(image *Image) bool { return image.Image == change.Image }, At(change.To), change.EndUnknown)
	} else if period, err := e.shared.period(change, Scan{}); err == nil {
		timeline.add(period)
	}
}

// endSession ends all that is open, at the last moment for which the journal is complete.
func (e *edit) endSession(next int64) {
	end := max(At(e.position.Through), 0)
	if next != e.position.Session {
		end = min(end, Instant(next)) // A stale leader may have gone on confirming.
	}
	for _, timeline := range e.timelinesWith(func(_ *Timeline, p *Period) bool { return p.To == Open }) {
		timeline.end(func(*Image) bool { return true }, end, true)
	}
	e.editCoverage(func(_ journal.Coverage, during spans) spans { return during.endedAt(end) })
}
