package ui

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

func workloadsPage(r *request) (*page, error) {
	s, err := r.view.Summarize(r.ctx, r.scope)
	if err != nil {
		return nil, err
	}
	t := workloadsTable(r, s)
	t.Choices = r.levelChoices()
	return listPage(r, "/workloads", "Workloads", s, t), nil
}

// workloadsTable applies the parameters worst and incomplete.
func workloadsTable(r *request, s *query.Summary) *table {
	type row = *summary.Workload
	images := countColumn("images", "Images", func(w row) int { return len(w.Images) },
		func(w row) string { return r.workloadURL(w.WorkloadKey) })
	spec := tableSpec[row]{
		ID: "workloads", Noun: "workload", Order: "-worst", Empty: emptyBecause(r, len(s.Workloads), "workload"),
		Rows: keep(s.Workloads, func(w row) bool { return r.keepsLevel(&w.Counts) }),
		Columns: slices.Concat(
			workloadColumns(r, func(w row) summary.WorkloadKey { return w.WorkloadKey }),
			[]column[row]{
				ownerColumn(r, func(w row) []string { return w.Owners }),
				unknownIf(images, func(w row) bool { return len(w.Images) == 0 }),
			},
			findingColumns(r, func(w row) *summary.Counts { return &w.Counts }, func(w row, pairs ...string) string {
				return r.workloadURL(w.WorkloadKey, append(pairs, "tab", "findings")...)
			})),
	}
	spec.Columns = append(spec.Columns, periodColumns(r, func(w row) summary.Span { return w.Ran })...)
	return newTable(r, spec)
}

const applyAScan = "Apply a NamespaceScan, and run kubectl sbom status to follow it."

// emptyBecause explains a list of what runs that has no rows, although the summary has total.
func emptyBecause(r *request, total int, noun string) string {
	switch {
	case total > 0:
		return "No " + noun + " is of that kind. Turn off a button above to see more."
	case r.isPast():
		return "No " + noun + " was seen at that time. Choose another time, or clear the filters."
	case len(r.only(filterNames...)) > 0:
		return "No scan has found any " + noun + " here. Clear the filters, or add the namespace to a NamespaceScan."
	}
	return "No scan that you may see has found any " + noun + " yet. " + applyAScan
}
