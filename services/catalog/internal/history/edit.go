package history

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// maxUnsavedTime is how far the confirmed time may move without a write. The journal's Lease has it too.
const maxUnsavedTime = time.Minute

// edit is a change that is not visible yet.
type edit struct {
	*Store
	base *Snapshot
	// timelines and coverage hold the copies that may have been changed.
	timelines map[journal.Container]*Timeline
	coverage  map[journal.Coverage]spans
	position  position
}

// change makes an edit, stores it in one transaction, and then publishes it.
func (s *Store) change(ctx context.Context, makeEdit func(*edit)) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	base := s.Snapshot()
	e := &edit{Store: s, base: base, position: base.position}
	e.timelines, e.coverage = map[journal.Container]*Timeline{}, map[journal.Coverage]spans{}
	makeEdit(e)

	rows := e.rows()
	if e.position.isFarFrom(s.saved) || len(rows.Periods)+len(rows.Coverage) > 0 {
		if err := s.db.ChangePeriods(ctx, rows); err != nil {
			return err
		}
		s.saved = e.position
	}
	s.current.Store(e.snapshot(len(rows.Periods) > 0))
	return nil
}

func (p position) isFarFrom(saved position) bool {
	return CompareBatches(p.Confirmation, saved.Confirmation) != 0 || p.Incomplete != saved.Incomplete ||
		p.Through.Sub(saved.Through) > maxUnsavedTime
}

// timeline returns the copy of a container's timeline that may be changed.
func (e *edit) timeline(container journal.Container) *Timeline {
	if e.timelines[container] == nil {
		copied := &Timeline{Container: container}
		if i, found := e.base.find(container); found {
			copied.Container, copied.Periods = e.base.Timelines[i].Container, slices.Clone(e.base.Timelines[i].Periods)
		}
		e.timelines[container] = copied
	}
	return e.timelines[container]
}

// timelinesWith returns the copies of the timelines that have a period which passes the test.
func (e *edit) timelinesWith(test func(*Timeline, *Period) bool) (found []*Timeline) {
	passes := func(t *Timeline) bool { return t.has(func(p *Period) bool { return test(t, p) }) }
	for _, timeline := range e.base.Timelines {
		if passes(timeline) {
			e.timeline(timeline.Container)
		}
	}
	for _, timeline := range e.timelines {
		if passes(timeline) {
			found = append(found, timeline)
		}
	}
	return found
}

func (e *edit) spansOf(coverage journal.Coverage) spans {
	if during, ok := e.coverage[coverage]; ok {
		return during
	}
	return e.base.coverage[coverage]
}

// editCoverage replaces the spans of every coverage.
func (e *edit) editCoverage(replace func(journal.Coverage, spans) spans) {
	all := maps.Clone(e.base.coverage)
	maps.Copy(all, e.coverage)
	for coverage, during := range all {
		if next := replace(coverage, during); !slices.Equal(next, during) {
			e.coverage[coverage] = next
		}
	}
}

// rows returns the rows that differ from the base, and gives each new period its ID.
func (e *edit) rows() storage.PeriodsChange {
	rows := storage.PeriodsChange{
		Periods:  map[int64][]byte{},
		Coverage: map[string][]byte{},
		Values:   map[string][]byte{positionKey: encode(&e.position)},
	}
	for container, timeline := range e.timelines {
		var before []Period
		if i, found := e.base.find(container); found {
			before = e.base.Timelines[i].Periods
		}
		timeline.join()
		e.addPeriodRows(rows.Periods, timeline, before)
	}
	for coverage, during := range e.coverage {
		key := string(encode(&coverage))
		if rows.Coverage[key] = nil; len(during) > 0 {
			rows.Coverage[key] = encodeCoverage(coverage, during)
		}
	}
	return rows
}

func (e *edit) addPeriodRows(rows map[int64][]byte, timeline *Timeline, before []Period) {
	after := timeline.Periods
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	stored := make(map[int64]*Period, len(before))
	for i := range before {
		stored[before[i].id] = &before[i]
	}

	for i := range after {
		period := &after[i]
		if period.id == 0 {
			e.lastID++
			period.id = e.lastID
		}
		if previous := stored[period.id]; previous == nil || *previous != *period {
			rows[period.id] = encodePeriod(&timeline.Container, period)
		}
		delete(stored, period.id)
	}
	for id := range stored {
		rows[id] = nil
	}
}

func (e *edit) snapshot(periodsChanged bool) *Snapshot {
	next := *e.base
	next.position = e.position
	if len(e.coverage) > 0 {
		next.coverage = maps.Clone(next.coverage)
		maps.Copy(next.coverage, e.coverage)
		maps.DeleteFunc(next.coverage, func(_ journal.Coverage, during spans) bool { return len(during) == 0 })
	}
	if !periodsChanged {
		return &next
	}

	next.Generation++
	next.Timelines = make([]*Timeline, 0, len(e.base.Timelines)+len(e.timelines))
	copied := 0
	for _, timeline := range slices.SortedFunc(maps.Values(e.timelines), compareTimelines) {
		i, replaces := e.base.find(timeline.Container)
		next.Timelines, copied = append(next.Timelines, e.base.Timelines[copied:i]...), i
		if replaces {
			copied++
		}
		if len(timeline.Periods) > 0 {
			timeline.Periods = slices.Clone(timeline.Periods) // It drops the spare room.
			next.Timelines = append(next.Timelines, timeline)
		}
	}
	next.Timelines = append(next.Timelines, e.base.Timelines[copied:]...)
	return &next
}
