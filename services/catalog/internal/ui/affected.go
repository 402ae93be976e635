package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

// affectedRow is one version of a package in one workload, in any of its images and at any path.
type affectedRow struct {
	workload  summary.WorkloadKey
	finding   *catalogapi.Finding
	images    []*catalogapi.Image
	owners    []string
	firstSeen time.Time
	ran       summary.Span
	// exception is nil if the finding is open in any of the images.
	exception *catalogapi.Exception
	// isIdle is true if no pod of the workload runs, and isByTag if only a tag links it to one of the images.
	isIdle, isByTag bool
}

// affectedRows applies the parameters package and version. The rows are sorted by owner.
func affectedRows(r *request, result *catalogapi.FindingsResult) []*affectedRow {
	set := affectedSet{result: result, byKey: map[affectedKey]*affectedRow{}}
	for _, finding := range pointersTo(result.Findings) {
		name, version := r.params.Get("package"), r.params.Get("version")
		if name != "" && (name != finding.Package.Name || version != finding.Package.Version) {
			continue
		}
		for _, in := range pointersTo(finding.In) {
			image := &result.Images[in.Image]
			for _, workload := range pointersTo(image.Workloads) {
				set.add(finding, in, workload)
			}
			if len(image.Workloads) == 0 || image.UnlistedWorkloads() > 0 {
				set.add(finding, in, &catalogapi.Workload{})
			}
		}
	}
	slices.SortStableFunc(set.rows, func(a, b *affectedRow) int {
		return cmp.Or(slices.Compare(a.owners, b.owners), cmp.Compare(a.workload.Namespace, b.workload.Namespace),
			cmp.Compare(a.workload.Name, b.workload.Name))
	})
	return set.rows
}

type affectedKey struct {
	workload      summary.WorkloadKey
	name, version string
}

type affectedSet struct {
	result *catalogapi.FindingsResult
	rows   []*affectedRow
	byKey  map[affectedKey]*affectedRow
}

func (s *affectedSet) add(finding *catalogapi.Finding, in *catalogapi.Occurrence, w *catalogapi.Workload) {
	key := affectedKey{workload: summary.KeyOf(w), name: finding.Package.Name, version: finding.Package.Version}
	exception, isExcepted := in.ExceptedIn[w.Namespace]
	row := s.byKey[key]
	if row == nil {
		row = &affectedRow{workload: key.workload, finding: finding, isIdle: true}
		if isExcepted {
			row.exception = &s.result.Exceptions[exception]
		}
		s.byKey[key], s.rows = row, append(s.rows, row)
	}
	if !isExcepted {
		row.exception = nil
	}

	image := &s.result.Images[in.Image]
	isSame := func(known *catalogapi.Image) bool { return known.ContentKey() == image.ContentKey() }
	if !slices.ContainsFunc(row.images, isSame) {
		row.images = append(row.images, image)
	}
	if w.Owner != "" && !slices.Contains(row.owners, w.Owner) {
		row.owners = append(row.owners, w.Owner)
	}
	row.ran.Include(w.Period)
	row.firstSeen = schedule.Earliest(row.firstSeen, in.FirstSeen)
	row.isIdle, row.isByTag = row.isIdle && !ptr.Deref(w.Running, true), row.isByTag || w.ScannedByTag != nil
}

func (row *affectedRow) isOpen() bool { return row.exception == nil }

// remarks says what sets the row apart from a running workload with an open finding.
func (row *affectedRow) remarks(isPast bool) (parts []part) {
	if e := row.exception; e != nil {
		parts = append(parts, badge("excepted until "+e.ExpiresAt.UTC().Format(time.DateOnly), "plain"), faint(e.ID))
	}
	if row.isIdle && !isPast {
		parts = append(parts, badge("no pod runs", "plain"))
	}
	if row.isByTag {
		parts = append(parts, badge("known by tag", "unknown"))
	}
	return parts
}

