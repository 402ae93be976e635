package history

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/journal"
)

// linesPerChunk keeps a chunk of a backup at a few megabytes.
const linesPerChunk = 5000

// ExportPeriods passes every period to write, as chunks of JSON lines. What is open ends at the last confirmed moment.
func (s *Snapshot) ExportPeriods(write func(lines []byte) error) error {
	out := chunkWriter{write: write}
	for _, timeline := range s.Timelines {
		for _, period := range timeline.Periods {
			if period.To == Open {
				period.To, period.EndUnknown = max(At(s.position.Through), period.From), true
			}
			out.add(encodePeriod(&timeline.Container, &period))
		}
	}
	return out.flush()
}

// ExportCoverage is like ExportPeriods for what the watcher saw.
func (s *Snapshot) ExportCoverage(write func(lines []byte) error) error {
	out := chunkWriter{write: write}
	for coverage, during := range s.coverage {
		out.add(encodeCoverage(coverage, during.endedAt(At(s.position.Through))))
	}
	return out.flush()
}

type chunkWriter struct {
	write func([]byte) error
	lines []byte
	count int
	err   error
}

func (w *chunkWriter) add(line []byte) {
	w.lines = append(append(w.lines, line...), '\n')
	if w.count++; w.count == linesPerChunk {
		_ = w.flush() // The last call returns the error.
	}
}

func (w *chunkWriter) flush() error {
	if w.err == nil && w.count > 0 {
		w.err = w.write(w.lines)
	}
	w.lines, w.count = w.lines[:0], 0
	return w.err
}

// Backup holds the history from a backup. The zero value is empty.
type Backup struct {
	timelines map[journal.Container][]Period
	coverage  map[journal.Coverage]spans
	shared    sharedValues
}

// ReadPeriods adds a chunk from ExportPeriods.
func (b *Backup) ReadPeriods(lines []byte) error {
	if b.timelines == nil {
		b.timelines = map[journal.Container][]Period{}
	}
	for line := range bytes.Lines(lines) {
		container, period, err := b.shared.decodePeriod(line)
		if err != nil || period.To == Open {
			return fmt.Errorf("it has the invalid period %.200q", line)
		}
		b.timelines[container] = append(b.timelines[container], period)
	}
	return nil
}

// ReadCoverage adds a chunk from ExportCoverage.
func (b *Backup) ReadCoverage(lines []byte) error {
	if b.coverage == nil {
		b.coverage = map[journal.Coverage]spans{}
	}
	for line := range bytes.Lines(lines) {
		coverage, during, err := decodeCoverage(line)
		if err != nil || during.isOpen() {
			return fmt.Errorf("it has the invalid coverage %.200q", line)
		}
		b.coverage[coverage] = during
	}
	return nil
}

// restoreBatchSize is about how many periods a restore writes in one transaction.
const restoreBatchSize = 20_000

// Restore merges a backup into the store. The backup is right about the owners, because a catalog that has lost its
// history has assumed today's for the time before.
func (s *Store) Restore(ctx context.Context, b *Backup) error {
	for len(b.timelines) > 0 {
		if err := s.change(ctx, func(e *edit) { e.restoreSome(b) }); err != nil {
			return err
		}
	}
	// The coverage goes last, so that no time counts as seen without its periods.
	return s.change(ctx, func(e *edit) {
		for coverage, during := range b.coverage {
			e.coverage[coverage] = e.spansOf(coverage).plus(during...)
		}
	})
}

func (e *edit) restoreSome(b *Backup) {
	count := 0
	for container, restored := range b.timelines {
		slices.SortStableFunc(restored, func(a, b Period) int { return int(a.From - b.From) })
		timeline := e.timeline(container)
		existing := timeline.Periods
		timeline.Periods = restored
		for _, period := range existing {
			timeline.add(period)
		}

		delete(b.timelines, container)
		if count += len(restored); count >= restoreBatchSize {
			return
		}
	}
}
