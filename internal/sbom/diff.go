package sbom

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/anchore/packageurl-go"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// ParsePURL returns the package's URL, which is zero if it has none that can be read.
func ParsePURL(p Package) packageurl.PackageURL {
	parsed, err := packageurl.FromString(p.PURL)
	if err != nil {
		return packageurl.PackageURL{}
	}
	return parsed
}

// Diff returns the changes from one list to another, by name.
func Diff(from, to []Package) []catalogapi.Change {
	type identity struct{ name, kind string }
	var (
		all   = map[identity]*[2][]string{}
		names = map[identity]string{}
	)
	for side, packages := range [][]Package{from, to} {
		for _, p := range packages {
			url := ParsePURL(p)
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
	changes := []catalogapi.Change{}
	for _, id := range slices.SortedFunc(maps.Keys(all), func(a, b identity) int {
		return cmp.Or(cmp.Compare(names[a], names[b]), cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name))
	}) {
		before, after := all[id][0], all[id][1]
		change := catalogapi.Change{Change: catalogapi.Changed, Name: names[id], Type: id.kind, From: without(before, after), To: without(after, before)}
		switch {
		case len(change.From)+len(change.To) == 0:
			continue
		case len(change.From) == 0:
			change.Change = catalogapi.Added
		case len(change.To) == 0:
			change.Change = catalogapi.Removed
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
