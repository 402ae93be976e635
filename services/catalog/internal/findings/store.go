// Package findings keeps what the matcher has found in the indexed SBOMs. Package matchserver writes to a Store, and
// packages query and announce read its Snapshots. It knows nothing about workloads or exceptions.
//
// Images share most of their findings, so each distinct advisory and finding is held once (distinct.go), and an SBOM's
// Report is only a list of references. Everything is in memory, and is written to the database first. Matching again
// can restore all of it, except when each finding was first seen (firstseen.go), which is part of a backup.
package findings

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// DefaultMaxAge is the age at which Grype refuses a database.
const DefaultMaxAge = 5 * 24 * time.Hour

// Options holds the catalog's flags that concern findings.
type Options struct {
	// Disabled is true if the installation has no matcher. What an earlier one found is then kept, and not shown.
	Disabled bool
	// MaxAge is the age at which a database becomes stale. Zero means DefaultMaxAge.
	MaxAge time.Duration
}

// Store is safe for concurrent use.
type Store struct {
	db    storage.Findings
	index *index.Index
	clock clock.PassiveClock

	// writeMu serializes changes, and guards the next three fields. Readers never wait for it.
	writeMu  sync.Mutex
	distinct *distinct
	// mayHaveOrphans is true if a report has been replaced since the last Prune.
	mayHaveOrphans bool
	// databaseUnsaved is true if the database in use has yet to be stored.
	databaseUnsaved bool

	current atomic.Pointer[Snapshot]
	// heardAt is when the matcher last reported or the Store was opened, in Unix seconds.
	heardAt atomic.Int64
	changed atomic.Pointer[chan struct{}]
}

// Open reads the findings of the SBOMs in an index into memory.
func Open(ctx context.Context, db storage.Findings, sboms *index.Index, clk clock.PassiveClock) (*Store, error) {
	s := &Store{db: db, index: sboms, clock: clk, distinct: newDistinct(), mayHaveOrphans: true}
	s.heardAt.Store(clk.Now().Unix())
	s.changed.Store(new(make(chan struct{})))
	first, err := s.load(ctx)
	if err != nil {
		return nil, err
	}
	s.current.Store(first)
	return s, nil
}

// Configure replaces the zero Options.
func (s *Store) Configure(options Options) {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.publish(func(next *Snapshot) { next.options = options })
}

// Snapshot returns the current findings. It costs nothing.
func (s *Store) Snapshot() *Snapshot { return s.current.Load() }

// Generation returns that of the current Snapshot.
func (s *Store) Generation() uint64 { return s.Snapshot().generation }

// Changed returns a channel that is closed at the next change of the Snapshot or of Pending. Call it before them.
func (s *Store) Changed() <-chan struct{} { return *s.changed.Load() }

// Notify closes the channel of Changed. Call it after an SBOM has been indexed.
func (s *Store) Notify() { close(*s.changed.Swap(new(make(chan struct{})))) }

// publish replaces the Snapshot with an edited copy. The caller holds writeMu.
func (s *Store) publish(edit func(next *Snapshot)) {
	next := *s.Snapshot()
	next.generation++
	edit(&next)
	s.current.Store(&next)
	s.Notify()
}

// Pending returns the checksums of up to limit indexed SBOMs that are due to be matched against a database: those with
// no result at all, then those with another database's, and then those for which matching failed a while ago.
func (s *Store) Pending(databaseID string, limit int) []string {
	reports, now := s.Snapshot().reports, s.clock.Now()
	var unmatched, outdated, failed []string
	for _, checksum := range s.index.Checksums() {
		switch report := reports[checksum]; {
		case report == nil:
			unmatched = append(unmatched, checksum)
		case report.DatabaseID != databaseID:
			outdated = append(outdated, checksum)
		case report.HasFailed() && !now.Before(report.retryAt):
			failed = append(failed, checksum)
		}
	}
	pending := slices.Concat(unmatched, outdated, failed)
	return pending[:min(len(pending), limit)]
}

// CountUnmatched counts the indexed SBOMs that have no result for a database, or only that of a failure.
func (s *Store) CountUnmatched(databaseID string) (count int) {
	reports := s.Snapshot().reports
	for _, checksum := range s.index.Checksums() {
		if report := reports[checksum]; report == nil || report.DatabaseID != databaseID || report.HasFailed() {
			count++
		}
	}
	return count
}
