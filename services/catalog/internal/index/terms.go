package index

import (
	"context"
	"slices"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// TermKind is a kind of search term. Its values are stored in the database.
type TermKind = storage.TermKind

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
	for kind := range termKindCount {
		list, err := x.db.Terms(ctx, kind)
		if err != nil {
			return err
		}
		for _, term := range list {
			terms[kind].add(term)
		}
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	x.terms = terms
	return nil
}
