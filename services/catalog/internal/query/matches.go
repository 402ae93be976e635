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
// Match.Images holds the numbers of the corpus's images.
func (s *search) findMatches(entries []index.Entry, matcher func(sbom.Package) match.Kind) []catalogapi.Match {
	var matches []catalogapi.Match
	for _, entry := range entries {
		kind := matcher(entry.Package)
		if kind == match.None {
			continue
		}
		m := catalogapi.Match{Package: entry.Package, Match: kind, Uncertain: kind == match.Possible}
		m.Images = s.corpus.imagesWith(entry.ID)
		if len(m.Images) > 0 {
			matches = append(matches, m)
		}
	}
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

// keepMatching returns the images that contain a match, in the same order. It rewrites each Match.Images from indexes
// into images to indexes into the result.
func keepMatching(images []*usedImage, matches []catalogapi.Match) []*usedImage {
	hasMatch := make([]bool, len(images))
	for _, m := range matches {
		for _, oldIndex := range m.Images {
			hasMatch[oldIndex] = true
		}
	}

	var matching []*usedImage
	newIndexes := make([]int, len(images))
	for oldIndex, image := range images {
		if hasMatch[oldIndex] {
			newIndexes[oldIndex] = len(matching)
			matching = append(matching, image)
		}
	}

	for i := range matches {
		m := &matches[i]
		for j, oldIndex := range m.Images {
			m.Images[j] = newIndexes[oldIndex]
		}
		m.Images = sortedUnique(m.Images)
	}
	return matching
}

// asMatch returns the image as an entry of FindResult.Images.
func (s *selection) asMatch(used *usedImage) catalogapi.Image {
	image := *s.shown(used)
	image.SBOM = nil // keeps the response small
	return image
}
