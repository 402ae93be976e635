package engine

import (
	"reflect"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// connectedComponents groups the packages that findingsOf must see together. They must be sorted as they are reported,
// and keep that order within a group.
func connectedComponents(packages []*imagePackage) (components [][]*imagePackage) {
	sets := disjointSets{}
	sets.joinOwners(packages)
	sets.joinNamesakes(packages)
	sets.joinDuplicates(packages)

	indexByRoot := map[*imagePackage]int{}
	for _, p := range packages {
		root := sets.rootOf(p)
		if _, found := indexByRoot[root]; !found {
			indexByRoot[root], components = len(components), append(components, nil)
		}
		components[indexByRoot[root]] = append(components[indexByRoot[root]], p)
	}
	return components
}

// disjointSets is a union-find forest that maps a package to its parent. A root has none.
type disjointSets map[*imagePackage]*imagePackage

func (s disjointSets) rootOf(p *imagePackage) *imagePackage {
	root := p
	for s[root] != nil {
		root = s[root]
	}
	for p != root {
		p, s[p] = s[p], root
	}
	return root
}

func (s disjointSets) join(a, b *imagePackage) {
	if a, b = s.rootOf(a), s.rootOf(b); a != b {
		s[b] = a
	}
}

// joinOwners skips a superseded owner, which is not matched and so clears nothing.
func (s disjointSets) joinOwners(packages []*imagePackage) {
	for _, p := range packages {
		for _, owner := range p.owners {
			if !owner.superseded {
				s.join(owner, p)
			}
		}
	}
}

// joinNamesakes leaves namesakes apart if they all have the same subject. Each then clears for itself what the others
// would, and a further copy of a library does not change the fragment of the first.
func (s disjointSets) joinNamesakes(packages []*imagePackage) {
	groups := map[namesake][]*imagePackage{}
	for _, p := range packages {
		groups[p.namesake()] = append(groups[p.namesake()], p)
	}
	for _, group := range groups {
		first, others := group[0], group[1:]
		if slices.ContainsFunc(others, func(p *imagePackage) bool { return !reflect.DeepEqual(p.subject, first.subject) }) {
			for _, p := range others {
				s.join(first, p)
			}
		}
	}
}

// joinDuplicates joins the packages that are reported alike, because their findings are merged.
func (s disjointSets) joinDuplicates(sorted []*imagePackage) {
	for i := 1; i < len(sorted); i++ {
		if sbom.Compare(sorted[i-1].reported, sorted[i].reported) == 0 {
			s.join(sorted[i-1], sorted[i])
		}
	}
}
