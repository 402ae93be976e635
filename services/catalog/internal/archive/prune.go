package archive

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// retiredSBOM is an SBOM that has been removed or replaced, and still has rows.
type retiredSBOM struct {
	checksum string
	*SBOM
}

// Prune removes the SBOMs that are not in use. Their rows go with the next call, because a request may still be reading
// them. Add is blocked while listInUse runs.
func (a *Archive) Prune(ctx context.Context, listInUse func() sets.Set[string]) error {
	a.writeMu.Lock()
	defer a.writeMu.Unlock()
	if err := a.deleteUnread(ctx); err != nil {
		return err
	}

	inUse := listInUse()
	a.mu.Lock()
	defer a.mu.Unlock()
	for checksum, stored := range a.sboms {
		if !inUse.Has(checksum) {
			a.retired = append(a.retired, retiredSBOM{checksum: checksum, SBOM: stored})
			delete(a.sboms, checksum)
			a.revision.Add(1)
		}
	}
	a.unsplit = slices.DeleteFunc(a.unsplit, func(checksum string) bool { return a.sboms[checksum] == nil })
	a.unread, a.retired = a.retired, nil
	return nil
}

func (a *Archive) deleteUnread(ctx context.Context) error {
	change := storage.ArchiveChange{SBOMs: map[string][]byte{}, DatabaseID: a.state.Progress.DatabaseID}
	last, err := a.db.LastFragment(ctx)
	if err != nil {
		return err
	}
	change.DeleteOtherAdvisories = a.state.Progress.Through >= last

	for _, gone := range a.unread {
		if a.sboms[gone.checksum] == nil {
			change.SBOMs[gone.checksum] = nil
		}
	}
	for series, sequences := range a.remainingSequences() {
		unused, err := a.unusedPostings(ctx, series, sequences)
		if err != nil {
			return err
		}
		change.DeletedPostings = append(change.DeletedPostings, unused...)
	}
	if err := a.db.ChangeArchive(ctx, change); err != nil || len(change.DeletedPostings) == 0 {
		return err
	}
	return a.Reload(ctx)
}

// remainingSequences returns the sequence numbers that are still read, in each series that has lost one.
func (a *Archive) remainingSequences() map[storage.Series][]int64 {
	remaining := map[storage.Series][]int64{}
	for _, gone := range a.unread {
		remaining[gone.Packages.Series], remaining[gone.Packages.Series+1] = []int64{}, []int64{}
	}
	keep := func(stored *SBOM) {
		for _, p := range []Position{stored.Packages, stored.Fragments} {
			if remaining[p.Series] != nil {
				remaining[p.Series] = append(remaining[p.Series], p.Sequence)
			}
		}
	}
	for _, stored := range a.sboms {
		keep(stored)
	}
	for _, recent := range a.retired {
		keep(recent.SBOM)
	}
	return remaining
}

func (a *Archive) unusedPostings(
	ctx context.Context, series storage.Series, sequences []int64,
) ([]storage.Posting, error) {
	slices.Sort(sequences)
	postings, err := a.db.PostingsIn(ctx, series, 0, storage.StillPresent)
	return slices.DeleteFunc(postings, func(p storage.Posting) bool {
		i, _ := slices.BinarySearch(sequences, p.First)
		return i < len(sequences) && sequences[i] <= p.Last
	}), err
}
