// Package match decides whether a package matches a search. A missed package becomes a wrong "not found", so the
// rules prefer an uncertain match to no match, and the result says how certain the match is. The package does no I/O.
package match

import (
	"fmt"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Kind says how a package matches. Package catalogapi documents each value.
type Kind = catalogapi.MatchKind

// The kinds of match, from the least certain to the most certain.
const (
	None     = catalogapi.MatchNone
	Possible = catalogapi.MatchPossible
	Source   = catalogapi.MatchSource
	Upstream = catalogapi.MatchUpstream
	Exact    = catalogapi.MatchExact
)

var kindsByCertainty = []Kind{None, Possible, Source, Upstream, Exact}

var kindOfFit = [...]Kind{
	versions.Outside:  None,
	versions.Possible: Possible,
	versions.Upstream: Upstream,
	versions.Exact:    Exact,
}

// Compare orders kinds from the least certain to the most certain.
func Compare(a, b Kind) int {
	return slices.Index(kindsByCertainty, a) - slices.Index(kindsByCertainty, b)
}

func weakest(kinds ...Kind) Kind { return slices.MinFunc(kinds, Compare) }

func strongest(kinds ...Kind) Kind { return slices.MaxFunc(kinds, Compare) }

// Query is a parsed search. A package must match one of the targets and one of the licences.
// A Query is not safe for concurrent use.
type Query struct {
	// targets is empty in a search by licence alone.
	targets []target
	// versions is the range that applies to the whole search. Each target's range already includes it.
	versions versions.Range
	licenses []licensePattern
	// suspectedMistakes are checked by Check.
	suspectedMistakes []suspectedMistake
	// licenseCache holds the result for each licence expression that has been matched so far.
	licenseCache map[string]Kind
}

// target is one interpretation of a package in the search. For example, "log4j-core-2.14.1" has two: a package
// with that whole name, and log4j-core at version 2.14.1.
type target struct {
	// purlType and namespace are the parts of a package URL. An empty value matches anything.
	purlType, namespace string
	// name is in lower case, and may contain the wildcard *.
	name     string
	versions versions.Range
	// isGuess limits the target to a Possible match.
	isGuess bool
	// similarOnly means that the target never matches, and is only used to list similar packages.
	similarOnly bool
}

// suspectedMistake is a part of the search that looks like a mistake, but could be a real package's name or version.
type suspectedMistake struct {
	// err is reported unless some package matches one of the targets at least as certainly as minKind.
	err     error
	targets []target
	minKind Kind
}

// Match returns how a package matches the search.
func (q *Query) Match(p sbom.Package) Kind {
	return weakest(q.MatchIgnoringLicense(p), q.matchLicenses(p))
}

// MatchIgnoringLicense returns how a package's name and version match the search.
func (q *Query) MatchIgnoringLicense(p sbom.Package) Kind {
	if len(q.targets) == 0 && q.versions == nil {
		return Exact
	}

	id := identify(p)
	if len(q.targets) == 0 {
		return kindOfFit[q.versions.Match(id.versionScheme(), p.Version)]
	}
	return bestMatch(q.targets, id)
}

func bestMatch(targets []target, id identity) Kind {
	best := None
	for _, t := range targets {
		best = strongest(best, t.match(id))
	}
	return best
}

// Check returns an error if a part of the search looks like a mistake, and no package in the searched images shows
// that it was intended. The caller must report that error instead of "not found". Check calls candidates only when
// it needs to, so candidates may be slow.
func (q *Query) Check(candidates func() []sbom.Package) error {
	for _, mistake := range q.suspectedMistakes {
		if !slices.ContainsFunc(candidates(), mistake.isDisprovedBy) {
			return mistake.err
		}
	}
	return nil
}

// CheckNotAdvisory returns an error if the search has a name that isAdvisory accepts, which gets it in lower case. Call
// it before answering "not found", because Parse does not know the IDs of every source.
func (q *Query) CheckNotAdvisory(isAdvisory func(name string) bool) error {
	for _, t := range q.targets {
		if isAdvisory(t.name) {
			return fmt.Errorf("%.100q is an advisory: ask what it affects, with kubectl sbom affected", t.name)
		}
	}
	return nil
}

func (m suspectedMistake) isDisprovedBy(p sbom.Package) bool {
	return Compare(bestMatch(m.targets, identify(p)), m.minKind) >= 0
}
