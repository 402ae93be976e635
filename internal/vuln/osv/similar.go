package osv

import (
	"context"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
)

// maxSimilarSearches limits the names whose similar names are looked for. Each search reads every key of the index.
const maxSimilarSearches = 500

// CanFindSimilar is false if the record has too many names for SimilarKeys and Similar.
func (r *Record) CanFindSimilar() bool { return len(r.byName) <= maxSimilarSearches }

// SimilarKeys returns the index keys under which a similar package may be stored, out of all keys in the index.
func (r *Record) SimilarKeys(allKeys []string) []string {
	var keys []string
	for _, entries := range r.byName {
		keys = append(keys, entries[0].name.Query().SimilarKeys(allKeys)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// Similar returns the candidates that the record does not name but may mean, such as log4j-core for log4j. It leaves
// out those whose version would not be affected anyway. It fails as Evaluate does.
func (r *Record) Similar(ctx context.Context, candidates []match.Candidate) ([]sbom.Package, error) {
	var similar []sbom.Package
	for _, entries := range r.byName {
		if err := r.spend(ctx, len(candidates)); err != nil {
			return nil, err
		}
		for _, p := range entries[0].name.Query().Similar(candidates) {
			mayMean, err := r.mayMean(ctx, entries, p)
			if err != nil {
				return nil, err
			}
			if mayMean {
				similar = append(similar, p)
			}
		}
	}
	return similar, nil
}

// mayMean reports whether the entries could affect a package if they had its name, and no other entry is about it.
func (r *Record) mayMean(ctx context.Context, entries []*affected, p sbom.Package) (bool, error) {
	named, err := r.evaluate(ctx, p)
	if err != nil || named.isCovered {
		return false, err
	}
	for _, a := range entries {
		if err := r.spend(ctx, 1+a.cost()); err != nil {
			return false, err
		}
		if outcome := a.evaluate(p.Version); outcome.Affected || outcome.Gap != "" {
			return true, nil
		}
	}
	return false, nil
}
