package index

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Prune removes the documents that two calls in a row find unused, and the packages that only they contained. A
// request that began before the first call may still be searching them until the second.
//
// Add is blocked while listInUse runs, so a document that was added after the list was made is never removed.
func (x *Index) Prune(ctx context.Context, listInUse func() (sets.Set[string], error)) error {
	x.writeMu.Lock()
	defer x.writeMu.Unlock()

	inUse, err := listInUse()
	if err != nil {
		return err
	}
	x.evictDocuments(inUse)
	if len(x.evicted) == 0 {
		return nil
	}

	var packages []ID
	for _, document := range x.evicted {
		packages = append(packages, document.Packages...)
	}
	orphans := x.unreferenced(packages)
	x.stored.Delete(orphans...)
	if err := x.db.DeleteDocuments(ctx, slices.Collect(maps.Keys(x.evicted)), orphans); err != nil {
		return err
	}
	clear(x.evicted)
	return x.Reload(ctx)
}

// evictDocuments moves the documents that are unused for the second time in a row to x.evicted.
func (x *Index) evictDocuments(inUse sets.Set[string]) {
	x.mu.Lock()
	defer x.mu.Unlock()

	unused := sets.New[string]()
	for checksum, document := range x.documents {
		switch {
		case inUse.Has(checksum):
		case x.unused.Has(checksum):
			x.evicted[checksum] = document
			delete(x.documents, checksum)
			x.generation.Add(1)
		default:
			unused.Insert(checksum)
		}
	}
	x.unused = unused
}

// unreferenced returns the candidates that no document contains.
func (x *Index) unreferenced(candidates []ID) []ID {
	slices.Sort(candidates)
	candidates = slices.Compact(candidates)

	referenced := make([]bool, len(candidates))
	x.mu.RLock()
	for _, document := range x.documents {
		document.VisitContained(candidates, func(i int) { referenced[i] = true })
	}
	x.mu.RUnlock()

	orphans := []ID{}
	for i, id := range candidates {
		if !referenced[i] {
			orphans = append(orphans, id)
		}
	}
	return orphans
}
