// Package fixes works out the upgrades that remove the most risk. It does no I/O.
package fixes

import (
	"cmp"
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
	p := planner{bases: bases, groups: map[groupKey]*group{}, earlier: map[memberKey]*member{}}
	p.Counts = question.Visit(func(image int, found []exposure.Occurrence) {
		if p.addImage(buildOf(image), found) {
			p.Images = append(p.Images, image)
		}
	})

	for _, g := range p.inOrder {
		g.finish()
	}
	slices.SortFunc(p.inOrder, compareGroups)
	p.Upgrades = make([]catalogapi.Upgrade, len(p.inOrder))
	for i, g := range p.inOrder {
		p.Upgrades[i] = g.Upgrade
	}
	return &p.Plan
}

func compareGroups(a, b *group) int {
	if a.Risk != b.Risk {
		return cmp.Compare(b.Risk, a.Risk)
	}
	return cmp.Or(
		cmp.Compare(b.KnownExploited, a.KnownExploited),
		cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), // Without an EPSS score, the risk is zero.
		cmp.Compare(b.Findings, a.Findings),
		cmp.Compare(a.Packages[0].Package.Name, b.Packages[0].Package.Name),
		cmp.Compare(a.number, b.number),
	)
}

type planner struct {
	Plan
	bases   *Bases
	groups  map[groupKey]*group
	inOrder []*group
	// latest holds each finding's member of the group that it last went to. It is indexed by Occurrence.Number.
	latest []*member
	// earlier holds the members of the findings that are in several groups.
	earlier map[memberKey]*member
	inBase  []*exposure.Occurrence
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
	inBase, deepest := p.inBase[:0], 0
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
			inBase, deepest = append(inBase, o), max(deepest, position)
		} else {
			p.add(o, origin, nil)
		}
	}

	// Base layers above the last one that needs a fix would only keep images apart that need the same.
	for _, o := range inBase {
		if g := p.add(o, catalogapi.OriginBase, layout.prefixes[deepest]); g.Base == "" {
			g.Base = describeBase(build, deepest)
		}
	}
	p.inBase = inBase
	return hasFix
}

// add adds an occurrence in the next image to the group of its base, or else to that of its package. That is nearly
// always the group that its finding went to before.
func (p *planner) add(o *exposure.Occurrence, origin catalogapi.Origin, base *prefix) *group {
	for len(p.latest) <= o.Number {
		p.latest = append(p.latest, nil)
	}
	m := p.latest[o.Number]
	if m == nil || m.group.base != base || m.group.Origin != origin {
		key := groupKey{origin: origin, base: base}
		if base == nil {
			key.pkg = keyOf(o.Package)
		}
		m = p.memberOf(p.group(key), o.Finding, m)
		p.latest[o.Number] = m
	}

	m.images++
	g := m.group
	if len(g.Images) == 0 || g.Images[len(g.Images)-1] != len(p.Images) {
		g.Images = append(g.Images, len(p.Images))
	}
	return g
}

// memberOf takes the finding's latest member, which is nil if it has none.
func (p *planner) memberOf(g *group, f *exposure.Finding, latest *member) *member {
	if latest != nil {
		p.earlier[memberKey{latest.group, f}] = latest
		if known := p.earlier[memberKey{g, f}]; known != nil {
			return known
		}
	}
	g.members = append(g.members, &member{Finding: f, group: g})
	return g.members[len(g.members)-1]
}

func (p *planner) group(key groupKey) *group {
	g := p.groups[key]
	if g == nil {
		g = &group{Upgrade: catalogapi.Upgrade{Origin: key.origin}, base: key.base, number: len(p.inOrder)}
		p.groups[key] = g
		p.inOrder = append(p.inOrder, g)
	}
	return g
}
