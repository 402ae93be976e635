package query

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/past"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

// maxTrendPoints is as many as a chart has room for.
const maxTrendPoints = 45

var trendSteps = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 4 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 2 * day, 3 * day, 7 * day, 14 * day,
}

const day = 24 * time.Hour

// Trend says how many workloads had each level at some moments, according to today's advisories and exceptions.
type Trend struct {
	catalogapi.Verdict
	Gaps   catalogapi.Gaps
	Points []TrendPoint
}

// TrendPoint is one second of a Trend.
type TrendPoint struct {
	At time.Time
	// Workloads is indexed by level.
	Workloads [summary.LevelCount]int
	// Unseen is true if the history has a gap then, other than one that the scans leave on purpose.
	Unseen bool
}

// Moments returns evenly spaced round times within a range, followed by its end.
func Moments(r catalogapi.TimeRange) (moments []time.Time) {
	length := r.To.Sub(r.From)
	step := (length/maxTrendPoints + day).Truncate(day)
	if i := slices.IndexFunc(trendSteps, func(step time.Duration) bool { return length/step < maxTrendPoints }); i >= 0 {
		step = trendSteps[i]
	}
	for at := r.From.Add(step - 1).Truncate(step); at.Before(r.To); at = at.Add(step) {
		moments = append(moments, at.UTC())
	}
	return append(moments, r.To.UTC())
}

// Recent returns a time that ends with the given one, or else now. It is as long as given, or starts with the history.
func (v *View) Recent(when catalogapi.When, length time.Duration) (catalogapi.When, error) {
	if when.Since != "" {
		return when, nil
	}
	p := v.past()
	all, _ := p.timeOf(catalogapi.When{}) // Only a time can be wrong.
	asked, err := p.timeOf(when)

	recent := catalogapi.When{Since: fmt.Sprint(int(length/day), "d")}
	if from := asked.To.Add(-length); from.Before(all.From) && !all.From.After(asked.To) {
		recent.Since = all.From.Format(time.RFC3339)
	} else if !when.IsZero() {
		recent.Since = from.Format(time.RFC3339)
	}
	if !when.IsZero() {
		recent.Until = asked.To.Format(time.RFC3339)
	}
	return recent, err
}

// Trend answers a request that has a time. It ignores the request's filters of findings.
func (v *View) Trend(ctx context.Context, request catalogapi.FindingsQuery) (*Trend, error) {
	p := v.past()
	s, err := p.selectRuns(request, past.Request{})
	if err != nil {
		return nil, err
	}
	trend, moments := &Trend{Gaps: s.gaps}, []history.Instant(nil)
	for _, at := range Moments(*s.gaps.Time) {
		unseen := HasGap(&s.gaps, catalogapi.TimeRange{From: at, To: at})
		trend.Points = append(trend.Points, TrendPoint{At: at, Unseen: unseen})
		moments = append(moments, history.At(at))
	}

	runs := s.Where(func(run *past.Run) bool {
		first, end := momentsIn(moments, run.Span)
		return first < end
	})
	levels, err := v.catalog.levels.Of(ctx, s.Selection, runs, p.rating())
	if err != nil {
		return nil, err
	}
	gap := databaseGap(new(v.Database()))
	for i := 0; i < len(levels) && gap != ""; i++ {
		levels[i] = max(levels[i], summary.LevelUnknown)
	}
	for len(runs) > 0 {
		workload := s.Runs[runs[0]].Container
		end := sort.Search(len(runs), func(i int) bool {
			return history.CompareWorkloads(workload, s.Runs[runs[i]].Container) != 0
		})
		trend.addWorkload(moments, s.Selection, runs[:end], levels[:end])
		runs, levels = runs[end:], levels[end:]
	}
	trend.Verdict = inventory.DecidePastImages(s.gaps.Searched+s.gaps.Unsearched, s.gaps)
	if gap != "" {
		trend.Missing = append(trend.Missing, catalogapi.Reason{Kind: "Database", Message: gap})
	}
	return trend, nil
}

// HasGap reports whether a time was not seen. In a question about all namespaces, those that the scans leave out on
// purpose do not count: they are in the verdict, and would hide every other gap.
func HasGap(gaps *catalogapi.Gaps, during catalogapi.TimeRange) bool {
	return len(gaps.UncoveredNamespaces) > 0 || slices.ContainsFunc(gaps.HistoryGaps,
		func(gap catalogapi.HistoryGap) bool {
			counts := gaps.Namespace != "" || !inventory.IsOutOfScope(gap.Kind)
			return counts && !during.To.Before(gap.From) && !during.From.After(gap.To)
		})
}

// momentsIn returns the range of the indexes of the moments whose second a span touches.
func momentsIn(moments []history.Instant, span history.Span) (first, end int) {
	first, _ = slices.BinarySearch(moments, span.From-lastMillisecond)
	end, isAtEnd := slices.BinarySearch(moments, span.To)
	if isAtEnd {
		end++
	}
	return first, end
}

func (t *Trend) addWorkload(moments []history.Instant, s *past.Selection, runs []int, levels []summary.Level) {
	// worst holds one more than the level, and zero if the workload did not run.
	worst := make([]summary.Level, len(moments))
	for i, run := range runs {
		for at, end := momentsIn(moments, s.Runs[run].Span); at < end; at++ {
			worst[at] = max(worst[at], levels[i]+1)
		}
	}
	for at, level := range worst {
		if level > 0 {
			t.Points[at].Workloads[level-1]++
		}
	}
}

func (p *pastView) rating() past.Rating {
	var rules []string
	reports := currentReports{p.catalog.Findings.Snapshot()}
	database := reports.Matching(p.now).Database
	if database != nil {
		rules = append(rules, database.ID)
	}
	for _, e := range p.state.Exceptions {
		rules = append(rules, fmt.Sprintln(e.Namespace, e.Name, e.UID, e.Generation, p.now.Before(e.Spec.ExpiresAt.Time)))
	}
	exceptions := past.Exceptions{Set: p.exceptions, Now: p.now}
	return past.Rating{
		Exceptions: exceptions,
		Rules:      strings.Join(sortedUnique(rules), ""),
		IsMatched:  p.isMatched(database),
		Hides:      hidesAnyFinding,
		Shortcut:   func(s *past.Selection, run int) (summary.Level, bool) { return reports.levelOf(s, run, exceptions) },
	}
}

// isMatched returns a function that reports whether an archived SBOM's findings are from a database, which may be nil.
func (v *View) isMatched(database *catalogapi.VulnerabilityDatabase) func(*archive.SBOM) bool {
	progress := v.catalog.Archive.Progress()
	return func(stored *archive.SBOM) bool {
		return database != nil && progress.Covers(stored, database.ID) && stored.Problem == ""
	}
}
