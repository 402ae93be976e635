package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

const (
	// maxDelay is how old the watcher's last confirmation may be, for the time since then to count as seen. It confirms
	// every two or three seconds.
	maxDelay = 10 * time.Second
	// deletionLag is how much later than a scan the watcher may record that a namespace has gone.
	deletionLag Instant = 2000
)

// Namespace is a namespace and its lifetime.
type Namespace struct {
	journal.Namespace
	Span
}

// Namespaces returns every namespace that the watcher has seen, sorted by name and time.
func (s *Snapshot) Namespaces() (namespaces []Namespace) {
	for coverage, during := range s.coverage {
		if coverage.Level == journal.Exists {
			lifetime := Span{From: during[0].From, To: during[len(during)-1].To}
			namespaces = append(namespaces, Namespace{Namespace: coverage.Namespace, Span: lifetime})
		}
	}
	slices.SortFunc(namespaces, func(a, b Namespace) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.From, b.From))
	})
	return namespaces
}

// IsCurrent reports whether the watcher has confirmed the history up to a moment ago.
func (s *Snapshot) IsCurrent(now time.Time) bool {
	return now.Sub(s.position.Through).Abs() <= maxDelay && !s.position.Incomplete
}

// Through returns the last moment that the watcher has confirmed.
func (s *Snapshot) Through() Instant { return At(s.position.Through) }

// Start returns the first moment that the watcher saw, or Open if it has seen none.
func (s *Snapshot) Start() Instant {
	if watching := s.coverage[journal.Coverage{Level: journal.Watching}]; len(watching) > 0 {
		return watching[0].From
	}
	return Open
}

// Question describes what an answer needs to have been seen.
type Question struct {
	// Span does not include its To.
	Span
	Now time.Time
	// Namespaces lists the namespaces to check. If All is true, there should have been no others.
	Namespaces []Namespace
	All        bool
	// Counts reports whether the answer includes what a scan saw in a namespace.
	Counts func(scan types.UID, namespace journal.Namespace) bool
	// IsTargeted reports whether any scan is meant to cover a namespace now.
	IsTargeted func(journal.Namespace) bool
}

// Gaps returns the parts of a question that the history does not cover, in order of time.
func (s *Snapshot) Gaps(q Question) []catalogapi.HistoryGap {
	asked := spans{q.Span}
	if !q.All && len(q.Namespaces) > 0 {
		// Nothing ran in a namespace before it was created.
		oldest := slices.MinFunc(q.Namespaces, func(a, b Namespace) int { return cmp.Compare(a.From, b.From) })
		asked = asked.minus(spans{{From: min(q.From, 0), To: oldest.From}})
	}
	watching := s.coverage[journal.Coverage{Level: journal.Watching}]
	if !s.IsCurrent(q.Now) {
		watching = watching.endedAt(min(s.Through(), At(q.Now.Add(-maxDelay))))
	}

	found := gapSet{}
	unseen := found.take(catalogapi.GapBeforeHistory, "", asked.minus(watching), spans{{From: q.From, To: s.Start()}})
	found.take(catalogapi.GapWatcherStopped, "", unseen, unseen)
	s.addScanGaps(found, &q, asked.within(watching))
	return found.list()
}

// countedCoverage returns a function that gives the spans in which the scans that count had a level in a namespace.
func (s *Snapshot) countedCoverage(q *Question) func(journal.Level, journal.Namespace) spans {
	// byName has the coverage of all namespaces under "".
	byName := map[string][]journal.Coverage{}
	for coverage := range s.coverage {
		byName[coverage.Namespace.Name] = append(byName[coverage.Namespace.Name], coverage)
	}
	return func(level journal.Level, namespace journal.Namespace) (all spans) {
		for _, c := range slices.Concat(byName[""], byName[namespace.Name]) {
			isSame := c.Namespace.UID == "" || namespace.UID == "" || c.Namespace.UID == namespace.UID
			if c.Level == level && isSame && (c.Scan == "" || q.Counts(c.Scan, namespace)) {
				all = append(all, s.coverage[c]...)
			}
		}
		return all.plus()
	}
}

func (s *Snapshot) addScanGaps(found gapSet, q *Question, seen spans) {
	spansOf := s.countedCoverage(q)
	for _, namespace := range q.Namespaces {
		lifetime := namespace.Span
		if lifetime.To != Open {
			lifetime.To -= deletionLag
		}
		during := func(level journal.Level) spans { return spansOf(level, namespace.Namespace) }
		rest := found.take(catalogapi.GapHistoryFull, namespace.Name, seen.within(spans{lifetime}), during(journal.Dropped))
		if rest = rest.minus(during(journal.Full)); len(rest) == 0 {
			continue
		}
		rest = found.take(catalogapi.GapScanSuspended, namespace.Name, rest, during(journal.Suspended))
		rest = found.take(catalogapi.GapScanBlocked, namespace.Name, rest, during(journal.Blocked))
		rest = found.take(catalogapi.GapPartlyCovered, namespace.Name, rest, during(journal.Partial))
		kind := catalogapi.GapNotCovered
		if q.IsTargeted(namespace.Namespace) || len(during(journal.Full))+len(during(journal.Partial)) > 0 {
			kind = catalogapi.GapNotYetCovered
		}
		found.take(kind, namespace.Name, rest, rest)
	}

	if q.All || slices.ContainsFunc(q.Namespaces, func(n Namespace) bool { return n.To != Open }) {
		dropped := s.coverage[journal.Coverage{Level: journal.Dropped, Namespace: deletedNamespaces}]
		found.take(catalogapi.GapHistoryFull, deletedNamespaces.Name, seen, dropped)
	}
	if q.All {
		unknown := seen.minus(spansOf(journal.Listing, journal.Namespace{})).minus(spansOf(journal.Full, journal.Namespace{}))
		found.take(catalogapi.GapNamespacesUnknown, "", unknown, unknown)
	}
}

// gapSet holds the namespaces that have each gap.
type gapSet map[gapKey][]string

type gapKey struct {
	kind catalogapi.HistoryGapKind
	Span
}

// take adds the part of some spans that has a cause, and returns the rest.
func (g gapSet) take(kind catalogapi.HistoryGapKind, namespace string, from, cause spans) spans {
	for _, span := range from.within(cause) {
		key := gapKey{kind: kind, Span: span}
		g[key] = append(g[key], namespace)
	}
	return from.minus(cause)
}

func (g gapSet) list() (gaps []catalogapi.HistoryGap) {
	byTime := func(a, b gapKey) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.kind, b.kind))
	}
	for _, key := range slices.SortedFunc(maps.Keys(g), byTime) {
		gap := catalogapi.HistoryGap{Kind: key.kind, TimeRange: key.Seconds()}
		if g[key][0] != "" {
			gap.Namespaces = slices.Compact(slices.Sorted(slices.Values(g[key])))
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

// Seconds returns the first and the last second that a span has a part of, not counting its To.
func (s Span) Seconds() catalogapi.TimeRange {
	return catalogapi.TimeRange{From: s.From.Time().Truncate(time.Second), To: (s.To - 1).Time().Truncate(time.Second)}
}
