package index

import (
	"maps"
	"slices"
)

// Checksums returns those of the SBOMs that have been added, sorted.
func (x *Index) Checksums() []string {
	x.mu.RLock()
	checksums := slices.Collect(maps.Keys(x.documents))
	x.mu.RUnlock()
	slices.Sort(checksums)
	return checksums
}
