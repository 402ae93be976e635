package ui

import (
	"fmt"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

func findingsPage(r *request) (*page, error) {
	s, err := r.view.Summarize(r.ctx, r.scope)
	if err != nil {
		return nil, err
	}
	t, err := findingsTable(r, s, r.scope.When)
	return listPage(r, "/findings", "Findings", s, t), err
}

// findingsTable applies the parameters kev, fixable, severity and excepted. when is the time of the summary.
func findingsTable(r *request, s *query.Summary, when catalogapi.When) (*table, error) {
	filters, err := catalogapi.ParseFindingsQuery(r.only("kev", "fixable", "severity", "excepted"))
	if err != nil {
		return nil, badRequest("%v", err)
	}
	question := exposure.Question{FindingsQuery: filters}
	spec := tableSpec[*summary.Finding]{ID: "findings", Noun: "finding", Columns: findingListColumns(r, when)}
	spec.Rows = keep(s.Findings(), func(f *summary.Finding) bool {
		if filters.Excepted {
			return len(f.Exceptions) > 0 && question.Keeps(f.Finding)
		}
		return f.IsOpen() && question.Keeps(f.Finding)
	})
	switch {
	case filters.KnownExploited && !r.knowsExploits():
		spec.Empty = "The database does not say which are known to be exploited. Use one that does, such as Grype's own."
	case len(s.Findings()) > 0:
		spec.Empty = "No finding is of that kind. Turn off a button above to see more."
	case s.Answer == catalogapi.No:
		spec.Empty = "No advisory in the database affects these images. A new one will show here without a rescan."
	default:
		spec.Empty = "Nothing was found in what could be checked. Close the gaps that are listed above to be certain."
	}

	t := newTable(r, spec)
	for _, trait := range traits {
		t.Choices = append(t.Choices, r.toggle(trait.title, trait.param, trait.value))
	}
	excepted := r.toggle("Excepted", "excepted", "true")
	excepted.Count = formatNumber(s.Excepted)
	t.Choices = append(t.Choices, excepted)
	return t, nil
}

func findingListColumns(r *request, when catalogapi.When) []column[*summary.Finding] {
	type row = *summary.Finding
	return []column[row]{
		{
			Key: "advisory", Title: "Advisory", Class: "wide",
			Text: func(f row) string { return f.Name },
			Cell: func(f row) cell {
				c := cellOf(part{Text: f.Name, URL: r.advisoryURL(f.Name, whenParams(when)...), Class: "nowrap"})
				if len(f.Exceptions) > 0 {
					c.Parts = append(c.Parts, badge("excepted", "plain"))
				}
				return c.below(part{Text: firstSentence(f.Advisory.Description), Class: "clamp"})
			},
		},
		{Key: "id", Text: func(f row) string { return f.Advisory.ID }},
		{
			Key: "severity", Title: "Severity", Class: "wide",
			Text:   func(f row) string { return string(f.Advisory.Severity) },
			Number: func(f row) float64 { return float64(f.Advisory.Severity.Rank())*100 + f.Advisory.CVSS },
			Cell:   func(f row) cell { return severityCell(f.Advisory.Severity, f.Advisory.KnownExploited) },
		},
		{Key: "exploited", Text: exploitedText(r)},
		unknownIf(column[row]{
			Key: "epss", Title: "EPSS", Class: "number",
			Number: func(f row) float64 { return f.Advisory.EPSS },
			Cell:   func(f row) cell { return cellOf(text(formatEPSS(f.Advisory.EPSS))) },
		}, func(f row) bool { return f.Advisory.EPSS == 0 }),
		{Key: "package", Title: "Package", Text: func(f row) string { return f.Package.Name }},
		versionColumn(func(f row) string { return f.Package.Version }),
		fixColumn(func(f row) *catalogapi.Fix { return &f.Fix }),
		countColumn("workloads", "Workloads", func(f row) int { return f.Workloads }, func(f row) string {
			pairs := []string{"package", f.Package.Name, "version", f.Package.Version, "target", r.scope.Target}
			return r.advisoryURL(f.Name, append(append(pairs, "platform", r.scope.Platform),
				whenParams(when)...)...) + "#affected"
		}),
		{
			Key: "first_seen", Title: "First seen",
			Time: func(f row) time.Time { return f.FirstSeen },
			Cell: func(f row) cell { return dateCell(f.FirstSeen) },
		},
	}
}

// exploitedText has the badge's words, so that the filter finds them.
func exploitedText(r *request) func(*summary.Finding) string {
	otherwise := "not known"
	if r.knowsExploits() {
		otherwise = "no"
	}
	return func(f *summary.Finding) string {
		if f.Advisory.KnownExploited {
			return "known exploited"
		}
		return otherwise
	}
}

func versionColumn[T any](of func(T) string) column[T] {
	return column[T]{Key: "version", Title: "Version", Text: of, Cell: func(row T) cell { return cellOf(code(of(row))) }}
}

func dateCell(t time.Time) cell {
	if t.IsZero() {
		return cellOf(faint("not known"))
	}
	date := timePart(t)
	date.Text, date.Class = t.UTC().Format(time.DateOnly), "nowrap"
	return cellOf(date)
}

func firstSentence(description string) string {
	const maxLength = 160
	first, _, _ := strings.Cut(strings.TrimSpace(description), "\n")
	first, _, _ = strings.Cut(first, ". ")
	return fmt.Sprintf("%.*s", maxLength, strings.TrimSpace(first))
}
