package index

import (
	"context"
	"database/sql"
	"slices"
)

// TermKind is a kind of search term. Its values are stored in the database.
type TermKind int

const (
	// ByName terms are the normalized names that match.Keys returns for a package.
	ByName TermKind = iota
	// ByLicense terms are a package's licences.
	ByLicense

	termKindCount
)

// termSet holds the distinct terms of one kind.
type termSet struct {
	// list is only ever appended to, so readers can use it without a lock or a copy.
	list []string
	seen map[string]bool
}

func (s *termSet) add(term string) {
	if s.seen[term] {
		return
	}
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	s.seen[term] = true
	s.list = append(s.list, term)
}

// Terms returns the distinct terms of a kind, so that a caller can expand a wildcard or look for similar names.
// The caller must not change the slice.
func (x *Index) Terms(kind TermKind) []string {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return slices.Clip(x.terms[kind].list)
}

// loadTerms replaces the terms in memory with those in the database.
func (x *Index) loadTerms(ctx context.Context) error {
	var terms [termKindCount]termSet
	err := x.forEachRow(ctx, "SELECT DISTINCT kind, term FROM terms", nil, func(rows *sql.Rows) error {
		var (
			kind TermKind
			term string
		)
		if err := rows.Scan(&kind, &term); err != nil {
			return err
		}
		terms[kind].add(term)
		return nil
	})
	if err != nil {
		return err
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	x.terms = terms
	return nil
}
