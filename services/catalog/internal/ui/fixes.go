package ui

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/httperror"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

// topFix is an upgrade as the overview lists it.
type topFix struct{ Title, Badges, Detail []part }

func newTopFix(r *request, result *catalogapi.FixesResult, u *catalogapi.Upgrade) topFix {
	f := topFix{
		Title: []part{link(fixTitle(u), r.fixURL(result, u))}, Badges: severityCell(u.Severity, u.KnownExploited > 0).Parts,
	}
	f.Detail = []part{
		link(plural(removedFindings(u), "finding"), r.fixURL(result, u)+"#findings"),
		link(plural(len(u.Images), "image"), r.fixURL(result, u)+"#images"),
	}
	f.Detail = append(f.Detail, r.ownerParts(ownersOfFix(result, u))...)
	return f
}

func fixTitle(u *catalogapi.Upgrade) string {
	if u.Origin == catalogapi.OriginBase {
		return "Rebuild on a newer " + u.Base
	}
	first := &u.Packages[0]
	return fmt.Sprintf("Upgrade %s from %s to %s", first.Package.Name, first.Package.Version, first.To)
}

// fixParams identifies an upgrade by what it replaces, which stays the same when another advisory raises its target.
func fixParams(u *catalogapi.Upgrade) (base, name, origin string) {
	if u.Origin == catalogapi.OriginBase {
		return u.Base, "", ""
	}
	installed := &u.Packages[0].Package
	purl, _, _ := strings.Cut(installed.PURL, "?")
	return "", cmp.Or(purl, installed.Name+"@"+installed.Version), string(u.Origin)
}

// fixURL also names one of a base's images, because two bases can end in the same layer.
func (r *request) fixURL(result *catalogapi.FixesResult, u *catalogapi.Upgrade) string {
	base, name, origin := fixParams(u)
	if base != "" {
		return r.link("/fix", "base", base, "image", result.Images[u.Images[0]].Digest)
	}
	return r.link("/fix", "package", name, "origin", origin)
}

// fixNamed returns nil if no upgrade has the request's parameters.
func fixNamed(r *request, result *catalogapi.FixesResult) (named *catalogapi.Upgrade) {
	isImage := func(i int) bool { return result.Images[i].Digest == r.params.Get("image") }
	for _, u := range pointersTo(result.Upgrades) {
		base, name, origin := fixParams(u)
		isNamed := base == r.params.Get("base") && name == r.params.Get("package") && origin == r.params.Get("origin")
		if isNamed && (named == nil || slices.ContainsFunc(u.Images, isImage)) {
			named = u
		}
	}
	return named
}

// removedFindings counts as the other pages do: once for each advisory and package, in however many images.
func removedFindings(u *catalogapi.Upgrade) (findings int) {
	for i := range u.Packages {
		findings += len(u.Packages[i].Advisories)
	}
	return findings
}

func ownersOfFix(result *catalogapi.FixesResult, u *catalogapi.Upgrade) []string {
	var owners []string
	for _, image := range u.Images {
		owners = appendOwners(owners, &result.Images[image])
	}
	return sortedSet(owners)
}

func appendOwners(owners []string, image *catalogapi.Image) []string {
	for i := range image.Workloads {
		if owner := image.Workloads[i].Owner; owner != "" {
			owners = append(owners, owner)
		}
	}
	return owners
}

func whyNoFixes(result *catalogapi.FixesResult) string {
	switch result.Answer {
	case catalogapi.Yes:
		return "No finding has a fixed version yet. Open a finding to see who is affected, or to accept it for a while."
	case catalogapi.No:
		return "There is nothing to fix."
	}
	return "Nothing to fix was found in what could be checked. Close the gaps that are listed above to be certain."
}

// fixesOf returns a page instead, if the request is about the past.
func fixesOf(r *request) (*catalogapi.FixesResult, *page, error) {
	if r.isPast() {
		return nil, &page{Section: "/fixes", Title: "Fixes", Problem: &problem{
			Status:  http.StatusOK,
			Message: "Fixes are for what runs now, and you have chosen an earlier time.",
			Actions: []part{
				link("Show today's fixes", r.with(whenParams(catalogapi.When{})...)),
				link("Show the fixable findings of that time", r.link("/findings", "fixable", "true")),
			},
		}}, nil
	}
	result, err := r.view.SharedFixes(r.ctx, r.scope)
	return result, nil, err
}

