package ui

import (
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/timerange"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

const trendDays = 30

func trendOf(r *request, size chartSize) (*query.Trend, *chart, error) {
	scope, err := r.recent(trendDays)
	if err != nil {
		return nil, nil, err
	}
	trend, err := r.view.Trend(r.ctx, scope)
	if err != nil {
		return nil, nil, err
	}

	var (
		tones  []string
		legend []legendEntry
		bars   []chartBar
	)
	latest := &trend.Points[len(trend.Points)-1]
	for level, described := range slices.Backward(levels[:]) {
		tones = append(tones, described.tone)
		if !r.isRated(level) {
			continue
		}
		legend = append(legend, legendEntry{
			Title: described.title, Tone: described.tone,
			Latest: count(latest.Workloads[level], r.workloadsAt(latest, described.key)),
		})
	}
	for _, point := range pointersTo(trend.Points) {
		bars = append(bars, r.trendBar(point))
	}
	c, err := newChart(size, *trend.Gaps.Time, tones, bars)
	if err == nil {
		c.Legend = legend
	}
	return trend, c, err
}

// isRated reports whether the database could give a workload a level.
func (r *request) isRated(level int) bool {
	return level != int(summary.LevelKnownExploited) || r.knowsExploits()
}

func (r *request) trendBar(point *query.TrendPoint) chartBar {
	b := chartBar{at: point.At, Unseen: point.Unseen, Title: timerange.Format(point.At), URL: r.workloadsAt(point, "")}
	for level, described := range slices.Backward(levels[:]) {
		if b.values = append(b.values, point.Workloads[level]); point.Workloads[level] > 0 {
			b.Title += "\n" + described.title + ": " + formatNumber(point.Workloads[level])
		}
	}
	if point.Unseen {
		b.Title += "\nNot everything was seen."
	}
	return b
}

func (r *request) workloadsAt(point *query.TrendPoint, worst string) string {
	return r.linkAt(catalogapi.When{At: point.At.Format(time.RFC3339)}, "/workloads", "worst", worst)
}

func trendPage(r *request) (*page, error) {
	trend, c, err := trendOf(r, fullWidth)
	if err != nil {
		return nil, err
	}
	type row = *query.TrendPoint
	columns := []column[row]{{
		Key: "time", Title: "Time", Class: "wide",
		Time: func(point row) time.Time { return point.At },
		Text: func(point row) string { return point.At.Format(time.RFC3339) },
		Cell: func(point row) cell { return cellOf(link(timerange.Format(point.At), r.workloadsAt(point, ""))) },
	}}
	for level, described := range slices.Backward(levels[:]) {
		counted := countColumn(described.key, described.title,
			func(point row) int { return point.Workloads[level] },
			func(point row) string { return r.workloadsAt(point, described.key) })
		columns = append(columns, unknownIf(counted, func(row) bool { return !r.isRated(level) }))
	}
	seen := func(point row) part {
		if point.Unseen {
			return badge("Has a gap", "unknown")
		}
		return faint("Complete")
	}
	columns = append(columns, partColumn("history", "History", seen))

	spec := tableSpec[row]{ID: "trend", Noun: "moment", Rows: pointersTo(trend.Points), Order: "-time", Columns: columns}
	return &page{
		Template: "trend.html", Section: "/", Title: "Workloads by their worst finding", Data: c,
		Verdict: newVerdict(r, trend.Verdict, headlines{yes: "Recorded", no: "Nothing ran"}),
		Tables:  []*table{newTable(r, spec)},
	}, nil
}