// affectedTable applies the parameters excepted and unowned.
func affectedTable(r *request, rows []*affectedRow, answer catalogapi.Answer) *table {
	type row = *affectedRow
	spec := tableSpec[row]{ID: "affected", Title: "Affected workloads", Noun: "row", PageSize: 25}
	spec.Rows = keep(rows, func(a row) bool {
		return a.isOpen() != r.isSet("excepted") && (len(a.owners) == 0 || !r.isSet("unowned"))
	})
	switch {
	case len(rows) > 0:
		spec.Empty = "None of the affected workloads is of that kind. Change a button above to see the others."
	case answer == catalogapi.No:
		spec.Empty = "No workload is affected. The timeline below shows whether one was."
	default:
		spec.Empty = "None was found in what could be checked. Close the gaps that are listed above to be certain."
	}

	imageLinks := func(a row) (parts []part) {
		for _, image := range a.images {
			parts = append(parts, r.imageLink(image))
		}
		return parts
	}
	spec.Columns = slices.Concat(workloadColumns(r, func(a row) summary.WorkloadKey { return a.workload }), []column[row]{
		ownerColumn(r, func(a row) []string { return a.owners }),
		{
			Key: "package", Title: "Package", Text: func(a row) string { return a.finding.Package.Name },
			Cell: func(a row) cell { return cellOf(text(a.finding.Package.Name)).below(a.remarks(r.isPast())...) },
		},
		versionColumn(func(a row) string { return a.finding.Package.Version }),
		fixColumn(func(a row) *catalogapi.Fix { return &a.finding.Fix }),
		partsColumn("images", "Image", imageLinks),
		{
			Key: "first_seen", Title: "First seen", Time: func(a row) time.Time { return a.firstSeen },
			Cell: func(a row) cell { return dateCell(a.firstSeen) },
		},
		{Key: "remarks", Text: func(a row) string { return joinedParts(a.remarks(r.isPast())) }},
	}, periodColumns(r, func(a row) summary.Span { return a.ran }))

	t := newTable(r, spec)
	t.Choices = affectedChoices(r, len(rows)-len(keep(rows, row.isOpen)))
	return t
}

func affectedChoices(r *request, excepted int) (choices []choice) {
	if name := r.params.Get("package"); name != "" {
		only := "Only " + name + " " + r.params.Get("version")
		choices = append(choices, choice{Text: only, URL: r.with("package", "", "version", ""), Current: true})
	}
	if target := r.params.Get("target"); target != "" {
		only := fmt.Sprintf("Only %.60s", target)
		choices = append(choices, choice{Text: only, URL: r.with("target", "", "platform", ""), Current: true})
	}
	if r.isSet("unowned") {
		choices = append(choices, r.toggle(noOwner, "unowned", "true"))
	}
	if excepted > 0 || r.isSet("excepted") {
		choices = append(choices, r.toggle("Excepted", "excepted", "true"))
		choices[len(choices)-1].Count = formatNumber(excepted)
	}
	return choices
}

// ownerRow is what one owner has to fix. Its name is empty for the workloads that have none.
type ownerRow struct {
	name       string
	rows       int
	namespaces []string
	fixes      []string
	firstSeen  time.Time
}

func ownersTable(r *request, affected []*affectedRow) *table {
	byName := map[string]*ownerRow{}
	for _, a := range keep(affected, (*affectedRow).isOpen) {
		names := a.owners
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			owner := cmp.Or(byName[name], &ownerRow{name: name})
			owner.rows, owner.firstSeen = owner.rows+1, schedule.Earliest(owner.firstSeen, a.firstSeen)
			owner.namespaces = append(owner.namespaces, a.workload.Namespace)
			owner.fixes = append(owner.fixes, a.finding.Package.Name+": "+fixText(&a.finding.Fix))
			byName[name] = owner
		}
	}

	type row = *ownerRow
	urlOf := func(owner row) string {
		if owner.name == "" {
			return r.with("unowned", "true", "excepted", "", "filter", "") + "#affected"
		}
		return r.with("owner", owner.name, "unowned", "", "excepted", "", "filter", "") + "#affected"
	}
	return newTable(r, tableSpec[row]{
		ID: "owners", Title: "Who fixes it", Noun: "owner", IsSecondary: true, PageSize: 10, Order: "-affected",
		Rows: slices.SortedFunc(maps.Values(byName), func(a, b row) int { return cmp.Compare(a.name, b.name) }),
		Columns: []column[row]{
			partColumn("owner", "Owner", func(owner row) part { return link(cmp.Or(owner.name, noOwner), urlOf(owner)) }),
			countColumn("affected", "Affected", func(owner row) int { return owner.rows }, urlOf),
			partsColumn("namespaces", "Namespaces", func(owner row) []part {
				return partsOf(sortedSet(owner.namespaces), text)
			}),
			partsColumn("fixed_in", "Fixed in", func(owner row) []part { return partsOf(sortedSet(owner.fixes), text) }),
			{
				Key: "first_seen", Title: "First seen", Time: func(owner row) time.Time { return owner.firstSeen },
				Cell: func(owner row) cell { return dateCell(owner.firstSeen) },
			},
		},
	})
}
