package ui

import (
	"cmp"
	"net/url"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

// imageView is what every tab of an image's page is built from.
type imageView struct {
	*request
	image *query.KnownImage
	// contents is nil if the image has no SBOM.
	contents *sbom.Document
	// summary is nil if nothing that the filters keep has run the image. when is its time.
	summary *query.Summary
	when    catalogapi.When
}

func imagePage(r *request) (*page, error) {
	if !r.params.Has("name") {
		return &page{Redirect: r.link("/images")}, nil
	}
	images, err := imagesNamed(r, "name")
	if err != nil {
		return nil, err
	}
	if len(images) > 1 {
		choices := choiceTable(r, "name", "Which image?", images)
		return &page{Section: "/images", Kind: "Image", Title: r.params.Get("name"), Tables: []*table{choices}}, nil
	}

	v := &imageView{request: r, image: images[0]}
	if v.contents, err = r.view.Contents(r.ctx, v.image); err != nil {
		return nil, err
	}
	r.scope.Target, r.scope.Platform = pinnedName(&v.image.Image), v.image.Platform
	if v.image.Digest == "" {
		r.scope.Target = v.image.ID // Its tag would also mean the digests that others run.
	}
	if v.summary, v.when, err = summarizeTarget(r); err != nil && !isNotFound(err) {
		return nil, err
	}

	p := v.header()
	t, err := v.addTab(p)
	p.Tables = append([]*table{t}, p.Tables...)
	return p, err
}

func (v *imageView) header() *page {
	image := &v.image.Image
	p := &page{Template: "image.html", Section: "/images", Kind: "Image", Title: imageName(image), Data: v.facts()}
	if !image.InScope {
		p.Facts = append(p.Facts, badge("No longer runs", "plain"))
	}
	if image.SBOM != nil {
		p.Actions = []part{
			{
				Text: "Download the SBOM", URL: withParams("/download", url.Values{}, imageParams("name", image)), Class: "primary",
			},
			link("Compare", v.link("/diff", imageParams("from", image)...)),
		}
	}

	answer := catalogapi.Verdict{
		Answer:  catalogapi.NotCertain,
		Summary: "No workload that the filters keep was seen to run this image, so its findings are not listed.",
	}
	if v.summary != nil && len(v.summary.Images) > 0 {
		p.Verdict = verdictOf(v.request, v.summary)
		return p
	}
	if v.summary = nil; image.Reason != "" {
		answer.Missing = []catalogapi.Reason{{Kind: "ImageNotSearched", Message: image.Reason + ": " + image.Message}}
	}
	p.Verdict = newVerdict(v.request, answer, aboutFindings(0))
	return p
}

func (v *imageView) facts() []fact {
	image := &v.image.Image
	facts := []fact{
		{"Digest", []part{code(cmp.Or(image.Digest, "not known yet"))}},
		{"Platform", []part{text(image.Platform)}},
	}
	if len(image.Refs) > 1 {
		facts = append(facts, fact{"Names", firstFew(partsOf(image.Refs, code), 10)})
	}
	if v.contents != nil && v.contents.Distro != nil {
		facts = append(facts, fact{"Distribution", []part{text(v.contents.Distro.ID + " " + v.contents.Distro.Version)}})
	}
	if image.SBOM != nil {
		scanned := []part{timePart(scannedAt(image)), faint("as " + image.SBOM.Format)}
		if image.ByTag {
			scanned = append(scanned, badge("by tag, which may have moved since", "unknown"))
		}
		facts = append(facts, fact{"Scanned", scanned})
	}
	return facts
}

// addTab adds the tabs to the page, and returns the main table of the chosen one.
func (v *imageView) addTab(p *page) (*table, error) {
	var packages []*packageRow
	counts := map[string]string{"packages": "?", "findings": "?", "licenses": "?", "workloads": "0"}
	if v.contents != nil {
		packages = packageRows(v.contents)
		counts["packages"], counts["licenses"] = formatNumber(len(packages)), formatNumber(len(countLicenses(packages)))
	}
	s := &query.Summary{Inventory: summary.NewInventory(), Findings: func() []*summary.Finding { return nil }}
	if v.summary != nil {
		s, counts["workloads"] = v.summary, formatNumber(len(v.summary.Workloads))
		counts["findings"] = formatFindings(&s.Counts, summary.AnyFinding)
	}

	tab := v.tab("packages", "findings", "licenses", "workloads")
	for _, t := range [][2]string{
		{"packages", "Packages"}, {"findings", "Findings"}, {"licenses", "Licences"}, {"workloads", "Workloads"},
	} {
		url := v.imageURL(&v.image.Image, "tab", t[0])
		p.Tabs = append(p.Tabs, choice{Text: t[1], URL: url, Current: tab == t[0], Count: counts[t[0]]})
	}
	switch tab {
	case "findings":
		return findingsTable(v.request, s, v.when)
	case "licenses":
		return v.licensesTable(packages), nil
	case "workloads":
		return v.workloadsTable(s), nil
	}
	if v.contents != nil && len(v.contents.Unreadable) > 0 {
		p.Tables = append(p.Tables, unreadableTable(v.request, v.contents.Unreadable))
	}
	return v.packagesTable(packages), nil
}

func (v *imageView) workloadsTable(s *query.Summary) *table {
	type row = *summary.Workload
	containers := func(w row) string {
		var names []string
		for _, used := range w.Containers {
			names = append(names, used.Containers...)
		}
		return joined(sortedSet(names))
	}
	spec := tableSpec[row]{
		ID: "workloads", Noun: "workload", Rows: s.Workloads,
		Empty: "No workload that the filters keep was seen to run it. Choose another time, or clear the filters.",
		Columns: append(workloadColumns(v.request, func(w row) summary.WorkloadKey { return w.WorkloadKey }),
			ownerColumn(v.request, func(w row) []string { return w.Owners }),
			column[row]{Key: "containers", Title: "Containers", Text: containers}),
	}
	if !v.when.IsZero() {
		spec.Columns = append(spec.Columns, ranColumns(v.request, func(w row) summary.Span { return w.Ran })...)
	}
	return newTable(v.request, spec)
}

func unreadableTable(r *request, files []catalogapi.Unreadable) *table {
	type row = catalogapi.Unreadable
	return newTable(r, tableSpec[row]{
		ID: "unreadable", Title: "Files that the scanner could not read", Noun: "file", IsSecondary: true, Rows: files,
		PageSize: 10,
		Columns: []column[row]{
			partsColumn("path", "Path", func(file row) []part { return []part{code(file.Path)} }),
			{Key: "reason", Title: "Reason", Class: "wide", Text: func(file row) string { return file.Reason }},
		},
	})
}
