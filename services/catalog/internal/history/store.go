// Package history keeps when each workload's containers ran each image, and what the watcher did and did not see.
//
// It cannot be rebuilt from Kubernetes, so every change is in the database before it is visible, and is part of a
// backup. Changes come from the watcher's journal (apply.go), from the ImageScans, which link each period to an SBOM
// (link.go), and from the retention (expire.go). Package archive has those SBOMs' packages and findings.
//
// All of it is also in memory, as a Snapshot, from which package query answers. Gaps says what a Snapshot lacks.
package history

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

const positionKey = "journal"

// Store is safe for concurrent use.
type Store struct {
	db      storage.Periods
	current atomic.Pointer[Snapshot]

	// writeMu serializes changes, and guards the next fields. Readers never wait for it.
	writeMu sync.Mutex
	lastID  int64
	shared  sharedValues
	// saved is the position that the database has.
	saved position
}

// Snapshot is the history at one moment. It does not change.
type Snapshot struct {
	// Timelines is in the order of CompareContainers. None is empty.
	Timelines []*Timeline
	// Generation is higher after each change of Timelines.
	Generation uint64

	coverage map[journal.Coverage]spans
	position position
}

// position says how much of the journal has been applied. Its JSON is stored.
type position struct {
	journal.Confirmation
	// Incomplete is true if a batch of the session is missing.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Load reads the history into memory.
func Load(ctx context.Context, db storage.Periods) (*Store, error) {
	s := &Store{db: db}
	first := &Snapshot{coverage: map[journal.Coverage]spans{}}
	if err := s.loadPeriods(ctx, first); err != nil {
		return nil, err
	}
	if err := s.loadCoverage(ctx, first); err != nil {
		return nil, err
	}
	s.saved = first.position
	s.current.Store(first)
	return s, nil
}

func (s *Store) loadPeriods(ctx context.Context, into *Snapshot) error {
	defer s.shared.clear()
	timelines := map[journal.Container]*Timeline{}
	err := s.db.ReadPeriods(ctx, func(id int64, data []byte) error {
		container, period, err := s.shared.decodePeriod(data)
		if err != nil {
			return err
		}
		if timelines[container] == nil {
			timelines[container] = &Timeline{Container: container}
		}
		period.id, s.lastID = id, id
		timelines[container].Periods = append(timelines[container].Periods, period)
		return nil
	})
	into.Timelines = slices.SortedFunc(maps.Values(timelines), compareTimelines)
	for _, timeline := range into.Timelines {
		timeline.Periods = slices.Clone(timeline.Periods) // It drops the spare room.
		slices.SortStableFunc(timeline.Periods, func(a, b Period) int { return int(a.From - b.From) })
	}
	return err
}

func (s *Store) loadCoverage(ctx context.Context, into *Snapshot) error {
	rows, err := s.db.Coverage(ctx)
	if err != nil {
		return err
	}
	for _, data := range rows {
		coverage, during, err := decodeCoverage(data)
		if err != nil {
			return fmt.Errorf("reading the history: %w", err)
		}
		into.coverage[coverage] = during
	}

	data, err := s.db.Value(ctx, positionKey)
	if len(data) == 0 {
		return err
	}
	return json.Unmarshal(data, &into.position)
}

// Snapshot returns the current history. It costs nothing.
func (s *Store) Snapshot() *Snapshot { return s.current.Load() }

// Checksums returns those of the SBOMs that any period has.
func (s *Snapshot) Checksums() sets.Set[string] {
	checksums := sets.New[string]()
	for _, timeline := range s.Timelines {
		for i := range timeline.Periods {
			checksums.Insert(timeline.Periods[i].Image.Checksum)
		}
	}
	return checksums.Delete("")
}

// CountPeriods returns the number of periods.
func (s *Snapshot) CountPeriods() (count int) {
	for _, timeline := range s.Timelines {
		count += len(timeline.Periods)
	}
	return count
}

func (s *Snapshot) find(container journal.Container) (int, bool) {
	return slices.BinarySearchFunc(s.Timelines, &Timeline{Container: container}, compareTimelines)
}
