package history

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/scope"
)

// scanState is what the journal has been told about one scan.
type scanState struct {
	uid        types.UID
	generation int64
	level      journal.Level
	namespaces []Namespace
	// steadySince is when the scan's spec, its level or its informers last changed.
	steadySince time.Time
	interrupted bool
	coverage    openCoverage

	runs *scope.Runs
	// open holds the runs that have started and not ended.
	open map[journal.Run]scope.LiveRun
}

func newScanState(uid types.UID) *scanState {
	return &scanState{
		uid: uid, namespaces: []Namespace{}, coverage: openCoverage{},
		runs: &scope.Runs{}, open: map[journal.Run]scope.LiveRun{},
	}
}

func (s *scanState) observe(out *changes, seen *Observation, runs *scope.Runs, now time.Time) {
	wasEdited := seen.Generation != s.generation
	if wasEdited || seen.Level != s.level {
		s.steadySince = now
	}
	s.generation, s.level = seen.Generation, seen.Level
	// A blocked scan says something only about what it has covered. It may not be authorized for what it names.
	if seen.Level != journal.Blocked {
		s.namespaces = seen.Namespaces
	}
	s.coverage.replace(out, s.wantedCoverage(now), now)

	lastEnds := s.addEnded(out, runs)
	for run, open := range s.open {
		if _, isLive := runs.Live[run]; isLive {
			continue
		}
		end, hasEnded := lastEnds[run]
		if !hasEnded {
			end = now
		}
		// Otherwise its pods have only left the scan's scope.
		wasReplaced := runs.Containers.Has(run.Container) && !wasEdited
		s.end(out, run, open, end, !hasEnded && !wasReplaced)
	}
	for run, live := range runs.Live {
		s.keepOpen(out, run, live, now)
	}
	s.runs = runs
}

// addEnded records the pods that came and went unseen. It returns when each run's last newly ended pod ended.
func (s *scanState) addEnded(out *changes, runs *scope.Runs) map[journal.Run]time.Time {
	lastEnds := map[journal.Run]time.Time{}
	var unseen []journal.RunChange
	for ended, owner := range runs.Ended {
		if _, known := s.runs.Ended[ended]; known {
			continue
		}
		if ended.To.After(lastEnds[ended.Run]) {
			lastEnds[ended.Run] = ended.To
		}
		if open, isOpen := s.open[ended.Run]; !isOpen || ended.To.Before(open.Since) {
			unseen = append(unseen, journal.RunChange{Run: ended.Run, Owner: owner, Span: ended.Span})
		}
	}
	slices.SortFunc(unseen, func(a, b journal.RunChange) int { return a.From.Compare(b.From) })
	out.runs = append(out.runs, unseen...)
	return lastEnds
}

func (s *scanState) end(out *changes, run journal.Run, open scope.LiveRun, at time.Time, isUnknown bool) {
	if at.Before(open.Since) {
		at = open.Since
	}
	delete(s.open, run)
	out.runs = append(out.runs, journal.RunChange{Run: run, Span: journal.Span{To: at}, EndUnknown: isUnknown})
}

// keepOpen starts a run, or starts it again if its owner has changed.
func (s *scanState) keepOpen(out *changes, run journal.Run, live scope.LiveRun, now time.Time) {
	if open, isOpen := s.open[run]; isOpen {
		// The pods of a deleted workload stay with its owner while they terminate.
		if open.Owner == live.Owner || (open.HasWorkload && !live.HasWorkload) {
			open.HasWorkload = open.HasWorkload || live.HasWorkload
			s.open[run] = open
			return
		}
		s.end(out, run, open, now, false)
		live.Since = now
	}
	s.open[run] = live
	out.runs = append(out.runs, journal.RunChange{Run: run, Owner: live.Owner, Span: journal.Span{From: live.Since}})
}

func (s *scanState) wantedCoverage(now time.Time) map[journal.Coverage]time.Time {
	coverage := journal.Coverage{Level: s.level, Scan: s.uid}
	if s.interrupted {
		coverage.Level = journal.Blocked
	}
	if s.namespaces == nil {
		return map[journal.Coverage]time.Time{coverage: now}
	}

	wanted := make(map[journal.Coverage]time.Time, len(s.namespaces))
	for _, namespace := range s.namespaces {
		coverage.Namespace = namespace.Namespace
		wanted[coverage] = now
		// The informers were already watching when this namespace was made, and still have all its pods. Its time has
		// been rounded down to a second.
		if namespace.Created.Add(time.Second).After(s.steadySince) && now.Sub(namespace.Created) < informers.MaxLag {
			wanted[coverage] = namespace.Created
		}
	}
	return wanted
}

// setInterrupted records the time from lastGood until a later call with false as a gap.
func (s *scanState) setInterrupted(out *changes, interrupted bool, lastGood, now time.Time) {
	if s.interrupted == interrupted {
		return
	}
	s.interrupted, s.steadySince = interrupted, now
	if interrupted {
		now = lastGood
	}
	s.coverage.replace(out, s.wantedCoverage(now), now)
}

// repeat reports again all that is open, and the pods that ended recently.
func (s *scanState) repeat(out *changes) {
	coverage := maps.Clone(s.coverage)
	clear(s.coverage)
	s.coverage.replace(out, coverage, time.Time{})

	for ended, owner := range s.runs.Ended {
		out.runs = append(out.runs, journal.RunChange{Run: ended.Run, Owner: owner, Span: ended.Span})
	}
	for run, open := range s.open {
		out.runs = append(out.runs, journal.RunChange{Run: run, Owner: open.Owner, Span: journal.Span{From: open.Since}})
	}
}
