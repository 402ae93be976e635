package ui

import (
	"cmp"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

var aboutLicenses = headlines{yes: "Counted", no: "No licences"}

func (r *request) licenseURL(name string, pairs ...string) string {
	if name == "" {
		return r.link("/license", append(pairs, "unknown", "true")...)
	}
	return r.link("/license", append(pairs, "name", name)...)
}

func (r *request) licenseLink(name string) part {
	if name == "" {
		return part{Text: "Not known", URL: r.licenseURL(""), Class: "badge unknown"}
	}
	return link(name, r.licenseURL(name))
}

func licensesPage(r *request) (*page, error) {
	all, err := r.view.Licenses(r.ctx, r.scope)
	if err != nil {
		return nil, err
	}
	type row = *summary.License
	rows := pointersTo(all.Known)
	if len(all.Unknown.Packages) > 0 {
		rows = slices.Insert(rows, 0, &all.Unknown)
	}
	t := newTable(r, tableSpec[row]{
		ID: "licenses", Noun: "row", Rows: rows, Empty: emptyBecause(r, 0, "package"),
		Columns: []column[row]{
			partColumn("license", "Licence", func(l row) part { return r.licenseLink(l.Name) }),
			countColumn("packages", "Packages",
				func(l row) int { return len(l.Packages) }, func(l row) string { return r.licenseURL(l.Name, "tab", "packages") }),
			countColumn("workloads", "Workloads",
				func(l row) int { return len(l.Workloads) }, func(l row) string { return r.licenseURL(l.Name) }),
		},
	})
	t.Note = "A package counts once for each version and path. One with several licences counts for each."

	tiles := []tile{
		{
			Title: "Packages with no known licence", Value: formatNumber(len(all.Unknown.Packages)),
			URL: r.licenseURL("", "tab", "packages"),
		},
		{Title: "Workloads with such a package", Value: formatNumber(len(all.Unknown.Workloads)), URL: r.licenseURL("")},
	}
	if len(all.Missing) > 0 {
		tiles[0].Tone, tiles[1].Tone = "unknown", "unknown"
	}
	return &page{
		Template: "licenses.html", Section: "/licenses", Title: "Licences", Data: tiles, Tables: []*table{t},
		Verdict: newVerdict(r, all.Verdict, aboutLicenses),
	}, nil
}

func licensePage(r *request) (*page, error) {
	name := r.params.Get("name")
	if name == "" && !r.isSet("unknown") {
		return &page{Redirect: r.link("/licenses")}, nil
	}
	all, err := r.view.Licenses(r.ctx, r.scope)
	if err != nil {
		return nil, err
	}
	license, gaps := all.Named(name), all.Gaps
	if name != "" && len(license.Packages) == 0 {
		// The search knows other spellings of the name.
		return &page{Redirect: r.link("/find", "license", name)}, nil
	}
	if name != "" {
		gaps.UnknownLicenses = len(all.Unknown.Packages)
	}

	tab := r.tab("workloads", "packages")
	p := &page{Section: "/licenses", Kind: "Licence", Title: cmp.Or(name, "Not known")}
	p.Verdict = newVerdict(r, inventory.DecideList(len(license.Packages), "package", gaps), aboutPresence)
	p.Tabs = []choice{
		{
			Text: "Workloads", URL: r.licenseURL(name), Current: tab == "workloads", Count: formatNumber(len(license.Workloads)),
		},
		{
			Text: "Packages", URL: r.licenseURL(name, "tab", "packages"), Current: tab == "packages",
			Count: formatNumber(len(license.Packages)),
		},
	}
	if tab == "workloads" {
		p.Tables = []*table{licensedWorkloadsTable(r, &license)}
		return p, nil
	}
	t, err := licensedPackagesTable(r, name)
	p.Tables = []*table{t}
	return p, err
}

const nothingUnlicensed = "Every package that could be checked has a known licence."

func licensedWorkloadsTable(r *request, license *summary.License) *table {
	type row = summary.Licensed
	packagesIn := func(w row) string {
		return r.licenseURL(license.Name, "tab", "packages", "target", w.Namespace+"/"+w.String())
	}
	return newTable(r, tableSpec[row]{
		ID: "workloads", Noun: "workload", Rows: license.Workloads, Order: "-packages", Empty: nothingUnlicensed,
		Columns: append(workloadColumns(r, func(w row) summary.WorkloadKey { return w.WorkloadKey }),
			ownerColumn(r, func(w row) []string { return w.Owners }),
			countColumn("packages", "Packages", func(w row) int { return w.Packages }, packagesIn)),
	})
}

// licensedPackagesTable applies the parameter target.
func licensedPackagesTable(r *request, name string) (*table, error) {
	scope := r.scope
	scope.Target = r.params.Get("target")
	entries, err := r.view.LicensedPackages(r.ctx, scope, name)
	if err != nil {
		return nil, err
	}
	type row = *index.Entry
	t := newTable(r, tableSpec[row]{
		ID: "packages", Noun: "package", Rows: pointersTo(entries), Empty: nothingUnlicensed,
		Columns: append(packageNameColumns(r, func(p row) *catalogapi.Package { return &p.Package }),
			pathColumn(func(p row) string { return p.Path }), licensesColumn(func(p row) []string { return p.Licenses })),
	})
	if scope.Target != "" {
		t.Choices = []choice{r.toggle("Only "+scope.Target, "target", scope.Target)}
	}
	return t, nil
}

func pathColumn[T any](of func(T) string) column[T] {
	return column[T]{
		Key: "path", Title: "Path", Class: "wide", Text: of, Cell: func(row T) cell { return cellOf(code(of(row))) },
	}
}
