package match

import (
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// fold makes alike every two names that some ecosystem holds to be the same, and more.
func fold(name string) string {
	return strings.ReplaceAll(ignorePunctuation(strings.ToLower(name)), ":", "/")
}

// Keys returns what an index must file a package under, so that a query's keys lead to all that it matches.
func Keys(p sbom.Package) []string {
	id := identify(p)
	keys := slices.Concat(id.names, id.aliases())
	if id.source != "" {
		keys = append(keys, id.source)
	}
	if id.kind == "maven" && id.namespace != "" { // for similar names
		keys = append(keys, id.namespace)
	}
	for i, key := range keys {
		keys[i] = fold(key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// HasNames is false for a search by licence alone.
func (q *Query) HasNames() bool { return len(q.targets) > 0 }

// Keys returns the keys to look under. all holds those of the index, and is read only for a *.
func (q *Query) Keys(all []string) (keys []string) {
	for _, t := range q.targets {
		pattern := fold(t.name)
		if !strings.Contains(pattern, "*") {
			keys = append(keys, pattern)
			for _, module := range t.modules() {
				keys = append(keys, fold(module))
			}
			continue
		}
		for _, key := range all {
			if glob(pattern, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}
