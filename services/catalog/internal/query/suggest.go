package query

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

const (
	// A caller who sees few images may have none of the packages of most names, so they are tried in growing batches.
	firstSuggestionBatch = 20
	maxSuggestionBatch   = 500
	maxSuggestionTries   = 5000
)

// SuggestPackages returns up to limit names that contain a text, of the packages that a request's images have now.
func (v *View) SuggestPackages(
	ctx context.Context, request catalogapi.FindingsQuery, text string, limit int,
) ([]string, error) {
	selected, err := v.selectImages(request)
	if err != nil {
		return nil, err
	}
	finder, text := newImageFinder(v.postings, selected.images), strings.ToLower(text)
	wanted := match.Key(text)
	keys := slices.DeleteFunc(slices.Clone(v.catalog.Index.Terms(index.ByName)), func(key string) bool {
		return !strings.Contains(key, wanted)
	})
	slices.SortFunc(keys, compareCloseness(wanted))
	keys = keys[:min(len(keys), maxSuggestionTries)]

	var names []string
	for size := firstSuggestionBatch; len(keys) > 0 && len(names) < limit; size = min(2*size, maxSuggestionBatch) {
		batch := keys[:min(size, len(keys))]
		keys = keys[len(batch):]
		entries, err := v.catalog.Index.Search(ctx, index.ByName, batch)
		if err != nil {
			return nil, searchError(err)
		}
		for i := range entries {
			if name := entries[i].Name; !slices.Contains(names, name) && len(finder.imagesWith(entries[i].ID)) > 0 {
				names = append(names, name)
			}
		}
	}
	slices.SortFunc(names, compareCloseness(text))
	return names[:min(len(names), limit)], nil
}

// Closest returns up to limit items whose names contain a text in any letter case. Those that start with it come
// first, and then the shorter ones.
func Closest[T any](items []T, nameOf func(T) string, text string, limit int) (closest []T) {
	text = strings.ToLower(text)
	compare := compareCloseness(text)
	for _, item := range items {
		name := nameOf(item)
		if !strings.Contains(strings.ToLower(name), text) {
			continue
		}
		if i := sort.Search(len(closest), func(i int) bool { return compare(nameOf(closest[i]), name) > 0 }); i < limit {
			closest = slices.Insert(closest, i, item)
			closest = closest[:min(len(closest), limit)]
		}
	}
	return closest
}

func compareCloseness(text string) func(a, b string) int {
	distance := func(name string) int {
		if len(name) >= len(text) && strings.EqualFold(name[:len(text)], text) {
			return 0
		}
		return 1
	}
	return func(a, b string) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	}
}
