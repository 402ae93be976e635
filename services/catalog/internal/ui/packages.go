package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/anchore/packageurl-go"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxLayerChoices limits the buttons for layers. The filter finds any layer by its digest.
const maxLayerChoices = 30

// maxDependents limits the text of one cell, of which a table can have thousands.
const maxDependents = 200

// packageRow is a package of one image.
type packageRow struct {
	*catalogapi.Package
	layer *layer
	paths []string
	// dependents names the packages that need this one. All copies of a package share it.
	dependents []string
}

type layer struct {
	// diffID is empty for the packages whose layer is not known.
	diffID string
	// number counts from 1 for the base. It is zero if the order is not known.
	number   int
	packages int
}

func (l *layer) title() string {
	switch {
	case l.diffID == "":
		return "Layer not known"
	case l.number == 0:
		return "Layer " + inventory.ShortDigest(l.diffID)
	}
	return fmt.Sprint("Layer ", l.number)
}

// packageRows is sorted by layer, base first, and then by name.
func packageRows(contents *sbom.Document) []*packageRow {
	layers, dependents := map[string]*layer{}, dependentsIn(contents.Packages)
	rows := make([]*packageRow, len(contents.Packages))
	for i, p := range pointersTo(contents.Packages) {
		details := ptr.Deref(p.Details, catalogapi.PackageDetails{})
		diffID := cmp.Or(details.InstalledLayer, details.Layer)
		if layers[diffID] == nil {
			layers[diffID] = &layer{diffID: diffID, number: slices.Index(contents.Layers, diffID) + 1}
		}
		layers[diffID].packages++

		rows[i] = &packageRow{Package: p, layer: layers[diffID], dependents: dependents[cmp.Or(p.PURL, p.Name+"@"+p.Version)]}
		for _, path := range append([]string{p.Path}, details.Paths...) {
			if path != "" && (len(rows[i].paths) == 0 || path != p.Path) {
				rows[i].paths = append(rows[i].paths, path)
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b *packageRow) int { return compareLayers(a.layer, b.layer) })
	return rows
}

// dependentsIn returns the names of the packages that need each package, by its name in Details.DependsOn.
func dependentsIn(packages []catalogapi.Package) map[string][]string {
	dependents := map[string][]string{}
	for _, p := range packages {
		for _, needed := range ptr.Deref(p.Details, catalogapi.PackageDetails{}).DependsOn {
			dependents[needed] = append(dependents[needed], p.Name)
		}
	}
	for needed, names := range dependents {
		dependents[needed] = sortedSet(names)
	}
	return dependents
}

// compareLayers puts those without a number last.
func compareLayers(a, b *layer) int {
	return cmp.Or(cmp.Compare(uint(a.number-1), uint(b.number-1)), cmp.Compare(b.diffID, a.diffID))
}

// packagesTable applies the parameters layer, license and unlicensed.
func (v *imageView) packagesTable(rows []*packageRow) *table {
	layerParam := func(l *layer) string { return cmp.Or(l.diffID, "unknown") }
	license, chosen := v.params.Get("license"), v.params.Get("layer")
	spec := tableSpec[*packageRow]{
		ID: "packages", Noun: "package", Columns: v.packageColumns(), Empty: v.whyNoPackages(rows),
	}
	spec.Rows = keep(rows, func(p *packageRow) bool {
		return (chosen == "" || chosen == layerParam(p.layer)) && (license == "" || slices.Contains(p.Licenses, license)) &&
			(len(p.Licenses) == 0 || !v.isSet("unlicensed"))
	})

	t := newTable(v.request, spec)
	for i, p := range rows {
		if (i == 0 || p.layer != rows[i-1].layer) && len(t.Choices) < maxLayerChoices {
			c := v.toggle(p.layer.title(), "layer", layerParam(p.layer))
			c.Count = formatNumber(p.layer.packages)
			t.Choices = append(t.Choices, c)
		}
	}
	if license != "" {
		t.Choices = append(t.Choices, v.toggle("Licence "+license, "license", license))
	}
	if v.isSet("unlicensed") {
		t.Choices = append(t.Choices, v.toggle("Licence not known", "unlicensed", "true"))
	}
	return t
}

func (v *imageView) whyNoPackages(rows []*packageRow) string {
	switch {
	case v.contents == nil:
		return "Its packages are not known, because it has no SBOM. Fix the cause above, and it is scanned again."
	case len(rows) == 0:
		return "The scanner knows no package in this image. Whatever it holds is not matched against advisories."
	}
	return "No package is of that kind. Turn off a button above to see more."
}

func (v *imageView) packageColumns() []column[*packageRow] {
	type row = *packageRow
	return slices.Concat(
		packageNameColumns(v.request, func(p row) *catalogapi.Package { return p.Package }),
		[]column[row]{
			{
				Key: "layer", Title: "Layer",
				Text:   func(p row) string { return p.layer.diffID },
				Number: func(p row) float64 { return float64(p.layer.number) },
				Cell: func(p row) cell {
					if p.layer.number == 0 {
						return cellOf(digestPart(cmp.Or(p.layer.diffID, "not known")))
					}
					return cellOf(part{Text: strconv.Itoa(p.layer.number), Title: p.layer.diffID})
				},
			},
			foldedColumn("paths", "Paths", 1, func(p row) []part { return partsOf(p.paths, code) }),
			foldedColumn("needed_by", "Needed by", 2, func(p row) []part {
				return firstFewOf(p.dependents, maxDependents)
			}),
			licensesColumn(func(p row) []string { return p.Licenses }),
		})
}

// packageNameColumns links each package to the workloads that have it.
func packageNameColumns[T any](r *request, of func(T) *catalogapi.Package) []column[T] {
	return []column[T]{
		{
			Key: "package", Title: "Package", Class: "wide", Text: func(row T) string { return of(row).Name },
			Cell: func(row T) cell {
				p := of(row)
				purl := sbom.ParsePURL(*p)
				return cellOf(link(p.Name, r.link("/find", "package", searchFor(p.Name, purl))), faint(purl.Type))
			},
		},
		versionColumn(func(row T) string { return of(row).Version }),
		{Key: "purl", Text: func(row T) string { return of(row).PURL }},
	}
}

// searchFor returns the text that finds every version of a package. Its name alone may be another's too, or differ from
// the one in its URL.
func searchFor(name string, purl packageurl.PackageURL) string {
	if purl.Name == "" {
		return name
	}
	return packageurl.NewPackageURL(purl.Type, purl.Namespace, purl.Name, "", nil, "").String()
}

func licensesColumn[T any](of func(T) []string) column[T] {
	c := foldedColumn("licenses", "Licences", 1, func(row T) []part {
		if len(of(row)) == 0 {
			return []part{badge("not known", "unknown")}
		}
		return partsOf(of(row), text)
	})
	c.Class = ""
	return c
}

// countLicenses counts the packages that have each licence. Those with none are under "".
func countLicenses(rows []*packageRow) map[string]int {
	counts := map[string]int{}
	for _, p := range rows {
		if len(p.Licenses) == 0 {
			counts[""]++
		}
		for _, license := range p.Licenses {
			counts[license]++
		}
	}
	return counts
}

func (v *imageView) licensesTable(packages []*packageRow) *table {
	counts := countLicenses(packages)
	packagesWith := func(name string) string {
		if name == "" {
			return v.imageURL(&v.image.Image, "unlicensed", "true")
		}
		return v.imageURL(&v.image.Image, "license", name)
	}
	return newTable(v.request, tableSpec[string]{
		ID: "licenses", Noun: "licence", Rows: slices.Sorted(maps.Keys(counts)), Order: "-packages",
		Empty: v.whyNoPackages(packages),
		Columns: []column[string]{
			partColumn("license", "Licence", v.licenseLink),
			countColumn("packages", "Packages", func(name string) int { return counts[name] }, packagesWith),
		},
	})
}
