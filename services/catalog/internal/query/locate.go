package query

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

// locate returns the entries that pass a test and that some image holds. Their Images index images.
func locate(entries []index.Entry, test func(sbom.Package) match.Kind, images []*used) (matches []catalogapi.Match) {
	slices.SortFunc(entries, func(a, b index.Entry) int { return cmp.Compare(a.ID, b.ID) })
	var ids []index.ID
	for _, entry := range entries {
		if kind := test(entry.Package); kind != match.None {
			ids, matches = append(ids, entry.ID), append(matches, catalogapi.Match{Package: entry.Package, Match: kind, Uncertain: kind == match.Possible})
		}
	}
	for at, image := range images {
		for _, document := range image.documents {
			document.Shared(ids, func(i int) { matches[i].Images = append(matches[i].Images, at) })
		}
	}
	return merged(slices.DeleteFunc(matches, func(m catalogapi.Match) bool { return m.Images == nil }))
}

// merged sorts the matches, and joins those that differ only in what their SBOMs' formats can say.
func merged(matches []catalogapi.Match) []catalogapi.Match {
	slices.SortFunc(matches, func(a, b catalogapi.Match) int { return sbom.Compare(a.Package, b.Package) })
	kept := make([]catalogapi.Match, 0, len(matches))
	for _, m := range matches {
		if last := len(kept) - 1; last >= 0 && kept[last].Name == m.Name && kept[last].Version == m.Version && kept[last].PURL == m.PURL && kept[last].Path == m.Path && kept[last].Match == m.Match {
			m.Images = append(kept[last].Images, m.Images...)
			m.Licenses = slices.Compact(slices.Sorted(slices.Values(append(kept[last].Licenses, m.Licenses...))))
			kept = kept[:last]
		}
		kept = append(kept, m)
	}
	return kept
}

// listImages fills in the images that hold a match, by name, and points the matches at that list.
func listImages(found *catalogapi.FindResult, images []*used) {
	position := map[int]int{}
	for _, m := range found.Matches {
		for _, at := range m.Images {
			position[at] = 0
		}
	}
	for i, at := range slices.SortedFunc(maps.Keys(position), func(a, b int) int { return inventory.CompareImages(images[a].Image, images[b].Image) }) {
		image := images[at].in(found.Namespace)
		image.SBOM = nil
		position[at], found.Images = i, append(found.Images, image)
	}
	for i, m := range found.Matches {
		for j, at := range m.Images {
			m.Images[j] = position[at]
		}
		slices.Sort(m.Images)
		found.Matches[i].Images = slices.Compact(m.Images)
	}
}

func anything(sbom.Package) match.Kind { return match.Possible }

// held returns the entries that some image holds. The others may be in images that the caller may not see.
func held(entries []index.Entry, images []*used) (packages []sbom.Package) {
	for _, m := range locate(entries, anything, images) {
		packages = append(packages, m.Package)
	}
	return packages
}
