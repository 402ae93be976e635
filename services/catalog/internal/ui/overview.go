package ui

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

const topFixes = 5

type overviewData struct {
	Tiles []tile
	// NoTrend says why Trend is nil.
	Trend   *chart
	NoTrend string
	// Fixes is nil for the past.
	Fixes              []topFix
	FixesURL, TrendURL string
	// NoFixes says why there are none.
	NoFixes string
}

// tile is a headline number.
type tile struct {
	Title, Value, URL, Tone string
	Detail                  []part
}

func overviewPage(r *request) (*page, error) {
	var (
		s     *query.Summary
		data  = &overviewData{FixesURL: r.linkAt(catalogapi.When{}, "/fixes"), TrendURL: r.link("/trend")}
		group errgroup.Group
	)
	group.Go(recovering(func() (err error) {
		s, err = r.view.Summarize(r.ctx, r.scope)
		return err
	}))
	group.Go(recovering(func() error { return data.addFixes(r) }))
	group.Go(recovering(func() (err error) {
		if _, data.Trend, err = trendOf(r, partWidth); err != nil {
			data.NoTrend = whyNoChart(err)
		}
		return nil
	}))
	if err := group.Wait(); err != nil {
		return nil, err
	}

	namespaces := namespaceRows(r, s)
	data.Tiles = slices.Concat([]tile{coverageTile(r, s)}, findingTiles(r, s), []tile{
		unknownTile(r, s, namespaces), databaseTile(r, &s.Matching),
	})
	return &page{
		Template: "overview.html", Section: "/", Title: "Overview", Data: data,
		Verdict: verdictOf(r, s),
		Tables:  []*table{namespacesTable(r, namespaces)},
	}, nil
}

// recovering turns a panic into an error. Outside the request's own goroutine, it would end the process.
func recovering(work func() error) func() error {
	return func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v", cause)
			}
		}()
		return work()
	}
}

func (d *overviewData) addFixes(r *request) error {
	if r.isPast() {
		d.NoFixes = "Fixes are for what runs now, and you have chosen an earlier time."
		return nil
	}
	result, err := r.view.SharedFixes(r.ctx, r.scope)
	if err != nil {
		return err
	}
	d.NoFixes = whyNoFixes(result)
	for _, upgrade := range pointersTo(result.Upgrades[:min(len(result.Upgrades), topFixes)]) {
		d.Fixes = append(d.Fixes, newTopFix(r, result, upgrade))
	}
	return nil
}

func coverageTile(r *request, s *query.Summary) tile {
	covered := len(keep(s.Images, hasSBOM))
	t := tile{Title: "Images scanned", URL: r.link("/images", "sbom", "true"), Value: formatNumber(covered)}
	t.Detail = []part{link("of "+plural(len(s.Images), "image"), r.link("/images"))}
	if lacking := len(s.Images) - covered; lacking > 0 {
		t.Tone = "unknown"
		t.Detail = append(t.Detail, link(formatNumber(lacking)+" with no SBOM", r.link("/images", "sbom", "false")))
	}
	return t
}

func findingTiles(r *request, s *query.Summary) []tile {
	exploited := tile{Title: "Known exploited", URL: r.link("/findings", "kev", "true")}
	fixable := tile{Title: "Fixable findings", URL: r.link("/findings", "fixable", "true")}
	exploited.Value, fixable.Value = "?", "?"
	if s.Matching.Database == nil {
		exploited.Tone, exploited.Detail = "unknown", []part{text("Not known without a database")}
		fixable.Tone, fixable.Detail = exploited.Tone, exploited.Detail
		return []tile{exploited, fixable}
	}

	if fixable.Value = formatFindings(&s.Counts, summary.Fixable); s.Counts.Level() == summary.LevelUnknown {
		fixable.Tone = "unknown"
	}
	fixable.Detail = []part{link("of "+plural(s.Counts.With(summary.AnyFinding), "finding"), r.link("/findings"))}
	if s.Excepted > 0 {
		fixable.Detail = append(fixable.Detail, link(formatNumber(s.Excepted)+" excepted",
			r.link("/findings", "excepted", "true")))
	}

	isExploited := func(w *summary.Workload) bool { return w.Counts.Level() == summary.LevelKnownExploited }
	workloads := link("in "+plural(len(keep(s.Workloads, isExploited)), "workload"),
		r.link("/workloads", "worst", "exploited"))
	switch found := s.Counts.With(summary.KnownExploited); {
	case found > 0:
		exploited.Value, exploited.Tone, exploited.Detail = formatNumber(found), "bad", []part{workloads}
	case s.Matching.Database.NoKEV:
		exploited.Tone, exploited.Detail = "unknown", []part{text("The database does not say")}
	case len(s.Missing) > 0:
		exploited.Value = formatFindings(&s.Counts, summary.KnownExploited)
		exploited.Tone, exploited.Detail = "unknown", []part{text("in what could be checked")}
	default:
		exploited.Value, exploited.Tone, exploited.Detail = "0", "good", []part{text("in any workload")}
	}
	return []tile{exploited, fixable}
}

func unknownTile(r *request, s *query.Summary, namespaces []*namespaceRow) tile {
	workloads := len(keep(s.Workloads, func(w *summary.Workload) bool { return w.Counts.Incomplete }))
	unscanned := len(keep(namespaces, func(n *namespaceRow) bool { return n.state != query.Covered }))
	t := tile{Title: "Not fully checked", Value: formatNumber(workloads), URL: r.link("/workloads", "incomplete", "true")}
	if workloads+unscanned > 0 {
		t.Tone = "unknown"
	}
	t.Detail = []part{link("of "+plural(len(s.Workloads), "workload"), r.link("/workloads"))}
	if unscanned > 0 {
		t.Detail = append(t.Detail, link(plural(unscanned, "namespace")+" with gaps",
			r.link("/", "gaps", "true")+"#namespaces"))
	}
	return t
}

func databaseTile(r *request, matching *catalogapi.Matching) tile {
	t := tile{Title: "Database age", Value: "None", Tone: "unknown", URL: r.link("/scans") + "#database"}
	database := matching.Database
	if database == nil {
		t.Detail = []part{text("Nothing can be matched")}
		return t
	}

	t.Value = formatDuration(r.view.Now().Sub(database.Built.Time))
	t.Detail = []part{text("built " + database.Built.UTC().Format(time.DateOnly))}
	switch {
	case matching.Stale:
		t.Detail = append(t.Detail, badge("out of date", "unknown"))
	case database.Sample:
		t.Detail = append(t.Detail, badge("a sample", "unknown"))
	case matching.Problem != "":
		t.Detail = append(t.Detail, badge("not updating", "unknown"))
	default:
		t.Tone = ""
	}
	return t
}
