package ui

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/timerange"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

const timelineDays = 90

// exposureOver returns the answer with the advisory's windows.
func exposureOver(r *request, asked *query.FindingsAnswer) (*query.FindingsAnswer, error) {
	if r.scope.Since != "" {
		return asked, nil
	}
	scope, err := r.recent(timelineDays)
	if err != nil {
		return nil, err
	}
	return r.view.Affected(r.ctx, scope)
}

// timelineOf counts a workload in every bar that one of its windows touches, so that a short one is not missed.
func timelineOf(r *request, answer *query.FindingsAnswer) (*chart, error) {
	var bars []chartBar
	from := answer.Time.From
	for _, to := range query.Moments(*answer.Time) {
		during := catalogapi.TimeRange{From: from, To: to}
		open, excepted := exposedDuring(answer.Windows, during)
		when := catalogapi.When{Since: from.UTC().Format(time.RFC3339), Until: to.Format(time.RFC3339)}
		bars = append(bars, chartBar{
			at: to, values: []int{open, excepted}, Unseen: query.HasGap(&answer.Gaps, during),
			Title: plural(open+excepted, "workload") + " " + timerange.Describe(during), URL: r.with(whenParams(when)...),
		})
		from = to.Add(time.Second)
	}

	c, err := newChart(fullWidth, *answer.Time, []string{"critical", "plain"}, bars)
	if err == nil {
		c.Legend = []legendEntry{{Title: "Exposed workloads", Tone: "critical"}, {Title: "Excepted", Tone: "plain"}}
	}
	return c, err
}

// exposedDuring counts workloads. Their windows follow each other.
func exposedDuring(windows []catalogapi.Window, during catalogapi.TimeRange) (open, excepted int) {
	var last *catalogapi.Window
	lastIsOpen := false
	for i := range windows {
		w := &windows[i]
		if w.From.After(during.To) || (!w.To.IsZero() && w.To.Before(during.From)) {
			continue
		}
		if last == nil || last.Workload != w.Workload || last.Namespace != w.Namespace {
			last, lastIsOpen = w, false
			excepted++
		}
		if w.Exception == "" && !lastIsOpen {
			lastIsOpen, open, excepted = true, open+1, excepted-1
		}
	}
	return open, excepted
}

func windowsTable(r *request, answer *query.FindingsAnswer) *table {
	type row = *catalogapi.Window
	length := func(w row) time.Duration { return cmp.Or(w.To, r.view.Now()).Sub(w.From) }
	columns := slices.Concat(
		workloadColumns(r, func(w row) summary.WorkloadKey { return keyNamed(w.Namespace, w.Workload, w.NamespaceDeleted) }),
		[]column[row]{ownerColumn(r, func(w row) []string { return w.Owners })},
		spanColumns(r, func(w row) summary.Span { return spanOf(&w.Period) }),
		[]column[row]{
			{Key: "first_known", Title: "First known", Time: func(w row) time.Time { return w.FirstKnown }},
			{
				Key: "seconds", Title: "Exposed for", Class: "wide",
				Number: func(w row) float64 { return length(w).Truncate(time.Second).Seconds() },
				Cell: func(w row) cell {
					c := cellOf(text(formatDuration(length(w)))).below(windowRemarks(w)...)
					c.Bar = barOf(&w.Period, answer.Time)
					return c
				},
			},
			{Key: "packages", Text: func(w row) string { return joined(w.Packages) }},
			{Key: "remarks", Text: func(w row) string { return joinedParts(windowRemarks(w)) }},
		})

	t := newTable(r, tableSpec[row]{
		ID: "windows", Title: "Windows of exposure", Noun: "window", IsSecondary: true, PageSize: 25, Order: "-from",
		Rows: pointersTo(answer.Windows), Columns: columns,
		Empty: "No window was recorded. Choose a longer time to look further back.",
	})
	words := headlines{yes: "Exposed", no: "Not exposed", isAlarm: true, excepted: answer.Excepted}
	t.Verdict = newVerdict(r, answer.Verdict, words)
	return t
}

func windowRemarks(w *catalogapi.Window) []part {
	parts := periodRemarks(&w.Period)
	if !w.ScannedByTag.IsZero() {
		parts = append(parts, badge("known by tag", "unknown"))
	}
	if w.Exception != "" {
		parts = append(parts, badge("excepted", "plain"))
	}
	return parts
}

func periodRemarks(period *catalogapi.Period) (parts []part) {
	if period.EndUnknown {
		parts = append(parts, badge("end not seen", "unknown"))
	}
	if period.Intermittent {
		parts = append(parts, badge("with pauses", "plain"))
	}
	return parts
}

func barOf(period *catalogapi.Period, within *catalogapi.TimeRange) *bar {
	const minWidth = 1
	position := func(t time.Time) float64 {
		share := t.Sub(within.From).Seconds() / max(within.To.Sub(within.From).Seconds(), 1)
		return math.Round(1000*min(max(share, 0), 1)) / 10
	}
	start, end := min(position(period.From), 100-minWidth), position(cmp.Or(period.To, within.To))
	return &bar{Start: start, Width: math.Round(10*max(end-start, minWidth)) / 10}
}
