// Package fixes works out the upgrades that remove the most risk. It does no I/O.
package fixes

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
)

// Plan is the part of a catalogapi.FixesResult that lists upgrades.
type Plan struct {
	exposure.Counts
	// Upgrades is never nil.
	Upgrades  []catalogapi.Upgrade
	Unfixable int
	// Images has an index into the question's images for each of the result's images.
	Images []int
}

// NewPlan groups the open findings of a question that have a fix. buildOf describes one of the question's images.
func NewPlan(question *exposure.Question, bases *Bases, buildOf func(image int) Build) *Plan {
	p := planner{bases: bases, groups: map[groupKey]*group{}}
	p.Counts = question.Visit(func(image int, found []exposure.Occurrence) {
		if p.addImage(buildOf(image), found) {
			p.Images = append(p.Images, image)
		}
	})

	p.Upgrades = make([]catalogapi.Upgrade, len(p.inOrder))
	for i, g := range p.inOrder {
		p.Upgrades[i] = g.finish()
	}
	slices.SortStableFunc(p.Upgrades, func(a, b catalogapi.Upgrade) int {
		return cmp.Or(
			cmp.Compare(b.Risk, a.Risk),
			cmp.Compare(b.KnownExploited, a.KnownExploited),
			cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), // Without an EPSS score, the risk is zero.
			cmp.Compare(b.Findings, a.Findings),
			cmp.Compare(a.Packages[0].Package.Name, b.Packages[0].Package.Name),
		)
	})
	return &p.Plan
}

type planner struct {
	Plan
	bases   *Bases
	groups  map[groupKey]*group
	inOrder []*group
}

// groupKey has either a base or a package.
type groupKey struct {
	origin catalogapi.Origin
	base   *prefix
	pkg    packageKey
}

// packageKey leaves out the path and the qualifiers of the package URL, which differ from image to image.
type packageKey struct{ name, version, purl string }

func keyOf(p *catalogapi.Package) packageKey {
	purl, _, _ := strings.Cut(p.PURL, "?")
	return packageKey{name: p.Name, version: p.Version, purl: purl}
}

// addImage adds the findings of the image that will be appended to Images next, and reports whether any has a fix.
func (p *planner) addImage(build Build, found []exposure.Occurrence) (hasFix bool) {
	layout := p.bases.layoutOf(build)
	var inBase []*exposure.Finding
	deepest := 0
	for i := range found {
		o := &found[i]
		switch {
		case !o.Open:
			continue
		case !o.IsFixable():
			p.Unfixable++
			continue
		}

		hasFix = true
		if origin, position := layout.originOf(&o.Entry); origin == catalogapi.OriginBase {
			inBase, deepest = append(inBase, o.Finding), max(deepest, position)
		} else {
			p.group(groupKey{origin: origin, pkg: keyOf(o.Package)}).add(o.Finding, len(p.Images))
		}
	}

	// Base layers above the last one that needs a fix would only keep images apart that need the same.
	for _, finding := range inBase {
		g := p.group(groupKey{origin: catalogapi.OriginBase, base: layout.prefixes[deepest]})
		if g.Base == "" {
			g.Base = describeBase(build, deepest)
		}
		g.add(finding, len(p.Images))
	}
	return hasFix
}

func (p *planner) group(key groupKey) *group {
	g := p.groups[key]
	if g == nil {
		g = &group{Upgrade: catalogapi.Upgrade{Origin: key.origin}, images: map[*exposure.Finding]int{}}
		p.groups[key] = g
		p.inOrder = append(p.inOrder, g)
	}
	return g
}

// group collects the findings that one upgrade removes.
type group struct {
	catalogapi.Upgrade
	// images counts the images that have each finding.
	images map[*exposure.Finding]int
}

func (g *group) add(f *exposure.Finding, image int) {
	g.images[f]++
	g.Findings++
	g.Risk += f.Advisory.Risk
	if g.Severity == "" || f.Advisory.Severity.Rank() > g.Severity.Rank() {
		g.Severity = f.Advisory.Severity
	}
	if f.Advisory.KnownExploited {
		g.KnownExploited++
	}
	if len(g.Images) == 0 || g.Images[len(g.Images)-1] != image {
		g.Images = append(g.Images, image)
	}
}

func (g *group) finish() catalogapi.Upgrade {
	byPackage, risks := map[packageKey][]*exposure.Finding{}, map[packageKey]float64{}
	for _, f := range slices.SortedFunc(maps.Keys(g.images), compareByRisk) {
		key := keyOf(f.Package)
		byPackage[key] = append(byPackage[key], f)
		risks[key] += f.Advisory.Risk * float64(g.images[f])
	}
	compare := func(a, b packageKey) int {
		return cmp.Or(cmp.Compare(risks[b], risks[a]),
			cmp.Compare(a.name, b.name), cmp.Compare(a.version, b.version), cmp.Compare(a.purl, b.purl))
	}
	for _, key := range slices.SortedFunc(maps.Keys(byPackage), compare) {
		g.Packages = append(g.Packages, upgradePackage(byPackage[key]))
	}
	g.Risk = math.Round(g.Risk*1e6) / 1e6 // The last digits of a sum depend on its order.
	return g.Upgrade
}

func compareByRisk(a, b *exposure.Finding) int {
	return cmp.Or(cmp.Compare(b.Advisory.Risk, a.Advisory.Risk), catalogapi.CompareAdvisories(a.Advisory, b.Advisory))
}
