package sbom

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// These limit the details that an untrusted document can make a reader keep. What exceeds them is left out. The
// packages themselves are never left out: see limits.go.
const (
	// maxDetailBytes applies to all details of a document, with the IDs that join them.
	maxDetailBytes = 32 << 20
	// maxValueBytes applies to one path, CPE or other value.
	maxValueBytes = 4 << 10
	// maxListLength applies to one package's paths, and to its CPEs.
	maxListLength = 256
	// valueOverheadBytes is roughly what it costs to keep a value, besides its text.
	valueOverheadBytes = 32
)

// Details is what is known about a package besides its name, version, URL and licences.
type Details = catalogapi.PackageDetails

// budget is the number of bytes that may still be kept.
type budget int

// keep returns a copy of value, or "" if it does not fit. The copy lets a longer text that value is part of be freed.
func (b *budget) keep(value string) string {
	if value == "" || len(value) > maxValueBytes || costOf(value) > *b {
		return ""
	}
	*b -= costOf(value)
	return strings.Clone(value)
}

func costOf(values ...string) (cost budget) {
	for _, value := range values {
		cost += budget(len(value) + valueOverheadBytes)
	}
	return cost
}

// keepAll returns the distinct values that fit, sorted.
func (b *budget) keepAll(values []string) []string {
	var kept []string
	for _, value := range values[:min(len(values), maxListLength)] {
		value = b.keep(value)
		if value != "" {
			kept = append(kept, value)
		}
	}
	slices.Sort(kept)
	return slices.Compact(kept)
}

// builder collects a Document. A document's parts can come in any order, so they are joined at the end.
type builder struct {
	Document
	// budget is zero if only the packages are wanted.
	budget       budget
	wantsDetails bool
	// indexByID maps the document's own ID of a package to its position in Packages.
	indexByID    map[string]int
	dependencies []dependency
	layers       fileLayers
	trivyFiles   trivyFiles
	textBytes    int
	// limitErr is set once the document is over a limit.
	limitErr error
}

// dependency says that one package needs another. It holds their IDs.
type dependency struct{ dependent, needed string }

func newBuilder(wantsDetails bool) *builder {
	b := &builder{wantsDetails: wantsDetails, indexByID: map[string]int{}}
	if wantsDetails {
		b.budget = maxDetailBytes
		b.trivyFiles = trivyFiles{pathByID: map[string]string{}, budget: maxTrivyFileBytes}
	}
	return b
}

// addPackage calls readDetails only if details are wanted.
func (b *builder) addPackage(id string, p Package, readDetails func() Details) {
	if !b.fits(len(b.Packages)+1, maxPackages, "packages") {
		return
	}
	if b.wantsDetails {
		p.Details = b.keepDetails(p, readDetails())
		b.keepFields(&p)
	}
	id = b.budget.keep(id)
	if id != "" {
		b.indexByID[id] = len(b.Packages)
	}
	b.Packages = append(b.Packages, p)
}

// keepDetails completes the details from the package's URL, and returns what fits.
func (b *builder) keepDetails(p Package, details Details) *Details {
	qualifiers := ParsePURL(p).Qualifiers.Map()
	if upstream := qualifiers["upstream"]; upstream != "" {
		details.SourceName, details.SourceVersion = ParseUpstream(upstream, p.Version)
	}
	// Syft leaves out a source package that has the package's own name, and Trivy does not.
	if details.SourceName == p.Name && cmp.Or(details.SourceVersion, p.Version) == p.Version {
		details.SourceName, details.SourceVersion = "", ""
	}

	return &Details{
		Paths:          b.budget.keepAll(details.Paths),
		Layer:          b.budget.keep(details.Layer),
		InstalledLayer: b.budget.keep(details.InstalledLayer),
		SourceName:     b.budget.keep(details.SourceName),
		SourceVersion:  b.budget.keep(details.SourceVersion),
		CPEs:           b.budget.keepAll(details.CPEs),
	}
}

func (b *builder) addDependency(dependent, needed string) {
	if cost := costOf(dependent, needed); cost <= b.budget {
		b.budget -= cost
		b.dependencies = append(b.dependencies, dependency{dependent: dependent, needed: needed})
	}
}

// forEachDetail reads a list that holds only details, or skips it if they are not wanted. A value that is not such a
// list is skipped too, because the packages can be read without it.
func forEachDetail[T any](s stream, b *builder, visit func(*T)) error {
	if !b.wantsDetails {
		return s.skipValue()
	}
	return forEachValidElement(s, visit)
}

// finish joins the document's parts.
func (b *builder) finish() *Document {
	// A copy does not keep the builder in memory.
	document := b.Document
	if !b.wantsDetails {
		return &document
	}

	b.resolveDependencies()
	for _, p := range b.Packages {
		p.Details.Layer = cmp.Or(p.Details.Layer, b.layers.of(p.Path))
		p.Details.LicenseExpression = b.budget.keep(joinLicenses(p.Licenses))
		slices.Sort(p.Details.DependsOn)
		p.Details.DependsOn = slices.Compact(p.Details.DependsOn)
	}
	if document.Distro == nil {
		document.Distro = distroFromURLs(b.Packages)
	}
	return &document
}

// resolveDependencies ignores a dependency unless both of its ends are packages.
func (b *builder) resolveDependencies() {
	for _, d := range b.dependencies {
		// The IDs are no longer needed, so the name can take their place.
		b.budget += costOf(d.dependent, d.needed)

		from, hasFrom := b.indexByID[d.dependent]
		to, hasTo := b.indexByID[d.needed]
		if !hasFrom || !hasTo || from == to {
			continue
		}
		needed, details := b.Packages[to], b.Packages[from].Details
		name := needed.PURL
		if name == "" && len(needed.Name)+len(needed.Version) < maxValueBytes {
			name = needed.Name + "@" + needed.Version
		}
		name = b.budget.keep(name)
		if name != "" {
			details.DependsOn = append(details.DependsOn, name)
		}
	}
}
