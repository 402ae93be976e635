package index

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// MaxMatches limits the packages that one search returns, and so the memory that it uses.
const MaxMatches = 50_000

// ErrTooManyMatches is returned instead of a truncated result, which could lead to a wrong "not found".
var ErrTooManyMatches = fmt.Errorf("more than %d packages match: narrow the search", MaxMatches)

// Entry is a package in the index.
type Entry struct {
	ID ID
	sbom.Package
}

// Search returns the packages that have any of the given terms.
func (x *Index) Search(ctx context.Context, kind TermKind, terms []string) ([]Entry, error) {
	const where = "id IN (SELECT package FROM terms WHERE kind = ? AND term IN (SELECT value FROM json_each(?))) LIMIT ?"
	entries, err := x.selectEntries(ctx, where, kind, jsonArray(terms), MaxMatches+1)
	if len(entries) > MaxMatches {
		return nil, ErrTooManyMatches
	}
	return entries, err
}

// Packages returns a document's packages, sorted by name. The slice is never nil.
func (x *Index) Packages(ctx context.Context, document *Document) ([]sbom.Package, error) {
	entries, err := x.selectEntries(ctx, "id IN (SELECT value FROM json_each(?))", jsonArray(document.Packages))

	packages := make([]sbom.Package, len(entries))
	for i, entry := range entries {
		packages[i] = entry.Package
	}
	slices.SortFunc(packages, sbom.Compare)
	return packages, err
}

func (x *Index) selectEntries(ctx context.Context, where string, args ...any) ([]Entry, error) {
	query := "SELECT id, name, version, purl, namespace, path, licenses FROM packages WHERE " + where

	var entries []Entry
	err := x.forEachRow(ctx, query, args, func(rows *sql.Rows) error {
		var (
			entry    Entry
			licenses string
		)
		err := rows.Scan(&entry.ID, &entry.Name, &entry.Version, &entry.PURL, &entry.Group, &entry.Path, &licenses)
		if err != nil {
			return err
		}
		if licenses != "" {
			entry.Licenses = strings.Split(licenses, licenseSeparator)
		}
		entries = append(entries, entry)
		return nil
	})
	return entries, err
}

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
