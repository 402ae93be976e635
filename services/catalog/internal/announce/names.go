package announce

import (
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
)

func isCVE(name string) bool { return strings.HasPrefix(name, "CVE-") }

// aliasesOf returns an exposure's other names, sorted.
func aliasesOf(e *exposure.Exposure) (aliases []string) {
	for _, advisory := range e.Advisories {
		aliases = append(append(aliases, advisory.ID), advisory.Aliases...)
	}
	aliases = slices.DeleteFunc(aliases, func(alias string) bool { return alias == e.Name })
	slices.Sort(aliases)
	return slices.Compact(aliases)
}

// nameIndex finds a namespace's announcements by any of their names, since a database can give an advisory new ones.
type nameIndex struct {
	announced map[string]bool
	byAlias   map[string][]string
}

func newNameIndex(announced map[string]*announcement) nameIndex {
	index := nameIndex{announced: make(map[string]bool, len(announced)), byAlias: map[string][]string{}}
	for name, a := range announced {
		index.add(name, a.Aliases)
	}
	return index
}

func (x nameIndex) add(name string, aliases []string) {
	x.announced[name] = true
	for _, alias := range aliases {
		x.byAlias[alias] = append(x.byAlias[alias], name)
	}
}

// announcementsOf returns the announcements that an exposure keeps from being resolved, and reports whether one of them
// has announced it. Announcing one of a bundle's CVEs does not announce the bundle, whose others may be new.
func (x nameIndex) announcementsOf(e *exposure.Exposure) (holders []string, isAnnounced bool) {
	holders = slices.Clone(x.byAlias[e.Name])
	if x.announced[e.Name] {
		holders = append(holders, e.Name)
	}
	isAnnounced = len(holders) > 0

	aliases := aliasesOf(e)
	isBundle := !isCVE(e.Name) && slices.ContainsFunc(aliases, isCVE)
	for _, alias := range aliases {
		if x.announced[alias] {
			holders = append(holders, alias)
			isAnnounced = isAnnounced || !isBundle
		}
	}
	return holders, isAnnounced
}
