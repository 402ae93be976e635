package query

import (
	"context"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/versions"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

// near describes what runs, does not match, and may be what was meant.
func (v *View) near(ctx context.Context, q inventory.Query, named []index.Entry, within versions.Range, images []*running) (said []string, err error) {
	var built []index.Entry
	if q.License == "" {
		built, err = v.catalog.Index.BuiltFrom(ctx, q.Package)
	}
	describe := func(entries []index.Entry, why string, fits func(index.Entry, bool) bool) {
		entries = slices.DeleteFunc(slices.Clone(entries), func(entry index.Entry) bool {
			holds, err := within.Holds(entry.URL().Type, entry.Version)
			return !fits(entry, holds || err != nil)
		})
		if len(entries) == 0 {
			return
		}
		var names []string
		for _, match := range join(entries, nil, images, q.Namespace).Matches {
			names = append(names, match.Name+" "+match.Version)
		}
		if names = slices.Compact(names); len(names) > maxSimilar {
			names = append(names[:maxSimilar], "and more")
		}
		if len(names) > 0 {
			said = append(said, why+strings.Join(names, ", ")+".")
		}
	}
	nearly := func(entry index.Entry) bool { return within.Nearly(entry.URL().Type, entry.Version) }
	if within != nil {
		describe(named, "These also run, and only an epoch or a revision puts them outside the range: ", func(entry index.Entry, holds bool) bool { return !holds && nearly(entry) })
	}
	describe(built, "These also run, and are built from that source package: ", func(entry index.Entry, holds bool) bool {
		return (holds || nearly(entry)) && index.Fold(entry.Name) != index.Fold(q.Package)
	})
	return said, err
}
