package index

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// MaxMatches limits the packages that one search returns, and so the memory that it uses.
const MaxMatches = 50_000

// ErrTooManyMatches is returned instead of a truncated result, which could lead to a wrong "not found".
var ErrTooManyMatches = fmt.Errorf("more than %d packages match: narrow the search", MaxMatches)

// Entry is a package in the index.
type Entry = storage.Package

// Search returns the packages that have any of the given terms, without their details.
func (d *Dictionary) Search(ctx context.Context, kind TermKind, terms []string) ([]Entry, error) {
	entries, err := d.set.Search(ctx, kind, terms, MaxMatches+1)
	if len(entries) > MaxMatches {
		return nil, ErrTooManyMatches
	}
	return entries, err
}

// Packages returns a document's packages with their details, sorted by name. The slice is never nil.
func (x *Index) Packages(ctx context.Context, document *Document) ([]sbom.Package, error) {
	entries, entriesErr := x.db.Packages(ctx, document.Packages)
	details, detailsErr := x.details(ctx, document.checksum)

	packages := make([]sbom.Package, len(entries))
	for i, entry := range entries {
		packages[i] = entry.Package
		packages[i].Details = details[entry.ID]
	}
	slices.SortFunc(packages, sbom.Compare)
	return packages, cmp.Or(entriesErr, detailsErr)
}

// Entries returns the packages with the given IDs, without their details.
func (x *Index) Entries(ctx context.Context, ids []ID) ([]Entry, error) {
	return x.db.Packages(ctx, ids)
}

// Checksum returns the checksum of the document's SBOM.
func (d *Document) Checksum() string { return d.checksum }

// VisitContained calls visit(i) for each ids[i] that the document contains. ids must be sorted.
func (d *Document) VisitContained(ids []ID, visit func(i int)) {
	// Iterate over the shorter list, and search the longer one.
	if len(ids) < len(d.Packages) {
		for i, id := range ids {
			if _, found := slices.BinarySearch(d.Packages, id); found {
				visit(i)
			}
		}
		return
	}

	for _, id := range d.Packages {
		if i, found := slices.BinarySearch(ids, id); found {
			visit(i)
		}
	}
}
