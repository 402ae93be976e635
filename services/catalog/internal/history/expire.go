package history

import (
	"context"
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/journal"
)

// A CronJob that runs every minute would have half a million periods a year. Once they are old, those with short pauses
// between them are joined.
const (
	joinAfter      = 7 * 24 * time.Hour
	maxJoinedPause = Instant(time.Hour / time.Millisecond)
)

// Limits bounds the history.
type Limits struct {
	// Retention is how long a period is kept after its end.
	Retention time.Duration
	// MaxPeriods bounds the catalog's memory. What was seen of each namespace counts as one too.
	MaxPeriods int
}

// Expire drops the periods that are past their retention. If too many remain, it drops the oldest that have ended in
// the namespace that has the most, so that no namespace can push out another's history. All deleted namespaces count as
// one. It returns the number that it dropped in that way.
func (s *Store) Expire(ctx context.Context, limits Limits, now time.Time) (droppedEarly int, err error) {
	now = now.Truncate(time.Hour) // So most calls change nothing.
	cutoff, joinBefore := At(now.Add(-limits.Retention)), At(now.Add(-joinAfter))
	err = s.change(ctx, func(e *edit) {
		hasExpired := func(p Period) bool { return p.To < cutoff }
		for _, timeline := range e.timelinesWith(func(_ *Timeline, p *Period) bool { return hasExpired(*p) }) {
			timeline.Periods = slices.DeleteFunc(timeline.Periods, hasExpired)
		}
		e.editCoverage(func(coverage journal.Coverage, during spans) spans {
			if coverage.Level == journal.Watching {
				return during.minus(spans{{To: cutoff}})
			}
			return slices.DeleteFunc(slices.Clone(during), func(span Span) bool { return span.To < cutoff })
		})
		e.joinRuns(joinBefore)
	})

	for excess := s.Snapshot().CountPeriods() + len(s.Snapshot().coverage) - limits.MaxPeriods; err == nil && excess > 0; {
		dropped := 0
		if err = s.change(ctx, func(e *edit) { dropped = e.dropOldest(excess) }); dropped == 0 {
			break
		}
		excess, droppedEarly = excess-dropped, droppedEarly+dropped
	}
	return droppedEarly, err
}

func (e *edit) joinRuns(before Instant) {
	canJoin := func(a, b *Period) bool {
		return b.To < before && b.From-a.To < maxJoinedPause && a.Image.isSame(b.Image) && a.Owner == b.Owner
	}
	for _, original := range e.base.Timelines {
		isDue := false
		for i := 1; original.Kind == "CronJob" && i < len(original.Periods) && !isDue; i++ {
			isDue = canJoin(&original.Periods[i-1], &original.Periods[i])
		}
		if !isDue {
			continue
		}

		timeline := e.timeline(original.Container)
		joined := timeline.Periods[:0]
		for _, period := range timeline.Periods {
			if last := len(joined) - 1; last >= 0 && canJoin(&joined[last], &period) {
				period.Intermittent = true
				joined[last].extend(&period)
			} else {
				joined = append(joined, period)
			}
		}
		timeline.Periods = joined
	}
}

// deletedNamespaces stands for all of them in a journal.Dropped.
var deletedNamespaces = journal.Namespace{Name: "deleted namespaces"}

// groupOf returns the namespace itself, or deletedNamespaces.
func (s *Snapshot) groupOf(namespace journal.Namespace) journal.Namespace {
	during := s.coverage[journal.Coverage{Level: journal.Exists, Namespace: namespace}]
	if len(during) > 0 && !during.isOpen() {
		return deletedNamespaces
	}
	return namespace
}

// largestGroup returns the group that has the most that has ended, with the sorted ends.
func (s *Snapshot) largestGroup() (largest journal.Namespace, _ []Instant) {
	ends := map[journal.Namespace][]Instant{}
	add := func(group journal.Namespace, end Instant) {
		if end == Open {
			return
		}
		if ends[group] = append(ends[group], end); len(ends[group]) > len(ends[largest]) {
			largest = group
		}
	}
	for _, timeline := range s.Timelines {
		group := s.groupOf(timeline.Namespace)
		for i := range timeline.Periods {
			add(group, timeline.Periods[i].To)
		}
	}
	for coverage, during := range s.coverage {
		if s.groupOf(coverage.Namespace) == deletedNamespaces && coverage.Level != journal.Dropped {
			add(deletedNamespaces, during[len(during)-1].To)
		}
	}
	slices.Sort(ends[largest])
	return largest, ends[largest]
}

// dropOldest drops about count periods of one group, but no more than half of them.
func (e *edit) dropOldest(count int) (dropped int) {
	group, ends := e.base.largestGroup()
	if len(ends) == 0 {
		return 0
	}
	cutoff := ends[min(count-1, len(ends)/2)]
	isOld := func(t *Timeline, p *Period) bool { return p.To <= cutoff && e.base.groupOf(t.Namespace) == group }
	for _, timeline := range e.timelinesWith(isOld) {
		timeline.Periods = slices.DeleteFunc(timeline.Periods, func(p Period) bool { return isOld(timeline, &p) })
	}
	for coverage, during := range e.base.coverage {
		isInGroup := group == deletedNamespaces && e.base.groupOf(coverage.Namespace) == group
		if isInGroup && coverage.Level != journal.Dropped && during[len(during)-1].To <= cutoff {
			e.coverage[coverage] = nil
		}
	}

	gap := journal.Coverage{Level: journal.Dropped, Namespace: group}
	e.coverage[gap] = e.spansOf(gap).plus(Span{From: 1, To: cutoff + 1})
	dropped, _ = slices.BinarySearch(ends, cutoff+1)
	return dropped
}
