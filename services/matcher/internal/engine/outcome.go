package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/anchore/grype/grype/match"
	grypepkg "github.com/anchore/grype/grype/pkg"
	"github.com/anchore/syft/syft/artifact"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// outcome is what the database says about a subject. It is shared, and never changes.
type outcome struct {
	hits []hit
	// clearsOwned lists the advisories that do not apply to the packages that this one owns, because its distribution
	// has fixed them. It is sorted.
	clearsOwned []string
	// clearsNamesakes lists the advisories that do not apply to any package in the image that has this one's type, name
	// and version. It is sorted.
	clearsNamesakes []string
	// otherGroups names the advisories that would affect a jar whose group is a guess, if it were of another.
	otherGroups []string
	// blindSpot says why advisories may have been missed.
	blindSpot blindSpot
}

// hit is a finding without its image.
type hit struct {
	advisory *catalogapi.Advisory
	fix      catalogapi.Fix
	// names holds the IDs by which another package can clear it.
	names []string
}

// clean is the outcome of most packages.
var clean = &outcome{}

func (e *Engine) outcomeOf(s subject) (*outcome, error) {
	key, err := s.key()
	if err != nil {
		return nil, err
	}
	if known, found := e.outcomes.get(key); found {
		return known, nil
	}

	result, err := e.matchSubject(s)
	if err != nil {
		return nil, err
	}
	bytes := result.bytes()
	if bytes == 0 && result.blindSpot == noBlindSpot {
		result = clean
	}
	e.outcomes.put(key, result, bytes)
	return result, nil
}

func (e *Engine) matchSubject(s subject) (result *outcome, err error) {
	defer recoverInto(&err)
	p, provider := s.forGrype(), &watchedProvider{Provider: e.database.provider}
	result = &outcome{blindSpot: e.blindSpotOf(s, p, provider)}
	if s.lacksVersion() {
		return result, provider.err
	}

	if result.blindSpot == noBlindSpot {
		result.otherGroups = e.advisoriesOfOtherGroups(s, p, provider)
	}
	matches, filters, err := e.matchers.of(s.Type).Match(provider, p)
	if err := cmp.Or(provider.err, err); err != nil {
		return nil, err
	}
	if err := result.addFilters(p, filters); err != nil {
		return nil, err
	}
	for _, m := range withoutFalsePositives(matches) {
		found, err := e.hitOf(m)
		if err != nil {
			return nil, err
		}
		result.hits = append(result.hits, found)
	}
	return result, nil
}

// withoutFalsePositives also merges the matches of one advisory.
func withoutFalsePositives(matches []match.Match) []match.Match {
	if len(matches) == 0 {
		return nil
	}
	kept, _ := match.ApplyExplicitIgnoreRules(nil, match.NewMatches(matches...))
	if isDistroType(matches[0].Package.Type) {
		kept, _ = match.ApplyIgnoreRules(kept, kernelHeaders)
	}
	return kept.Sorted()
}

// addFilters keeps only the advisories' names. A filter itself refers to one copy of the package.
func (o *outcome) addFilters(p grypepkg.Package, filters []match.IgnoreFilter) error {
	namesake := match.IgnoreRulePackage{Type: string(p.Type), Name: p.Name, Version: p.Version}
	for _, filter := range filters {
		owned, isOwned := filter.(match.IgnoreRelatedPackage)
		rule, isRule := filter.(match.IgnoreRule)
		switch {
		case isOwned && owned.RelationshipType == artifact.OwnershipByFileOverlapRelationship:
			o.clearsOwned = append(o.clearsOwned, owned.VulnerabilityID)
		case isRule && rule.IncludeAliases && rule.Package == namesake:
			o.clearsNamesakes = append(o.clearsNamesakes, rule.Vulnerability)
		default:
			return fmt.Errorf("unexpected filter %+v", filter)
		}
	}
	o.clearsOwned, o.clearsNamesakes = sortedSet(o.clearsOwned), sortedSet(o.clearsNamesakes)
	return nil
}

func (e *Engine) hitOf(m match.Match) (hit, error) {
	advisory, err := e.advisoryOf(m.Vulnerability.Reference)
	names := []string{m.Vulnerability.ID}
	for _, related := range m.Vulnerability.RelatedVulnerabilities {
		names = append(names, related.ID)
	}
	fix := catalogapi.Fix{
		State:    cmp.Or(catalogapi.FixState(m.Vulnerability.Fix.State), catalogapi.FixUnknown),
		Versions: sortedSet(m.Vulnerability.Fix.Versions),
	}
	return hit{advisory: advisory, fix: fix, names: sortedSet(names)}, err
}

// isClearedBy takes a sorted list of names.
func (h hit) isClearedBy(cleared []string) bool {
	return slices.ContainsFunc(h.names, func(name string) bool {
		_, found := slices.BinarySearch(cleared, name)
		return found
	})
}

func (o *outcome) bytes() int {
	const hitBytes = 96
	total := textBytes(o.clearsOwned...) + textBytes(o.clearsNamesakes...) + textBytes(o.otherGroups...)
	for _, h := range o.hits {
		total += hitBytes + textBytes(h.names...) + textBytes(h.fix.Versions...)
	}
	return total
}

// sortedSet returns a copy without spare room, or nil.
func sortedSet(texts []string) []string {
	return slices.Clone(slices.Compact(slices.Sorted(slices.Values(texts))))
}
