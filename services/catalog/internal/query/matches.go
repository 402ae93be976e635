package query

import (
	"cmp"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

// findMatches returns the entries that matcher accepts and that at least one image contains. In the result,
// Match.Images holds indexes into images. It sorts entries in place.
func findMatches(entries []index.Entry, matcher func(sbom.Package) match.Kind, images []*usedImage) []catalogapi.Match {
	slices.SortFunc(entries, compareEntryIDs)

	// ids[i] is the ID of the package in matches[i].
	var (
		ids     []index.ID
		matches []catalogapi.Match
	)
	for _, entry := range entries {
		kind := matcher(entry.Package)
		if kind == match.None {
			continue
		}
		ids = append(ids, entry.ID)
		matches = append(matches, catalogapi.Match{Package: entry.Package, Match: kind, Uncertain: kind == match.Possible})
	}

	if len(ids) == 0 {
		return mergeMatches(nil)
	}

	for imageIndex, image := range images {
		for _, document := range image.documents {
			document.VisitContained(ids, func(i int) { matches[i].Images = append(matches[i].Images, imageIndex) })
		}
	}
	matches = slices.DeleteFunc(matches, func(m catalogapi.Match) bool { return len(m.Images) == 0 })
	return mergeMatches(matches)
}

// matchAll is a matcher for findMatches that accepts every package.
func matchAll(sbom.Package) match.Kind { return match.Possible }

func compareEntryIDs(a, b index.Entry) int { return cmp.Compare(a.ID, b.ID) }

// mergeMatches sorts the matches, and merges those that differ only in their group or licences. Those fields depend on
// the SBOM's format, so one package can have several entries in the index.
func mergeMatches(matches []catalogapi.Match) []catalogapi.Match {
	slices.SortFunc(matches, func(a, b catalogapi.Match) int { return sbom.Compare(a.Package, b.Package) })

	merged := matches[:0]
	for _, m := range matches {
		last := len(merged) - 1
		if last < 0 || !isSameMatch(&merged[last], &m) {
			merged = append(merged, m)
			continue
		}
		m.Images = append(merged[last].Images, m.Images...)
		m.Licenses = sortedUnique(slices.Concat(merged[last].Licenses, m.Licenses))
		merged[last] = m
	}

	if len(merged) == 0 {
		return []catalogapi.Match{} // encoded as [], not as null
	}
	return merged
}

func isSameMatch(a, b *catalogapi.Match) bool {
	return a.Name == b.Name && a.Version == b.Version && a.PURL == b.PURL && a.Path == b.Path && a.Match == b.Match
}

// attachImages sets result.Images to the images that contain a match, in the same order. It then rewrites each
// Match.Images from indexes into images to indexes into result.Images.
func attachImages(result *catalogapi.FindResult, images []*usedImage) {
	hasMatch := make([]bool, len(images))
	count := 0
	for _, m := range result.Matches {
		count += len(m.Images)
		for _, oldIndex := range m.Images {
			hasMatch[oldIndex] = true
		}
	}

	result.Images = make([]catalogapi.Image, 0, min(count, len(images)))
	newIndexes := make([]int, len(images))
	for oldIndex, used := range images {
		if hasMatch[oldIndex] {
			image := used.inNamespace(result.Namespace)
			image.SBOM = nil // keeps the response small
			newIndexes[oldIndex] = len(result.Images)
			result.Images = append(result.Images, image)
		}
	}

	for i := range result.Matches {
		m := &result.Matches[i]
		for j, oldIndex := range m.Images {
			m.Images[j] = newIndexes[oldIndex]
		}
		m.Images = sortedUnique(m.Images)
	}
}
