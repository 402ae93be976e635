package ui

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

func scansPage(r *request) (*page, error) {
	s, err := r.view.Summarize(r.ctx, r.scope)
	if err != nil {
		return nil, err
	}
	exceptions, err := r.view.Exceptions(r.scope.Namespace)
	if err != nil && !r.isPast() { // A namespace that has been deleted has none.
		return nil, err
	}

	complete := keep(s.Images, func(image *summary.Image) bool { return !image.Counts.Incomplete })
	answer := catalogapi.Verdict{Answer: catalogapi.No, Missing: s.Missing, Notes: s.Notes}
	answer.Summary = fmt.Sprintf("%s of %s could be checked in full.",
		formatNumber(len(complete)), plural(len(s.Images), "image"))
	if len(s.Missing) > 0 {
		answer.Answer = catalogapi.NotCertain
	}
	return &page{
		Template: "scans.html", Section: "/scans", Title: "Scans", Data: databaseFacts(r, &s.Matching),
		Verdict: newVerdict(r, answer, headlines{no: "Complete"}),
		Tables:  []*table{scansTable(r), uncheckedTable(r, s), exceptionsTable(r, exceptions)},
	}, nil
}

func databaseFacts(r *request, matching *catalogapi.Matching) (facts []fact) {
	if database := matching.Database; database != nil {
		built := []part{timePart(database.Built.Time), faint(formatDuration(r.view.Now().Sub(database.Built.Time)) + " ago")}
		if matching.Stale {
			built = append(built, badge("out of date", "unknown"))
		}
		if database.Sample {
			built = append(built, badge("a sample, with only a few advisories", "unknown"))
		}
		facts = []fact{{"Built", built}, {"Source", []part{code(database.Source)}}}
	}
	if matching.Problem != "" {
		facts = append(facts, fact{"Problem", []part{text(matching.Problem)}})
	}
	return facts
}

func scansTable(r *request) *table {
	type row = *catalogapi.Scan
	imagesOf := func(pairs ...string) func(row) string {
		return func(s row) string { return withParams("/images", url.Values{}, append(pairs, "scan", s.ID())) }
	}
	t := newTable(r, tableSpec[row]{
		ID: "scans", Title: "NamespaceScans", Noun: "scan", Rows: pointersTo(r.view.ScansOf(r.scope.Namespace)), PageSize: 25,
		Empty: "No NamespaceScan that you may see covers this. " + applyAScan,
		Columns: []column[row]{
			{Key: "scan", Title: "Scan", Class: "wide", Text: row.ID},
			{Key: "state", Title: "State", Class: "wide", Text: func(s row) string { return s.Reason }, Cell: scanState},
			countColumn("images", "Images", func(s row) int { return s.Images }, imagesOf()),
			countColumn("covered", "With an SBOM", func(s row) int { return s.Covered }, imagesOf("sbom", "true")),
			{
				Key: "last_completed", Title: "Last completed",
				Time: func(s row) time.Time { return ptr.Deref(s.LastCompleted, metav1.Time{}).Time },
			},
			{
				Key: "next_run", Title: "Next run", Time: func(s row) time.Time { return ptr.Deref(s.NextRun, metav1.Time{}).Time },
			},
		},
	})
	if r.isPast() || r.scope.Owner != "" {
		t.Note = "These are the scans as they are now, for every owner."
	}
	return t
}

func scanState(s *catalogapi.Scan) cell {
	c := cellOf(badge(s.Reason, "info"))
	switch {
	case s.Blocked || len(s.Failures) > 0:
		c = cellOf(badge(s.Reason, "unknown")).below(text(s.Message))
	case s.Reason == kusari.ReasonScanCompleted:
		c = cellOf(badge(s.Reason, "good"))
	}
	if s.Suspended {
		c.Parts = append(c.Parts, badge("suspended", "unknown"))
	}
	for _, warning := range s.Warnings {
		c = c.below(text(warning.Message))
	}
	return c
}

func uncheckedTable(r *request, s *query.Summary) *table {
	type row = *summary.Image
	return newTable(r, tableSpec[row]{
		ID: "unchecked", Title: "Images that could not be checked in full", Noun: "image", IsSecondary: true, PageSize: 25,
		Rows:  keep(s.Images, func(image row) bool { return image.Counts.Incomplete }),
		Empty: "There is none. An image that fails to scan, or that the database does not cover, is listed here.",
		Columns: append(imageColumns(r, func(image row) *catalogapi.Image { return &image.Image }),
			column[row]{Key: "cause", Title: "Cause", Class: "wide", Text: func(image row) string { return image.Gap }},
			countColumn("workloads", "Workloads", func(image row) int { return len(image.RunBy) },
				func(image row) string { return r.imageURL(&image.Image, "tab", "workloads") })),
	})
}

func exceptionsTable(r *request, exceptions []catalogapi.Exception) *table {
	type row = *catalogapi.Exception
	return newTable(r, tableSpec[row]{
		ID: "exceptions", Title: "Exceptions", Noun: "exception", IsSecondary: true, Rows: pointersTo(exceptions),
		PageSize: 25,
		Empty:    "There is none. An advisory's page offers the YAML of one.",
		Columns: []column[row]{
			{Key: "exception", Title: "Exception", Class: "wide", Text: func(e row) string { return e.ID }},
			partColumn("advisory", "Advisory", func(e row) part {
				return link(e.Advisory, r.advisoryURL(e.Advisory, "excepted", "true"))
			}),
			{Key: "package", Title: "Package", Text: func(e row) string { return e.Package }},
			{Key: "image", Title: "Image", Text: func(e row) string { return e.Image }},
			{
				Key: "status", Title: "Status", Text: func(e row) string { return string(e.Status) },
				Cell: func(e row) cell {
					return cellOf(text(string(e.Status))).below(text(cmp.Or(e.Statement, e.Justification)))
				},
			},
			{
				Key: "expires", Title: "Expires", Time: func(e row) time.Time { return e.ExpiresAt.Time },
				Cell: func(e row) cell {
					if r.view.Now().Before(e.ExpiresAt.Time) {
						return cellOf(timePart(e.ExpiresAt.Time))
					}
					return cellOf(timePart(e.ExpiresAt.Time), badge("expired", "high"))
				},
			},
		},
	})
}
