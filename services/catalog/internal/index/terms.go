package index

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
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

// Dictionary searches a set of packages, whose terms it keeps in memory. It is safe for concurrent use.
type Dictionary struct {
	set   storage.PackageSet
	mu    sync.RWMutex
	terms [termKindCount]termSet
	// byLicense holds the packages that have each licence. Its lists are only ever appended to.
	byLicense map[string][]ID
}

// NewDictionary returns a Dictionary that has no terms until Reload is called.
func NewDictionary(set storage.PackageSet) *Dictionary {
	return &Dictionary{set: set, byLicense: map[string][]ID{}}
}

// Terms returns the distinct terms of a kind, so that a caller can expand a wildcard or look for similar names.
// The caller must not change the slice.
func (d *Dictionary) Terms(kind TermKind) []string {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return slices.Clip(d.terms[kind].list)
}

// ByLicense returns the packages that have each licence. The caller must not change the lists.
func (d *Dictionary) ByLicense() map[string][]ID {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return maps.Clone(d.byLicense)
}

// AddTerms adds those of packages that have just been stored. Call it before their SBOM becomes visible. Otherwise a
// search could count the SBOM as searched and still miss its packages.
func (d *Dictionary) AddTerms(added []storage.NewPackage) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range added {
		for kind, terms := range added[i].Terms {
			for _, term := range terms {
				d.terms[kind].add(term)
			}
		}
		for _, license := range added[i].Licenses {
			d.byLicense[license] = append(d.byLicense[license], added[i].ID)
		}
	}
}

// Reload replaces the terms in memory with those in the database. No package may be stored meanwhile.
func (d *Dictionary) Reload(ctx context.Context) error {
	var terms [termKindCount]termSet
	for kind := range termKindCount {
		list, err := d.set.Terms(ctx, kind)
		if err != nil {
			return err
		}
		for _, term := range list {
			terms[kind].add(term)
		}
	}
	byLicense := make(map[string][]ID, len(terms[ByLicense].list))
	for _, license := range terms[ByLicense].list {
		var err error
		if byLicense[license], err = d.set.PackagesWith(ctx, ByLicense, license); err != nil {
			return err
		}
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	d.terms, d.byLicense = terms, byLicense
	return nil
}

// Missing returns those of the packages that are not stored, ready to be stored.
func (d *Dictionary) Missing(
	ctx context.Context, ids []ID, packages map[ID]*sbom.Package,
) ([]storage.NewPackage, error) {
	missingIDs, err := d.set.MissingPackages(ctx, ids)
	missing := make([]storage.NewPackage, len(missingIDs))
	for i, id := range missingIDs {
		p := sanitizePackage(packages[id])
		missing[i].Package = Entry{ID: id, Package: p}
		missing[i].Terms = [][]string{ByName: TermsOf(&p, ByName), ByLicense: TermsOf(&p, ByLicense)}
	}
	return missing, err
}

// TermsOf returns the terms of a kind that find a package.
func TermsOf(p *sbom.Package, kind TermKind) []string {
	if kind == ByName {
		return match.Keys(*p)
	}
	return p.Licenses
}
