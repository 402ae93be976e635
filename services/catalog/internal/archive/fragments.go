package archive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Progress says which fragments have been matched against a database. Its JSON is stored.
type Progress struct {
	DatabaseID string `json:"databaseID"`
	Format     string `json:"format"`
	// Through is the number of the last such fragment. They are matched in the order of their numbers.
	Through int64 `json:"through"`
}

// Covers reports whether all of an SBOM's results are from a database.
func (p Progress) Covers(s *SBOM, databaseID string) bool {
	return p.DatabaseID == databaseID && s.FragmentFormat != "" && s.FragmentFormat == p.Format &&
		s.LastFragment <= p.Through
}

// Progress returns how far the matcher has come. Call it before reading any result.
func (a *Archive) Progress() Progress {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.state.Progress
}

// UseMatcher notes what the matcher has. A new database makes every fragment due, and a new format every SBOM.
func (a *Archive) UseMatcher(ctx context.Context, databaseID, format string) error {
	if known := a.Progress(); known.DatabaseID == databaseID && known.Format == format {
		return nil
	}
	a.writeMu.Lock()
	defer a.writeMu.Unlock()
	next := a.state
	next.Progress, a.savedAdvisories = Progress{DatabaseID: databaseID, Format: format}, nil
	if err := a.commit(ctx, storage.ArchiveChange{}, nil, next); err != nil {
		return err
	}
	a.listUnsplit()
	return nil
}

// listUnsplit includes the SBOMs whose last attempt failed.
func (a *Archive) listUnsplit() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unsplit = nil
	for checksum, stored := range a.sboms {
		if stored.FragmentFormat == "" || stored.FragmentFormat != a.state.Progress.Format || stored.Problem != "" {
			a.unsplit = append(a.unsplit, checksum)
		}
	}
	// In this order, each differs least from the one before it.
	slices.SortFunc(a.unsplit, func(x, y string) int {
		return cmp.Compare(a.sboms[x].Packages.Sequence, a.sboms[y].Packages.Sequence)
	})
}

// Unsplit returns the checksums of up to limit SBOMs that the matcher has yet to split.
func (a *Archive) Unsplit(limit int) []string {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return slices.Clone(a.unsplit[:min(len(a.unsplit), limit)])
}

// Invalidate makes an SBOM due to be split again. Its fragments stay until then.
func (a *Archive) Invalidate(ctx context.Context, checksum string) error {
	a.writeMu.Lock()
	defer a.writeMu.Unlock()
	stored := a.sboms[checksum]
	if stored == nil || stored.FragmentFormat == "" {
		return nil
	}
	due := new(*stored)
	due.FragmentFormat = ""
	return a.commit(ctx, storage.ArchiveChange{}, map[string]*SBOM{checksum: due}, a.state)
}

// PutSplits stores the fragments of some SBOMs, in one transaction. It ignores those that the archive lacks.
func (a *Archive) PutSplits(ctx context.Context, splits *matchapi.Splits) error {
	a.writeMu.Lock()
	defer a.writeMu.Unlock()
	checksums := slices.Collect(maps.Keys(splits.SBOMs))
	checksums = slices.DeleteFunc(checksums, func(c string) bool { return a.sboms[c] == nil })
	slices.SortFunc(checksums, func(x, y string) int {
		return cmp.Compare(a.sboms[x].Packages.Sequence, a.sboms[y].Packages.Sequence)
	})

	var change storage.ArchiveChange
	series, sboms := a.newAppender(), map[string]*SBOM{}
	for _, checksum := range checksums {
		split, updated := splits.SBOMs[checksum], new(*a.sboms[checksum])
		fragments := make(map[storage.ItemID][]byte, len(split.Fragments))
		for _, data := range split.Fragments {
			fragments[fragmentID(splits.FragmentFormat, data)] = data
		}
		position, added, err := series.add(ctx, updated.Packages.Series+1, slices.Sorted(maps.Keys(fragments)))
		if err != nil {
			return err
		}
		for _, id := range added {
			change.Fragments = append(change.Fragments,
				storage.Fragment{ID: id, Format: splits.FragmentFormat, Data: fragments[id]})
		}
		updated.Fragments, updated.FragmentFormat, updated.Problem = position, splits.FragmentFormat, split.Problem
		sboms[checksum] = updated
	}
	return a.commitSplits(ctx, change, series, sboms)
}

// commitSplits stores the fragments first, because the SBOMs need their numbers. The caller holds writeMu.
func (a *Archive) commitSplits(
	ctx context.Context, fragments storage.ArchiveChange, series *appender, sboms map[string]*SBOM,
) error {
	if err := a.db.ChangeArchive(ctx, fragments); err != nil {
		return err
	}
	last, err := a.db.LastFragment(ctx)
	if err != nil {
		return err
	}
	for _, stored := range sboms {
		stored.LastFragment = last
	}
	if err := a.commitSeries(ctx, storage.ArchiveChange{}, series, sboms); err != nil {
		return err
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	a.unsplit = slices.DeleteFunc(a.unsplit, func(checksum string) bool { return sboms[checksum] != nil })
	return nil
}

func fragmentID(format string, data []byte) storage.ItemID {
	sum := sha256.Sum256(slices.Concat([]byte(format), []byte{0}, data))
	return storage.ItemID(binary.LittleEndian.Uint64(sum[:]))
}

// Due returns the next fragments to match, up to limit.
func (a *Archive) Due(ctx context.Context, limit int) ([]storage.Fragment, error) {
	progress := a.Progress()
	fragments, err := a.db.Fragments(ctx, progress.Format, progress.Through, limit)
	if err != nil || len(fragments) > 0 {
		return fragments, err
	}
	return nil, a.finish(ctx)
}

// finish moves the progress past the numbers of fragments that have been deleted, or are in another format.
func (a *Archive) finish(ctx context.Context) error {
	a.writeMu.Lock()
	defer a.writeMu.Unlock()
	next := a.state
	last, err := a.db.LastFragment(ctx)
	if err != nil || last <= next.Progress.Through {
		return err
	}
	due, err := a.db.Fragments(ctx, next.Progress.Format, next.Progress.Through, 1)
	if err != nil || len(due) > 0 {
		return err
	}
	next.Progress.Through = last
	return a.commit(ctx, storage.ArchiveChange{}, nil, next)
}
