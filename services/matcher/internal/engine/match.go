package engine

import (
	"cmp"
	"context"
	"slices"

	syftpkg "github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func (e *Engine) resultOf(ctx context.Context, f *fragment) (*vuln.Result, error) {
	var found gaps
	err := e.addDistroGaps(ctx, &found, f.traits, f.release)
	if err != nil {
		return nil, err
	}

	for _, p := range f.packages {
		p.outcome, err = e.outcomeOf(p.subject)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			found.add(catalogapi.GapMatcherError, "The package %.100q could not be matched: %s.", p.subject.Name, oneLine(err))
		default:
			p.outcome.blindSpot.addTo(&found, p.subject)
		}
	}

	addSBOMGaps(&found, f)
	all := slices.Concat(found.list(), groupGaps(f.packages), e.database.unreviewed.gapsOf(f.packages))
	return &vuln.Result{Findings: findingsOf(f.packages), Gaps: all, Layers: f.layers}, nil
}

type namesake struct {
	packageType   syftpkg.Type
	name, version string
}

func (p *imagePackage) namesake() namesake {
	return namesake{p.subject.Type, p.subject.Name, p.subject.Version}
}

// findingsOf returns the hits that no package of the image clears.
func findingsOf(packages []*imagePackage) []vuln.Finding {
	matched := slices.DeleteFunc(slices.Clone(packages), func(p *imagePackage) bool { return p.outcome == nil })
	cleared := map[namesake][]string{}
	for _, p := range matched {
		if names := p.outcome.clearsNamesakes; len(names) > 0 {
			cleared[p.namesake()] = sortedSet(append(cleared[p.namesake()], names...))
		}
	}

	var findings []vuln.Finding
	for _, p := range matched {
		for _, h := range p.outcome.hits {
			if !h.isClearedBy(cleared[p.namesake()]) && !p.isClearedByOwner(h) {
				findings = append(findings, vuln.Finding{Advisory: h.advisory, Package: p.reported, Fix: h.fix, Layer: p.layer})
			}
		}
	}
	slices.SortStableFunc(findings, compareFindings)
	return slices.CompactFunc(findings, func(a, b vuln.Finding) bool { return compareFindings(a, b) == 0 })
}

func (p *imagePackage) isClearedByOwner(h hit) bool {
	return slices.ContainsFunc(p.owners, func(owner *imagePackage) bool {
		return owner.outcome != nil && h.isClearedBy(owner.outcome.clearsOwned)
	})
}

func compareFindings(a, b vuln.Finding) int {
	if order := sbom.Compare(a.Package, b.Package); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Advisory.ID, b.Advisory.ID), cmp.Compare(a.Advisory.Source, b.Advisory.Source))
}
