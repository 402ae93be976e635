package fixes

import (
	"cmp"
	"math"
	"slices"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
)

// group collects the findings that one upgrade removes.
type group struct {
	catalogapi.Upgrade
	base    *prefix
	number  int
	members []*member
}

// member is a finding in one group, with the number of images that have it there.
type member struct {
	*exposure.Finding
	group  *group
	images int
}

type memberKey struct {
	group   *group
	finding *exposure.Finding
}

func (g *group) finish() {
	slices.SortFunc(g.members, func(a, b *member) int { return compareByRisk(a.Finding, b.Finding) })
	var packages []*groupedPackage
	byKey := map[packageKey]*groupedPackage{}
	for _, m := range g.members {
		g.count(m)
		key := keyOf(m.Package)
		if byKey[key] == nil {
			byKey[key] = &groupedPackage{packageKey: key}
			packages = append(packages, byKey[key])
		}
		byKey[key].findings = append(byKey[key].findings, m.Finding)
		byKey[key].risk += m.Advisory.Risk * float64(m.images)
	}

	slices.SortFunc(packages, func(a, b *groupedPackage) int {
		return cmp.Or(cmp.Compare(b.risk, a.risk),
			cmp.Compare(a.name, b.name), cmp.Compare(a.version, b.version), cmp.Compare(a.purl, b.purl))
	})
	for _, p := range packages {
		g.Packages = append(g.Packages, upgradePackage(p.findings))
	}
	g.Risk = math.Round(g.Risk*1e6) / 1e6 // The last digits of a sum depend on its order.
}

type groupedPackage struct {
	packageKey
	findings []*exposure.Finding
	risk     float64
}

func (g *group) count(m *member) {
	g.Findings += m.images
	g.Risk += m.Advisory.Risk * float64(m.images)
	if g.Severity == "" || m.Advisory.Severity.Rank() > g.Severity.Rank() {
		g.Severity = m.Advisory.Severity
	}
	if m.Advisory.KnownExploited {
		g.KnownExploited += m.images
	}
}

func compareByRisk(a, b *exposure.Finding) int {
	return cmp.Or(cmp.Compare(b.Advisory.Risk, a.Advisory.Risk), catalogapi.CompareAdvisories(a.Advisory, b.Advisory))
}
