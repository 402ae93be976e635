package past

import (
	"cmp"
	"context"
	"slices"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Finder finds the runs whose SBOM has an item, once it has loaded that item's postings.
type Finder struct {
	archive *archive.Archive
	// members holds the runs of each series, in the order of their SBOMs.
	members  map[storage.Series][]member
	postings map[storage.ItemID][]storage.Posting
}

type member struct {
	sequence int32
	run      int32
}

// PackageFinder returns a Finder for packages.
func (s *Selection) PackageFinder() *Finder {
	return s.newFinder(func(stored *archive.SBOM) archive.Position { return stored.Packages })
}

// FragmentFinder returns a Finder for fragments.
func (s *Selection) FragmentFinder() *Finder {
	return s.newFinder(func(stored *archive.SBOM) archive.Position { return stored.Fragments })
}

func (s *Selection) newFinder(positionOf func(*archive.SBOM) archive.Position) *Finder {
	f := &Finder{archive: s.archive, members: map[storage.Series][]member{}}
	f.postings = map[storage.ItemID][]storage.Posting{}
	// The runs of a container are nearly always in one series, so the map is used only when that changes.
	series, members := storage.Series(-1), []member(nil)
	for i := range s.Runs {
		for j := range s.Runs[i].Sources {
			p := positionOf(&s.Runs[i].Sources[j].SBOM)
			if p.Sequence == 0 || (s.Skips != nil && s.Skips(&s.Runs[i].Sources[j])) {
				continue
			}
			if p.Series != series {
				f.members[series] = members
				series, members = p.Series, f.members[p.Series]
			}
			members = append(members, member{sequence: int32(p.Sequence), run: int32(i)})
		}
	}
	f.members[series] = members
	delete(f.members, -1)
	for _, members := range f.members {
		slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.sequence, b.sequence) })
	}
	return f
}

// Load loads the postings of some items.
func (f *Finder) Load(ctx context.Context, items []storage.ItemID) error {
	items = slices.DeleteFunc(slices.Clone(items), func(item storage.ItemID) bool { return f.postings[item] != nil })
	postings, err := f.archive.PostingsOf(ctx, items)
	f.add(postings)
	return err
}

// LoadAll loads the postings of every item that a run has, and returns those items.
func (f *Finder) LoadAll(ctx context.Context) ([]storage.ItemID, error) {
	var ends []archive.Position
	for series, members := range f.members {
		for _, end := range []member{members[0], members[len(members)-1]} {
			ends = append(ends, archive.Position{Series: series, Sequence: int64(end.sequence)})
		}
	}
	postings, err := f.archive.PostingsAt(ctx, ends)
	clear(f.postings)
	return archive.ItemsOf(f.add(postings)), err
}

// add keeps and returns the postings that include a run.
func (f *Finder) add(postings []storage.Posting) []storage.Posting {
	postings = slices.DeleteFunc(postings, func(p storage.Posting) bool { return len(f.membersIn(&p)) == 0 })
	for _, posting := range postings {
		f.postings[posting.Item] = append(f.postings[posting.Item], posting)
	}
	return postings
}

func (f *Finder) membersIn(posting *storage.Posting) []member {
	members := f.members[posting.Series]
	bySequence := func(m member, sequence int64) int { return cmp.Compare(int64(m.sequence), sequence) }
	first, _ := slices.BinarySearchFunc(members, posting.First, bySequence)
	end, _ := slices.BinarySearchFunc(members, posting.Last+1, bySequence)
	return members[first:end]
}

// RunsWith returns the indexes of the runs that have an item. They are only nearly sorted, and may repeat.
func (f *Finder) RunsWith(item storage.ItemID) (runs []int) {
	postings, count := f.postings[item], 0
	parts := make([][]member, len(postings))
	for i := range postings {
		parts[i] = f.membersIn(&postings[i])
		count += len(parts[i])
	}
	slices.SortFunc(parts, func(a, b []member) int { return cmp.Compare(a[0].run, b[0].run) })

	runs = make([]int, 0, count)
	for _, part := range parts {
		for _, m := range part {
			runs = append(runs, int(m.run))
		}
	}
	return runs
}
