package index

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// The kinds of term.
const (
	byName = iota
	byLicense
	bySource
)

// Fold makes alike the spellings of a name that people and ecosystems mix: any case, - and _ and .
// as Python does, and Maven's group:artifact as a path.
func Fold(name string) string { return folder.Replace(strings.ToLower(name)) }

var folder = strings.NewReplacer("_", "-", ".", "-", ":", "/")

// sourceVersion is what follows the name of a source package, for deb and for rpm.
var sourceVersion = regexp.MustCompile(`@.*|-[^-]+-[^-]+\.src\.rpm$`)

// termsOf returns what a package can be found by, for each kind.
func termsOf(p sbom.Package) (terms [3][]string) {
	terms[byName] = []string{Fold(p.Name)}
	if url := p.URL(); url.Name != "" {
		terms[byName] = append(terms[byName], Fold(url.Name), Fold(path.Join(url.Namespace, url.Name)))
		if source := sourceVersion.ReplaceAllString(url.Qualifiers.Map()["upstream"], ""); source != "" {
			terms[bySource] = []string{Fold(source)}
		}
	}
	terms[byName] = slices.Compact(terms[byName])
	for _, license := range p.Licenses {
		terms[byLicense] = append(terms[byLicense], strings.ToLower(license))
	}
	return terms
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

// Search returns the packages with a name and a licence, of which one may be empty. In both, * is any text.
func (x *Index) Search(ctx context.Context, name, license string) ([]Entry, error) {
	var (
		selects []string
		args    []any
	)
	for kind, term := range [2]string{byName: Fold(name), byLicense: strings.ToLower(license)} {
		start, _, wild := strings.Cut(term, "*")
		switch {
		case wild: // the bounds let SQLite use the key
			selects = append(selects, "SELECT package FROM terms WHERE kind = ? AND term >= ? AND term < ? AND term GLOB ?")
			args = append(args, kind, start, start+"\xff", strings.NewReplacer("[", "[[]", "?", "[?]").Replace(term))
		case term != "":
			selects, args = append(selects, "SELECT package FROM terms WHERE kind = ? AND term = ?"), append(args, kind, term)
		}
	}
	entries, err := x.entries(ctx, fmt.Sprint("id IN (", strings.Join(selects, " INTERSECT "), ") LIMIT ", MaxMatches+1), args...)
	if len(entries) > MaxMatches {
		return nil, ErrTooMany
	}
	return entries, err
}

// BuiltFrom returns the packages that a distribution makes from a source package.
func (x *Index) BuiltFrom(ctx context.Context, source string) ([]Entry, error) {
	return x.entries(ctx, fmt.Sprint("id IN (SELECT package FROM terms WHERE kind = ? AND term = ?) LIMIT ", MaxMatches), bySource, Fold(source))
}

// Packages returns those of a document, by name.
func (x *Index) Packages(ctx context.Context, document Document) ([]sbom.Package, error) {
	ids, _ := json.Marshal(document) // integers always encode
	entries, err := x.entries(ctx, "id IN (SELECT value FROM json_each(?))", string(ids))
	packages := make([]sbom.Package, len(entries))
	for i, entry := range entries {
		packages[i] = entry.Package
	}
	slices.SortFunc(packages, sbom.Compare)
	return packages, err
}

func (x *Index) entries(ctx context.Context, where string, args ...any) (entries []Entry, err error) {
	err = x.each(ctx, "SELECT id, name, version, purl, licenses FROM packages WHERE "+where, args, func(rows *sql.Rows) error {
		var (
			entry    Entry
			licenses string
		)
		err := rows.Scan(&entry.ID, &entry.Name, &entry.Version, &entry.PURL, &licenses)
		if licenses != "" {
			entry.Licenses = strings.Split(licenses, "\n")
		}
		entries = append(entries, entry)
		return err
	})
	return entries, err
}

// Shared calls visit with the index in ids, which are sorted, of each that the document has.
func (d Document) Shared(ids []ID, visit func(i int)) {
	if len(ids) < len(d) {
		for i, id := range ids {
			if _, found := slices.BinarySearch(d, id); found {
				visit(i)
			}
		}
		return
	}
	for _, id := range d {
		if i, found := slices.BinarySearch(ids, id); found {
			visit(i)
		}
	}
}
