package sbom

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/anchore/packageurl-go"
)

// URL returns the package's URL, which is zero if it has none that can be read.
func (p Package) URL() packageurl.PackageURL {
	parsed, err := packageurl.FromString(p.PURL)
	if err != nil {
		return packageurl.PackageURL{}
	}
	return parsed
}

// The kinds of Change.
const (
	Added   = "added"
	Removed = "removed"
	Changed = "changed"
)

// Change is a package whose versions differ between two SBOMs.
type Change struct {
	Change string `json:"change"`
	Name   string `json:"name"`
	// Type is that of its package URL, such as deb.
	Type string `json:"type,omitempty"`
	// From and To are the versions that only one side has. An image can hold several.
	From []string `json:"from,omitempty"`
	To   []string `json:"to,omitempty"`
}

// Diff returns the changes from one list to another, by name.
func Diff(from, to []Package) []Change {
	type identity struct{ name, kind string }
	var (
		all   = map[identity]*[2][]string{}
		names = map[identity]string{}
	)
	for side, packages := range [][]Package{from, to} {
		for _, p := range packages {
			url := p.URL()
			id := identity{cmp.Or(path.Join(url.Namespace, url.Name, url.Subpath), p.Name), url.Type}
			if slices.Contains([]string{"deb", "rpm", "apk", "alpm"}, url.Type) { // their namespace is only the distribution
				id.name = url.Name
			}
			if all[id] == nil {
				all[id], names[id] = &[2][]string{}, p.Name
			}
			all[id][side] = append(all[id][side], p.Version)
		}
	}
	changes := []Change{}
	for _, id := range slices.SortedFunc(maps.Keys(all), func(a, b identity) int {
		return cmp.Or(cmp.Compare(names[a], names[b]), cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name))
	}) {
		before, after := all[id][0], all[id][1]
		change := Change{Change: Changed, Name: names[id], Type: id.kind, From: without(before, after), To: without(after, before)}
		switch {
		case len(change.From)+len(change.To) == 0:
			continue
		case len(change.From) == 0:
			change.Change = Added
		case len(change.To) == 0:
			change.Change = Removed
		}
		changes = append(changes, change)
	}
	return changes
}

func without(versions, others []string) []string {
	slices.Sort(others)
	kept := slices.DeleteFunc(slices.Sorted(slices.Values(versions)), func(version string) bool {
		_, found := slices.BinarySearch(others, version)
		return found
	})
	return slices.Compact(kept)
}
