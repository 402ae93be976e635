// Package match decides whether a package is what a search means. It matches generously and says
// how, because a package that is missed becomes a wrong all-clear. It does no I/O.
package match

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Kind says how a package matches. The catalog's API documents each.
type Kind = catalogapi.MatchKind

// The kinds of match.
const (
	None     = catalogapi.MatchNone
	Possible = catalogapi.MatchPossible
	Source   = catalogapi.MatchSource
	Upstream = catalogapi.MatchUpstream
	Exact    = catalogapi.MatchExact
)

var bySureness = []Kind{None, Possible, Source, Upstream, Exact}

// Compare orders kinds by how sure they are.
func Compare(a, b Kind) int { return slices.Index(bySureness, a) - slices.Index(bySureness, b) }

func weakest(kinds ...Kind) Kind { return slices.MinFunc(kinds, Compare) }

func surest(kinds ...Kind) Kind { return slices.MaxFunc(kinds, Compare) }

func kindOf(fit versions.Fit) Kind {
	return [...]Kind{versions.Outside: None, versions.Possible: Possible, versions.Upstream: Upstream, versions.Exact: Exact}[fit]
}

// Query is a search. A package matches if it fits any of the targets and any of the licences.
type Query struct {
	// targets is empty in a search by licence alone, whose range is then within.
	targets  []target
	within   versions.Range
	licenses []license
	doubts   []doubt
	// tested remembers each licence that has been seen, so a Query is for one goroutine.
	tested map[string]Kind
}

// target is one reading of one of the packages that were asked for.
type target struct {
	// kind and namespace are those of a package URL. Either may be empty.
	kind, namespace string
	// name is in lower case, and may hold *.
	name   string
	within versions.Range
	// guess is set for a reading that can give no more than a possible match.
	guess bool
	// hint is set for one that can give only a similar name.
	hint bool
}

// doubt is an error that stands unless one of the targets finds a package after all.
type doubt struct {
	err     error
	targets []target
	least   Kind
}

// Match returns how a package matches.
func (q *Query) Match(p sbom.Package) Kind {
	return weakest(q.MatchIgnoringLicense(p), q.testLicenses(p))
}

// MatchIgnoringLicense is Test for the names and the versions alone.
func (q *Query) MatchIgnoringLicense(p sbom.Package) Kind {
	if len(q.targets) == 0 && q.within == nil {
		return Exact
	}
	id := identify(p)
	if len(q.targets) == 0 {
		return kindOf(q.within.Match(id.scheme(), p.Version))
	}
	return id.test(q.targets)
}

func (id identity) test(targets []target) Kind {
	best := None
	for _, t := range targets {
		if t.hint {
			continue
		}
		kind := None
		if named := t.testName(id); named != None {
			kind = weakest(named, kindOf(t.within.Match(id.scheme(), id.version)))
		}
		if built := t.testSource(id); built != None && kind != Exact {
			kind = surest(kind, weakest(built, kindOf(t.within.Match(id.scheme(), id.sourceVersion))))
		}
		if t.guess {
			kind = weakest(kind, Possible)
		}
		best = surest(best, kind)
	}
	return best
}

// Check returns an error if a part of the query seems mistaken, and no package in the searched images
// shows that it was meant. Such a query must not be answered with "no". candidates may be slow.
func (q *Query) Check(candidates func() []sbom.Package) error {
	for _, d := range q.doubts {
		if !slices.ContainsFunc(candidates(), func(p sbom.Package) bool { return Compare(identify(p).test(d.targets), d.least) >= 0 }) {
			return d.err
		}
	}
	return nil
}