func fixesPage(r *request) (*page, error) {
	result, instead, err := fixesOf(r)
	if result == nil {
		return instead, err
	}
	type row = *catalogapi.Upgrade
	t := newTable(r, tableSpec[row]{
		ID: "fixes", Noun: "fix", Rows: pointersTo(result.Upgrades), Empty: whyNoFixes(result),
		Columns: []column[row]{
			{
				Key: "fix", Title: "Fix", Class: "wide", Text: fixTitle,
				Cell: func(u row) cell { return cellOf(link(fixTitle(u), r.fixURL(result, u))) },
			},
			{
				Key: "severity", Title: "Worst finding", Class: "wide",
				Text:   func(u row) string { return string(u.Severity) },
				Number: func(u row) float64 { return float64(u.Severity.Rank() + 10*min(u.KnownExploited, 1)) },
				Cell:   func(u row) cell { return severityCell(u.Severity, u.KnownExploited > 0) },
			},
			countColumn("findings", "Findings", removedFindings, func(u row) string {
				return r.fixURL(result, u) + "#findings"
			}),
			countColumn("images", "Images",
				func(u row) int { return len(u.Images) }, func(u row) string { return r.fixURL(result, u) + "#images" }),
			ownerColumn(r, func(u row) []string { return ownersOfFix(result, u) }),
			{Key: "risk", Number: func(u row) float64 { return u.Risk }},
		},
	})
	t.Note = "The fix that removes the most risk comes first."
	answer := newVerdict(r, result.Verdict, aboutFindings(result.Excepted))
	return &page{Section: "/fixes", Title: "Fixes", Verdict: answer, Tables: []*table{t}}, nil
}

func fixPage(r *request) (*page, error) {
	result, instead, err := fixesOf(r)
	if result == nil {
		return instead, err
	}
	u := fixNamed(r, result)
	if u == nil {
		return nil, &httperror.Error{Status: http.StatusNotFound, Message: "no image that was checked needs that fix now"}
	}

	answer := result.Verdict
	answer.Summary = fmt.Sprintf("It removes %s from %s.", plural(removedFindings(u), "finding"),
		plural(len(u.Images), "image"))
	return &page{
		Section: "/fixes", Kind: "Fix", Title: fixTitle(u), Facts: severityCell(u.Severity, u.KnownExploited > 0).Parts,
		Verdict: newVerdict(r, answer, headlines{yes: "Needed", isAlarm: true}),
		Tables:  []*table{fixImagesTable(r, result, u), fixFindingsTable(r, u)},
	}, nil
}

func fixImagesTable(r *request, result *catalogapi.FixesResult, u *catalogapi.Upgrade) *table {
	type row = *catalogapi.Image
	spec := tableSpec[row]{ID: "images", Title: "Images to rebuild", Noun: "image", PageSize: 25}
	for _, image := range u.Images {
		spec.Rows = append(spec.Rows, &result.Images[image])
	}
	workloadsOf := func(image row) (parts []part) {
		for _, w := range pointersTo(image.Workloads) {
			parts = append(parts, link(w.Namespace+"/"+w.String(), r.workloadURL(summary.KeyOf(w))))
		}
		return parts
	}
	spec.Columns = slices.Concat([]column[row]{partsColumn("workloads", "Workloads", workloadsOf)},
		imageColumns(r, func(image row) row { return image }),
		[]column[row]{ownerColumn(r, func(image row) []string { return sortedSet(appendOwners(nil, image)) })})
	return newTable(r, spec)
}

func fixFindingsTable(r *request, u *catalogapi.Upgrade) *table {
	type row struct {
		*catalogapi.PackageUpgrade
		advisory string
	}
	spec := tableSpec[row]{
		ID: "findings", Title: "Findings that it removes", Noun: "finding", IsSecondary: true, PageSize: 25,
	}
	for _, p := range pointersTo(u.Packages) {
		for _, advisory := range p.Advisories {
			spec.Rows = append(spec.Rows, row{PackageUpgrade: p, advisory: r.view.CommonName(advisory)})
		}
	}
	spec.Columns = []column[row]{
		partColumn("advisory", "Advisory", func(f row) part { return link(f.advisory, r.advisoryURL(f.advisory)) }),
		{Key: "package", Title: "Package", Text: func(f row) string { return f.Package.Name }},
		versionColumn(func(f row) string { return f.Package.Version }),
		partColumn("upgrade_to", "Upgrade to", func(f row) part { return code(f.To) }),
	}
	return newTable(r, spec)
}
