package match

import (
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// Key normalizes a name at least as much as any ecosystem does, so that equivalent names share a key.
func Key(name string) string {
	return strings.ReplaceAll(normalizeSeparators(strings.ToLower(name)), ":", "/")
}

// Keys returns the keys under which an index must store a package. Every query that matches the package looks up
// at least one of them.
func Keys(p sbom.Package) []string {
	id := identify(p)
	keys := slices.Concat(id.names, id.aliases())
	if id.sourceName != "" {
		keys = append(keys, id.sourceName)
	}
	// A search for a Maven group lists the group's artifacts as similar packages.
	if id.purlType == "maven" && id.namespace != "" {
		keys = append(keys, id.namespace)
	}

	for i, key := range keys {
		keys[i] = Key(key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// HasNames reports whether the search names any package. It is false for a search by licence alone.
func (q *Query) HasNames() bool { return len(q.targets) > 0 }

// Keys returns the index keys to look up. allKeys lists every key in the index, and is read only to expand wildcards.
func (q *Query) Keys(allKeys []string) []string {
	var keys []string
	for _, t := range q.targets {
		keys = append(keys, t.keys(allKeys)...)
	}
	return keys
}

func (t target) keys(allKeys []string) []string {
	pattern := Key(t.name)
	if !strings.Contains(pattern, "*") {
		keys := []string{pattern}
		for _, module := range t.enclosingGoModules() {
			keys = append(keys, Key(module))
		}
		return keys
	}

	var keys []string
	for _, key := range allKeys {
		if matchWildcard(pattern, key) {
			keys = append(keys, key)
		}
	}
	return keys
}
