package index

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// TermKind says what a package is filed under.
type TermKind int

// A package is filed under its match.Keys, and under each of its licences.
const (
	ByName TermKind = iota
	ByLicense
)

// Terms returns the distinct terms of a kind. The caller must not change them.
func (x *Index) Terms(kind TermKind) []string {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return slices.Clip(x.terms[kind])
}

func (x *Index) loadTerms(ctx context.Context) error {
	terms, known := [2][]string{}, [2]map[string]bool{{}, {}}
	err := x.each(ctx, "SELECT DISTINCT kind, term FROM terms", nil, func(rows *sql.Rows) error {
		var (
			kind TermKind
			term string
		)
		err := rows.Scan(&kind, &term)
		known[kind][term], terms[kind] = true, append(terms[kind], term)
		return err
	})
	if err == nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.terms, x.known = terms, known
	}
	return err
}

// Entry is a package in the index.
type Entry struct {
	ID ID
	sbom.Package
}

// MaxMatches bounds the memory of one search.
const MaxMatches = 50_000

// ErrTooMany is returned in place of a part of the answer.
var ErrTooMany = fmt.Errorf("more than %d packages match: narrow the search", MaxMatches)

// Search returns the packages that are filed under any of the terms.
func (x *Index) Search(ctx context.Context, kind TermKind, terms []string) ([]Entry, error) {
	list, _ := json.Marshal(terms) // strings always encode
	entries, err := x.entries(ctx, "id IN (SELECT package FROM terms WHERE kind = ? AND term IN (SELECT value FROM json_each(?))) LIMIT ?", kind, string(list), MaxMatches+1)
	if len(entries) > MaxMatches {
		return nil, ErrTooMany
	}
	return entries, err
}

// Packages returns those of a document, by name.
func (x *Index) Packages(ctx context.Context, document *Document) ([]sbom.Package, error) {
	ids, _ := json.Marshal(document.Packages) // integers always encode
	entries, err := x.entries(ctx, "id IN (SELECT value FROM json_each(?))", string(ids))
	packages := make([]sbom.Package, len(entries))
	for i, entry := range entries {
		packages[i] = entry.Package
	}
	slices.SortFunc(packages, sbom.Compare)
	return packages, err
}

func (x *Index) entries(ctx context.Context, where string, args ...any) (entries []Entry, err error) {
	err = x.each(ctx, "SELECT id, name, version, purl, namespace, path, licenses FROM packages WHERE "+where, args, func(rows *sql.Rows) error {
		var (
			entry    Entry
			licenses string
		)
		err := rows.Scan(&entry.ID, &entry.Name, &entry.Version, &entry.PURL, &entry.Group, &entry.Path, &licenses)
		if licenses != "" {
			entry.Licenses = strings.Split(licenses, "\n")
		}
		entries = append(entries, entry)
		return err
	})
	return entries, err
}

// Shared calls visit with the index in ids, which are sorted, of each that the document has.
func (d *Document) Shared(ids []ID, visit func(i int)) {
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
