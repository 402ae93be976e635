package archive

import (
	"context"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Position is an SBOM's place in a series. Sequence numbers start at 1, and are never used again.
type Position struct {
	Series   storage.Series `json:"series"`
	Sequence int64          `json:"sequence"`
}

// seriesOf returns the series of packages that has a name. The series after it has the same SBOMs' fragments. Names
// that collide only take more space.
func seriesOf(name string) storage.Series {
	hash := fnv.New32a()
	hash.Write([]byte(name))
	return storage.Series(hash.Sum32() >> 10 << 1)
}

// appender adds SBOMs to the ends of their series, for one change.
type appender struct {
	db       storage.Archive
	sequence int64
	// present holds the first sequence number of each item that a series' latest SBOM has.
	present map[storage.Series]map[storage.ItemID]int64
	changed map[storage.Posting]int64
}

func (a *Archive) newAppender() *appender {
	return &appender{
		db:       a.db,
		sequence: a.state.Sequence,
		present:  map[storage.Series]map[storage.ItemID]int64{},
		changed:  map[storage.Posting]int64{},
	}
}

// add takes sorted items. It returns the SBOM's position, and the items that the one before it lacks.
func (a *appender) add(
	ctx context.Context, series storage.Series, items []storage.ItemID,
) (_ Position, added []storage.ItemID, _ error) {
	present := a.present[series]
	if present == nil {
		postings, err := a.db.PostingsIn(ctx, series, storage.StillPresent, storage.StillPresent)
		if err != nil {
			return Position{}, nil, err
		}
		present = make(map[storage.ItemID]int64, len(items))
		for _, posting := range postings {
			present[posting.Item] = posting.First
		}
		a.present[series] = present
	}

	a.sequence++
	for item, first := range present {
		if _, stays := slices.BinarySearch(items, item); !stays {
			a.changed[storage.Posting{Series: series, Item: item, First: first}] = a.sequence - 1
			delete(present, item)
		}
	}
	for _, item := range items {
		if _, known := present[item]; !known {
			a.changed[storage.Posting{Series: series, Item: item, First: a.sequence}] = storage.StillPresent
			present[item], added = a.sequence, append(added, item)
		}
	}
	return Position{Series: series, Sequence: a.sequence}, added, nil
}

func (a *appender) postings() []storage.Posting {
	postings := make([]storage.Posting, 0, len(a.changed))
	for posting, last := range a.changed {
		posting.Last = last
		postings = append(postings, posting)
	}
	return postings
}

// PostingsOf returns the postings of some packages or fragments.
func (a *Archive) PostingsOf(ctx context.Context, items []storage.ItemID) ([]storage.Posting, error) {
	return a.db.PostingsOf(ctx, items)
}

// PostingsAt returns the postings that include any of the positions, and perhaps some that lie between them.
func (a *Archive) PostingsAt(ctx context.Context, positions []Position) (all []storage.Posting, _ error) {
	type bounds struct{ first, last int64 }
	bySeries := map[storage.Series]bounds{}
	for _, p := range positions {
		known, ok := bySeries[p.Series]
		if !ok {
			known = bounds{first: p.Sequence}
		}
		bySeries[p.Series] = bounds{first: min(known.first, p.Sequence), last: max(known.last, p.Sequence)}
	}
	for _, series := range slices.Sorted(maps.Keys(bySeries)) {
		postings, err := a.db.PostingsIn(ctx, series, bySeries[series].first, bySeries[series].last)
		if err != nil {
			return nil, err
		}
		all = append(all, postings...)
	}
	return all, nil
}

// ItemsOf returns the distinct items of some postings, sorted.
func ItemsOf(postings []storage.Posting) []storage.ItemID {
	items := make([]storage.ItemID, len(postings))
	for i := range postings {
		items[i] = postings[i].Item
	}
	slices.Sort(items)
	return slices.Compact(items)
}
