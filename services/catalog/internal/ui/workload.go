package ui

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

const (
	rolloutDays = 30
	// historyDays is more than the history keeps by default.
	historyDays = 3650
)

// summarizeTarget summarizes a workload or an image. If that no longer runs and no time is chosen, it takes all of the
// history. It returns the time that it has used.
func summarizeTarget(r *request) (*query.Summary, catalogapi.When, error) {
	s, err := r.view.Summarize(r.ctx, r.scope)
	if !isNotFound(err) || r.isPast() {
		return s, r.scope.When, err
	}
	if anyOwner := r.scope; anyOwner.Owner != "" {
		anyOwner.Owner = ""
		if _, runsErr := r.view.Running(r.ctx, anyOwner); runsErr == nil {
			return nil, catalogapi.When{}, err // It runs, with another owner.
		}
	}
	scope, _ := r.recent(historyDays) // Only a time can be wrong.
	if s, pastErr := r.view.Summarize(r.ctx, scope); !isNotFound(pastErr) {
		return s, scope.When, pastErr
	}
	return nil, catalogapi.When{}, err
}

func workloadPage(r *request) (*page, error) {
	key := summary.WorkloadKey{
		Namespace: r.http.PathValue("namespace"), Kind: r.http.PathValue("kind"), Name: r.http.PathValue("name"),
	}
	r.scope.Target = key.Namespace + "/" + key.String()
	s, when, err := summarizeTarget(r)
	if err != nil {
		return nil, err
	}

	p := &page{
		Section: "/workloads", Kind: "Workload", Title: key.String(), Verdict: verdictOf(r, s),
	}
	p.Facts = []part{link("Namespace "+key.Namespace, r.link("/", "namespace", key.Namespace))}
	for _, w := range s.Workloads {
		p.Title = w.String()
		for _, owner := range w.Owners {
			p.Facts = append(p.Facts, link("Owner "+owner, r.link("/", "owner", owner)))
		}
	}
	if when != r.scope.When {
		p.Facts = append(p.Facts, badge("No longer runs", "plain"))
	}

	tab := r.tab("containers", "findings")
	p.Tabs = []choice{
		{Text: "Containers and rollouts", URL: r.workloadURL(key), Current: tab == "containers"},
		{
			Text: "Findings", URL: r.workloadURL(key, "tab", "findings"), Current: tab == "findings",
			Count: formatFindings(&s.Counts, summary.AnyFinding),
		},
	}
	if tab == "findings" {
		findings, err := findingsTable(r, s, when)
		p.Tables = []*table{findings}
		return p, err
	}
	rollouts, err := rolloutsTable(r)
	p.Tables = []*table{containersTable(r, s, when), rollouts}
	return p, err
}

// containerRow is the containers of a workload that use one image.
type containerRow struct {
	image *summary.Image
	names []string
	ran   summary.Span
	state part
}

func containerRows(s *query.Summary) (rows []*containerRow) {
	for _, w := range s.Workloads {
		byImage := map[*summary.Image]*containerRow{}
		for _, used := range w.Containers {
			row := byImage[used.Image]
			if row == nil {
				row = &containerRow{image: used.Image}
				byImage[used.Image], rows = row, append(rows, row)
			}
			row.names = sortedSet(slices.Concat(row.names, used.Containers))
			row.ran.Include(used.Period)
			if used.Period == nil && !ptr.Deref(used.Running, true) {
				row.state = badge("no pod runs", "plain")
			}
		}
		for _, ref := range w.Unscanned {
			image := &summary.Image{Image: catalogapi.Image{Refs: []string{cmp.Or(ref, "(not known)")}}}
			image.Counts.Incomplete = true
			rows = append(rows, &containerRow{image: image, state: badge("never scanned", "unknown")})
		}
	}
	return rows
}

func containersTable(r *request, s *query.Summary, when catalogapi.When) *table {
	type row = *containerRow
	spec := tableSpec[row]{ID: "containers", Title: "Containers", Noun: "image", Rows: containerRows(s), PageSize: 10}
	spec.Empty = "It did not run at that time. Choose another time, or clear the filters."
	spec.Columns = slices.Concat(
		[]column[row]{{
			Key: "containers", Title: "Container", Class: "wide", Text: func(c row) string { return joined(c.names) },
			Cell: func(c row) cell { return cellOf(text(joined(c.names))).below(c.state) },
		}},
		imageColumns(r, func(c row) *catalogapi.Image { return &c.image.Image }),
		findingColumns(r, func(c row) *summary.Counts { return &c.image.Counts }, func(c row, pairs ...string) string {
			w := s.Workloads[0]
			return r.imageURL(&c.image.Image, append(pairs, "tab", "findings", "namespace", w.Namespace)...)
		}))
	if !when.IsZero() {
		spec.Columns, spec.Order = append(spec.Columns, ranColumns(r, func(c row) summary.Span { return c.ran })...), "-from"
	}
	return newTable(r, spec)
}
