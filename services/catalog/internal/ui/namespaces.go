package ui

import (
	"cmp"
	"slices"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

type namespaceRow struct {
	summary.Namespace
	name  string
	state query.CoverageState
}

var coverageTitles = map[query.CoverageState]string{
	query.Covered:         "Covered",
	query.CoveredWithGaps: "Has gaps",
	query.PartlyCovered:   "Partly scanned",
	query.Blocked:         "Scan blocked",
	query.NotCovered:      "Unscanned",
}

func (n *namespaceRow) coverage() part {
	switch {
	case n.state != query.Covered:
		return badge(coverageTitles[n.state], "unknown")
	case n.Workloads == 0:
		return badge("Empty", "plain")
	}
	return badge(coverageTitles[n.state], "good")
}

// namespaceRows has the most urgent namespace first. With an owner, it leaves out those that are known to have nothing
// of that owner's.
func namespaceRows(r *request, s *query.Summary) (rows []*namespaceRow) {
	for name, state := range r.view.Coverage(s) {
		row := &namespaceRow{name: name, state: state}
		if namespace := s.Namespaces[name]; namespace != nil {
			row.Namespace = *namespace
		}
		row.Counts.Incomplete = row.Counts.Incomplete || state != query.Covered
		if r.scope.Owner == "" || row.Workloads > 0 || state != query.Covered {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b *namespaceRow) int {
		return cmp.Or(cmp.Compare(urgency(&b.Counts), urgency(&a.Counts)), b.Workloads-a.Workloads,
			cmp.Compare(a.name, b.name))
	})
	return rows
}

func namespacesTable(r *request, rows []*namespaceRow) *table {
	type row = *namespaceRow
	in := func(path string) func(row) string {
		return func(n row) string { return r.link(path, "namespace", n.name) }
	}
	workloads := countColumn("workloads", "Workloads", func(n row) int { return n.Workloads }, in("/workloads"))
	images := countColumn("images", "Images", func(n row) int { return len(n.Images) }, in("/images"))
	isUnseen := func(n row) bool { return n.state != query.Covered && n.Workloads == 0 }
	columns := []column[row]{
		{
			Key: "namespace", Title: "Namespace", Class: "wide",
			Text: func(n row) string { return n.name },
			Cell: func(n row) cell { return cellOf(link(n.name, in("/")(n))) },
		},
		partColumn("coverage", "Coverage", row.coverage),
		unknownIf(workloads, isUnseen), unknownIf(images, isUnseen),
	}
	columns = append(columns, findingColumns(r, func(n row) *summary.Counts { return &n.Counts },
		func(n row, pairs ...string) string { return r.link("/findings", append(pairs, "namespace", n.name)...) })...)

	t := newTable(r, tableSpec[row]{
		ID: "namespaces", Title: "Namespaces", Noun: "namespace", Columns: columns, PageSize: 25,
		Rows:  keep(rows, func(n row) bool { return n.state != query.Covered || !r.isSet("gaps") }),
		Empty: "You may see no such namespace. Ask an administrator for the right to list pods, or to read a NamespaceScan.",
	})
	gaps := r.toggle("With gaps", "gaps", "true")
	gaps.URL += "#namespaces"
	t.Choices, t.Action = []choice{gaps}, t.Action+"#namespaces"
	if r.isSet("gaps") {
		t.Empty = "Every namespace that you may see is covered."
	}
	return t
}
