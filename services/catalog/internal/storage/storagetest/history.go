package storagetest

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

func testPeriods(t *testing.T, open func() storage.Database) {
	db, ctx := open(), t.Context()
	check(t, db.ChangePeriods(ctx, storage.PeriodsChange{
		Periods:  map[int64][]byte{1: []byte("deleted"), 2: []byte("old"), 3: []byte("kept")},
		Coverage: map[string][]byte{"a": []byte("deleted"), "b": []byte("kept")},
	}))
	check(t, db.ChangePeriods(ctx, storage.PeriodsChange{
		Periods:  map[int64][]byte{1: nil, 2: []byte("new")},
		Coverage: map[string][]byte{"a": nil},
		Values:   map[string][]byte{"position": []byte("2")},
	}))

	db = open()
	var periods string
	check(t, db.ReadPeriods(ctx, func(_ int64, data []byte) error {
		periods += string(data) + " "
		return nil
	}))
	expect(t, "periods", "new kept ")(periods, nil)
	expect(t, "coverage", [][]byte{[]byte("kept")})(db.Coverage(ctx))
	expect(t, "the value", []byte("2"))(db.Value(ctx, "position"))
}

func testArchive(t *testing.T, open func() storage.Database) {
	db, ctx := open(), t.Context()
	p := storage.Package{ID: 1, Package: sbom.Package{Name: "a"}}
	ofPackage := storage.Posting{Series: 2, Item: 1, First: 1, Last: 4}
	ofFragment := storage.Posting{Series: 3, Item: 7, First: 5, Last: storage.StillPresent}
	fragment, result := storage.Fragment{Number: 1, ID: 7, Format: "f", Data: []byte("x")}, []byte("found")
	for _, time := range []int64{20, 10, 30} {
		check(t, db.ChangeArchive(ctx, storage.ArchiveChange{
			Packages:   []storage.NewPackage{{Package: p, Terms: [][]string{{"a"}}}},
			Fragments:  []storage.Fragment{fragment},
			Postings:   []storage.Posting{ofPackage, ofFragment},
			Results:    []storage.FragmentResult{{ID: 7, Data: result, Names: []string{"A", "A"}}, {ID: 8, Data: result}},
			Advisories: []storage.Row{{ID: 9, Data: result}},
			DatabaseID: "old",
			FirstKnown: map[storage.FindingID]int64{5: time},
		}))
	}

	db = open()
	expect(t, "the packages in use", []string{})(db.Terms(ctx, 0))
	expect(t, "matches", []storage.Package{p})(db.ArchivedPackages().Search(ctx, 0, []string{"a"}, 1))
	expect(t, "an item's postings", []storage.Posting{ofFragment})(db.PostingsOf(ctx, []storage.ItemID{7}))
	expect(t, "the postings at the end", []storage.Posting{ofPackage})(db.PostingsIn(ctx, 2, 4, 9))
	expect(t, "the postings after it", []storage.Posting{})(db.PostingsIn(ctx, 2, 5, 9))
	expect(t, "fragments", []storage.Fragment{fragment})(db.Fragments(ctx, "f", 0, 5))
	expect(t, "those of another format", []storage.Fragment{})(db.Fragments(ctx, "g", 0, 5))
	expect(t, "results", []storage.FragmentResult{{ID: 7, Data: result}})(db.Results(ctx, []storage.ItemID{7, 8}))
	expect(t, "named results", []storage.FragmentResult{{ID: 7, Data: result}})(db.ResultsNamed(ctx, []string{"A"}))
	expect(t, "advisories", []storage.Row{{ID: 9, Data: result}})(db.ArchivedAdvisories(ctx, []storage.FindingID{9}))
	expect(t, "first known", map[storage.FindingID]int64{5: 10})(db.FirstKnown(ctx))

	check(t, db.ChangeArchive(ctx, storage.ArchiveChange{
		DeletedPostings: []storage.Posting{ofPackage, ofFragment}, DatabaseID: "new", DeleteOtherAdvisories: true,
	}))
	expect(t, "terms without postings", []string{})(db.ArchivedPackages().Terms(ctx, 0))
	expect(t, "results without postings", []storage.FragmentResult{})(db.ResultsNamed(ctx, []string{"A"}))
	expect(t, "old advisories", []storage.Row{})(db.ArchivedAdvisories(ctx, []storage.FindingID{9}))
	expect(t, "the last number", int64(1))(db.LastFragment(ctx))
}
