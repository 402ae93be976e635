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
	// MaxPeriods bounds the catalog's memory.
	MaxPeriods int
}

// Expire drops the periods that are past their retention. If too many remain, it drops the oldest that have ended in
// the namespace that has the most, so that no namespace can push out another's history. It returns their number.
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

	for excess := s.Snapshot().CountPeriods() - limits.MaxPeriods; err == nil && excess > 0; {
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

// dropOldest drops about count periods of one namespace, but no more than half of them.
func (e *edit) dropOldest(count int) (dropped int) {
	ends := map[journal.Namespace][]Instant{}
	var largest journal.Namespace
	for _, timeline := range e.base.Timelines {
		for i := range timeline.Periods {
			if end := timeline.Periods[i].To; end != Open {
				ends[timeline.Namespace] = append(ends[timeline.Namespace], end)
			}
		}
		if len(ends[timeline.Namespace]) > len(ends[largest]) {
			largest = timeline.Namespace
		}
	}
	if len(ends[largest]) == 0 {
		return 0
	}

	slices.Sort(ends[largest])
	cutoff := ends[largest][min(count-1, len(ends[largest])/2)]
	isOld := func(t *Timeline, p *Period) bool { return t.Namespace == largest && p.To <= cutoff }
	for _, timeline := range e.timelinesWith(isOld) {
		dropped += len(timeline.Periods)
		timeline.Periods = slices.DeleteFunc(timeline.Periods, func(p Period) bool { return isOld(timeline, &p) })
		dropped -= len(timeline.Periods)
	}
	e.coverage[journal.Coverage{Level: journal.Dropped, Namespace: largest}] = spans{{From: 1, To: cutoff + 1}}
	return dropped
}
