package index

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Prune removes the documents whose checksums listInUse does not return, and the packages that only they contained.
// Add is blocked while listInUse runs, so a document that was added after the list was made is never removed.
func (x *Index) Prune(ctx context.Context, listInUse func() (sets.Set[string], error)) error {
	x.writeMu.Lock()
	defer x.writeMu.Unlock()

	inUse, err := listInUse()
	if err != nil {
		return err
	}
	checksums, packages := x.evictDocuments(inUse)
	if len(checksums) == 0 {
		return nil
	}

	orphans := x.unreferenced(packages)
	x.stored.Delete(orphans...)
	if err := x.db.DeleteDocuments(ctx, checksums, orphans); err != nil {
		return err
	}
	return x.loadTerms(ctx)
}

// evictDocuments removes the unused documents from memory. It returns their checksums and their packages.
func (x *Index) evictDocuments(inUse sets.Set[string]) (checksums []string, packages []ID) {
	x.mu.Lock()
	defer x.mu.Unlock()

	for checksum, document := range x.documents {
		if !inUse.Has(checksum) {
			checksums = append(checksums, checksum)
			packages = append(packages, document.Packages...)
			delete(x.documents, checksum)
			x.generation.Add(1)
		}
	}
	return checksums, packages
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
