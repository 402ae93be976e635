package storagetest

import (
	"math"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

type ids = []storage.PackageID

// The IDs are at the ends of their range, where a float would lose digits.
var (
	shared = storage.Package{ID: math.MinInt64 + 1, Package: sbom.Package{
		Name: "log4j", Version: "2", PURL: "pkg:maven/a/log4j@2", Group: "a", Path: "/a", Licenses: []string{"ISC", "MIT"},
	}}
	single = storage.Package{ID: math.MaxInt64, Package: sbom.Package{Name: `'; --"%é`}}

	first  = storage.Document{Checksum: "first", Packages: ids{shared.ID}, Summary: []byte(`{"a":1}`)}
	second = storage.Document{Checksum: "second", Packages: ids{shared.ID, single.ID}, Summary: []byte(`{}`)}
)

func withTerms(p storage.Package) []storage.NewPackage {
	return []storage.NewPackage{{Package: p, Terms: [][]string{{p.Name, "any"}, p.Licenses}}}
}

func putDocuments(t *testing.T, db storage.Database) {
	t.Helper()
	ctx := t.Context()
	check(t, db.PutDocument(ctx, first, nil, withTerms(shared)))
	expect(t, "missing packages", ids{single.ID})(db.MissingPackages(ctx, second.Packages))
	check(t, db.PutDocument(ctx, second, []byte("old"), withTerms(single)))
	check(t, db.PutDocument(ctx, second, []byte("new\x00"), nil))
}

func testDocuments(t *testing.T, open func() storage.Database) {
	putDocuments(t, open())
	db, ctx := open(), t.Context()
	expect(t, "details", []byte("new\x00"))(db.Details(ctx, second.Checksum))
	expect(t, "packages", []storage.Package{shared, single})(db.Packages(ctx, second.Packages))
	expect(t, "names", []string{"any", shared.Name, single.Name})(db.Terms(ctx, 0))
	expect(t, "licences", shared.Licenses)(db.Terms(ctx, 1))
	expect(t, "the packages of a licence", ids{shared.ID})(db.PackagesWith(ctx, 1, shared.Licenses[0]))
	expect(t, "matches of a name", []storage.Package{single})(db.Search(ctx, 0, []string{single.Name, "MIT"}, 9))
	expect(t, "matches of two licences", []storage.Package{shared})(db.Search(ctx, 1, shared.Licenses, 9))

	limited, err := db.Search(ctx, 0, []string{"any"}, 1)
	expect(t, "the number of matches within a limit", 1)(len(limited), err)
}

func testDeleteDocuments(t *testing.T, open func() storage.Database) {
	db, ctx := open(), t.Context()
	putDocuments(t, db)
	check(t, db.DeleteDocuments(ctx, []string{second.Checksum}, ids{single.ID}))

	expect(t, "documents", []storage.Document{first})(db.Documents(ctx))
	expect(t, "details", []byte{})(db.Details(ctx, second.Checksum))
	expect(t, "names", []string{"any", shared.Name})(db.Terms(ctx, 0))
	expect(t, "missing packages", ids{single.ID})(db.MissingPackages(ctx, second.Packages))
}
