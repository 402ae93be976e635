package index

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Prune removes the documents whose checksums are not wanted, and the packages that only those had.
// It asks while nothing can be added, so that no new document is taken for an old one.
func (x *Index) Prune(ctx context.Context, wanted func() (sets.Set[string], error)) error {
	x.writing.Lock()
	defer x.writing.Unlock()
	keep, err := wanted()
	if err != nil {
		return err
	}
	var (
		gone    []string
		orphans []ID
	)
	x.mu.Lock()
	maps.DeleteFunc(x.documents, func(checksum string, document *Document) bool {
		if keep.Has(checksum) {
			return false
		}
		gone, orphans = append(gone, checksum), append(orphans, document.Packages...)
		return true
	})
	kept := slices.Collect(maps.Values(x.documents))
	x.mu.Unlock()
	if len(gone) == 0 {
		return nil
	}

	slices.Sort(orphans)
	orphans = slices.Compact(orphans)
	used := make([]bool, len(orphans))
	for _, document := range kept {
		document.Shared(orphans, func(i int) { used[i] = true })
	}
	unused := []ID{}
	for i, id := range orphans {
		if !used[i] {
			unused = append(unused, id)
		}
	}
	tx, err := x.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // after a commit it does nothing
	checksums, _ := json.Marshal(gone)   // strings and integers always encode
	ids, _ := json.Marshal(unused)
	for table, list := range map[string][]byte{"documents WHERE checksum": checksums, "packages WHERE id": ids, "terms WHERE package": ids} {
		if _, err := tx.ExecContext(ctx, "DELETE FROM "+table+" IN (SELECT value FROM json_each(?))", string(list)); err != nil {
			return err
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	return x.loadTerms(ctx)
}
