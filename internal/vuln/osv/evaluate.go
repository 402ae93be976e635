package osv

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Outcome is what a record says of one package.
type Outcome struct {
	Affected bool
	// Uncertain is true if the package is only possibly affected, because the SBOM says too little about it.
	Uncertain bool
	Fix       catalogapi.Fix
	// Gap is set if the record names the package, but does not say whether this one is affected. It is a sentence.
	Gap string
}

// certainty orders outcomes by which one to report.
func (o Outcome) certainty() int {
	switch {
	case o.Affected && !o.Uncertain:
		return 3
	case o.Affected:
		return 2
	case o.Gap != "":
		return 1
	}
	return 0
}

// affected is one entry of a record.
type affected struct {
	name   match.Name
	origin origin
	*versionSet
}

func newAffected(e *entry) (*affected, error) {
	purl, from, err := identify(e)
	if err != nil {
		return nil, err
	}
	return &affected{name: match.NameOf(purl), origin: from, versionSet: newVersionSet(e, purl.Type)}, nil
}

// Evaluate returns what the record says of a package. It fails if ctx ends, or if the record has taken too much work.
func (r *Record) Evaluate(ctx context.Context, p sbom.Package) (Outcome, error) {
	e, err := r.evaluate(ctx, p)
	if err != nil {
		return Outcome{}, err
	}

	// A distribution's record is silent about the other distributions and releases, which may have the same flaw.
	if !e.isCovered && e.isInOtherDistro {
		id, release := distroOf(sbom.ParsePURL(p))
		distro := strings.TrimSpace(cmp.Or(id, "its distribution") + " " + release)
		e.outcome.Gap = fmt.Sprintf("The record does not say whether %.100q is affected in %.100s.", p.Name, distro)
	}
	return e.outcome, nil
}

func (r *Record) evaluate(ctx context.Context, p sbom.Package) (*evaluation, error) {
	e := &evaluation{pkg: p}
	for _, key := range match.Keys(p) {
		for _, a := range r.byKey[key] {
			if err := r.spend(ctx, 1+a.cost()); err != nil {
				return nil, err
			}
			e.add(a)
		}
	}
	return e, nil
}

// spend counts comparisons that are about to be made, and returns an error if they must not be.
func (r *Record) spend(ctx context.Context, comparisons int) error {
	if r.comparisons += comparisons; r.comparisons > maxComparisons {
		return fmt.Errorf("the record takes more than %d comparisons: split it, or name a namespace", maxComparisons)
	}
	return ctx.Err()
}

// evaluation combines what the entries of a record say of one package.
type evaluation struct {
	pkg     sbom.Package
	outcome Outcome
	// isCovered is true if an entry is about the package. isInOtherDistro is true if one has only its name.
	isCovered       bool
	isInOtherDistro bool
}

func (e *evaluation) add(a *affected) {
	kind, installed := a.name.Match(e.pkg)
	if kind == match.None {
		e.isInOtherDistro = e.isInOtherDistro || (a.origin.isDistro() && a.name.MatchesInAnyDistro(e.pkg))
		return
	}
	fit := a.origin.fitOf(sbom.ParsePURL(e.pkg))
	if fit == doesNotFit {
		e.isInOtherDistro = true
		return
	}

	e.isCovered = true
	outcome := a.evaluate(installed)
	outcome.Uncertain = outcome.Affected && (outcome.Uncertain || kind == match.Possible || fit == mayFit)
	if outcome.certainty() > e.outcome.certainty() {
		e.outcome = outcome
	}
}
