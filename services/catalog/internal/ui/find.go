package ui

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

// maxMatchRows limits the memory of one search's table.
const maxMatchRows = 1_000_000

type findData struct {
	// Others lists the workloads and images whose names contain the text.
	Others []suggestion
}

// matchRow is one matching package in one workload.
type matchRow struct {
	match    *catalogapi.Match
	image    *catalogapi.Image
	workload *catalogapi.Workload
}

func findPage(r *request) (*page, error) {
	search, err := catalogapi.ParseQuery(r.params)
	if err != nil {
		return nil, badRequest("%v", err)
	}
	p := &page{Template: "find.html", Title: "Search", Search: strings.TrimSpace(search.Package + " " + search.Version)}
	if search.Package == "" && search.Version == "" && len(search.Licenses) == 0 {
		return p, nil
	}
	if search.IsOnlyAName() && match.IsAdvisory(search.Package) {
		name, err := match.ParseAdvisory(search.Package)
		return &page{Redirect: r.advisoryURL(name)}, err
	}

	result, err := r.view.SharedFind(r.ctx, search)
	if err != nil {
		return nil, err
	}
	t, err := matchesTable(r, result)
	if err != nil {
		return nil, err
	}
	p.Kind, p.Title, p.Tables = "Package", cmp.Or(p.Search, "Any"), []*table{t}
	for _, license := range search.Licenses {
		p.Facts = append(p.Facts, badge("Licence "+license, "plain"))
	}
	p.Verdict = newVerdict(r, result.Verdict, headlines{yes: "Yes", no: "No such package"})
	for _, similar := range result.Similar {
		p.Verdict.Actions = append(p.Verdict.Actions, link("Search for "+similar, r.with("package", similar, "purl", "")))
	}
	if search.IsOnlyAName() {
		others, err := suggestRunning(r, search.Package)
		p.Data = findData{Others: others}
		return p, err
	}
	return p, nil
}

func matchRows(result *catalogapi.FindResult) (rows []matchRow, _ error) {
	unlisted := &catalogapi.Workload{}
	for _, m := range pointersTo(result.Matches) {
		for _, i := range m.Images {
			image := &result.Images[i]
			for j := range image.Workloads {
				rows = append(rows, matchRow{match: m, image: image, workload: &image.Workloads[j]})
			}
			if len(image.Workloads) == 0 || image.UnlistedWorkloads() > 0 {
				rows = append(rows, matchRow{match: m, image: image, workload: unlisted})
			}
		}
		if len(rows) > maxMatchRows {
			return nil, badRequest("more than %s rows match: narrow the search, or choose a namespace",
				formatNumber(maxMatchRows))
		}
	}
	return rows, nil
}

// remarks says what sets the row apart from an exact match in a running workload.
func (m matchRow) remarks() (parts []part) {
	switch m.match.Match {
	case catalogapi.MatchPossible:
		parts = append(parts, badge("possible match", "unknown"))
	case catalogapi.MatchSource:
		parts = append(parts, badge("built from it", "plain"))
	case catalogapi.MatchUpstream:
		parts = append(parts, badge("by upstream version", "plain"))
	}
	if m.workload.Period == nil && !ptr.Deref(m.workload.Running, true) {
		parts = append(parts, badge("no pod runs", "plain"))
	}
	if earlier := m.workload.EarlierImages; earlier > 0 {
		parts = append(parts, badge("and in "+plural(earlier, "earlier image"), "plain"))
	}
	return parts
}

func matchesTable(r *request, result *catalogapi.FindResult) (*table, error) {
	rows, err := matchRows(result)
	if err != nil {
		return nil, err
	}
	spec := tableSpec[matchRow]{ID: "matches", Noun: "match", Rows: rows}
	spec.Empty = "To widen the search, put * for any text, as in *log4j*, or choose an earlier time to see what ran then."
	spec.Columns = slices.Concat(
		workloadColumns(r, func(m matchRow) summary.WorkloadKey { return summary.KeyOf(m.workload) }),
		[]column[matchRow]{
			ownerColumn(r, func(m matchRow) []string { return ownersOf(m.workload) }),
			{
				Key: "package", Title: "Package", Class: "wide", Text: func(m matchRow) string { return m.match.Name },
				Cell: func(m matchRow) cell {
					return cellOf(append([]part{text(m.match.Name)}, m.remarks()...)...).below(code(m.match.Path))
				},
			},
			versionColumn(func(m matchRow) string { return m.match.Version }),
		},
		imageColumns(r, func(m matchRow) *catalogapi.Image { return m.image }),
		[]column[matchRow]{
			{Key: "containers", Text: func(m matchRow) string { return joined(m.workload.Containers) }},
			{Key: "purl", Text: func(m matchRow) string { return m.match.PURL }},
			{Key: "path", Text: func(m matchRow) string { return m.match.Path }},
			{Key: "remarks", Text: func(m matchRow) string { return joinedParts(m.remarks()) }},
			licensesColumn(func(m matchRow) []string { return m.match.Licenses }),
		},
		periodColumns(r, func(m matchRow) summary.Span { return spanOf(m.workload.Period) }))
	return newTable(r, spec), nil
}
