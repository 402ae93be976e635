package sbom

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// distributionTypes are the package URL types whose namespace is only the distribution's name. Diff ignores that
// namespace, so a move from Debian to Ubuntu does not replace every package.
var distributionTypes = []string{"deb", "rpm", "apk", "alpm"}

// diffKey identifies a package regardless of its version.
type diffKey struct{ qualifiedName, purlType string }

// diffEntry collects the versions and licences of one package in the two lists.
type diffEntry struct {
	diffKey
	displayName              string
	fromVersions, toVersions []string
	fromLicenses, toLicenses []string
}

// Diff returns the changes from one list of packages to another, sorted by name. The result is never nil.
func Diff(from, to []Package) []catalogapi.Change {
	entries := map[diffKey]*diffEntry{}
	entryFor := func(p Package) *diffEntry {
		key := diffKeyOf(p)
		if entries[key] == nil {
			entries[key] = &diffEntry{diffKey: key, displayName: p.Name}
		}
		return entries[key]
	}
	for _, p := range from {
		entry := entryFor(p)
		entry.fromVersions = append(entry.fromVersions, p.Version)
		entry.fromLicenses = append(entry.fromLicenses, p.Licenses...)
	}
	for _, p := range to {
		entry := entryFor(p)
		entry.toVersions = append(entry.toVersions, p.Version)
		entry.toLicenses = append(entry.toLicenses, p.Licenses...)
	}

	changes := []catalogapi.Change{}
	for _, entry := range slices.SortedFunc(maps.Values(entries), compareDiffEntries) {
		if change, changed := entry.change(); changed {
			changes = append(changes, change)
		}
	}
	return changes
}

func diffKeyOf(p Package) diffKey {
	purl := ParsePURL(p)
	if slices.Contains(distributionTypes, purl.Type) {
		return diffKey{qualifiedName: purl.Name, purlType: purl.Type}
	}
	name := path.Join(purl.Namespace, purl.Name, purl.Subpath)
	return diffKey{qualifiedName: cmp.Or(name, p.Name), purlType: purl.Type}
}

func compareDiffEntries(a, b *diffEntry) int {
	return cmp.Or(
		cmp.Compare(a.displayName, b.displayName),
		cmp.Compare(a.purlType, b.purlType),
		cmp.Compare(a.qualifiedName, b.qualifiedName),
	)
}

// change returns false if both lists have the same versions of the package, with the same licences.
func (e *diffEntry) change() (catalogapi.Change, bool) {
	change := catalogapi.Change{
		Name:     e.displayName,
		Type:     e.purlType,
		From:     difference(e.fromVersions, e.toVersions),
		To:       difference(e.toVersions, e.fromVersions),
		Licenses: e.licenseChange(),
	}
	sameVersions := len(change.From) == 0 && len(change.To) == 0
	switch {
	case sameVersions && change.Licenses == nil:
		return catalogapi.Change{}, false
	case sameVersions:
		change.Change, change.Version = catalogapi.Relicensed, sortedSet(e.toVersions)
	case len(change.From) == 0:
		change.Change = catalogapi.Added
	case len(change.To) == 0:
		change.Change = catalogapi.Removed
	default:
		change.Change = catalogapi.Changed
	}
	return change, true
}

// licenseChange compares the licences of all versions together. It returns nil unless both lists have the package.
func (e *diffEntry) licenseChange() *catalogapi.LicenseChange {
	if len(e.fromVersions) == 0 || len(e.toVersions) == 0 {
		return nil
	}
	from, to := sortedSet(e.fromLicenses), sortedSet(e.toLicenses)
	if slices.Equal(from, to) {
		return nil
	}
	return &catalogapi.LicenseChange{From: from, To: to}
}

// sortedSet returns a sorted copy without duplicates. It is never nil.
func sortedSet(values []string) []string {
	sorted := append([]string{}, values...)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

// difference returns the distinct versions that are not in others, sorted. It sorts others in place.
func difference(versions, others []string) []string {
	slices.Sort(others)
	kept := slices.DeleteFunc(slices.Sorted(slices.Values(versions)), func(version string) bool {
		_, found := slices.BinarySearch(others, version)
		return found
	})
	return slices.Compact(kept)
}
