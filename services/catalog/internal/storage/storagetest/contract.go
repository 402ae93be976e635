// Package storagetest holds the contract test of storage.Database.
package storagetest

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Constructor makes an empty database for one test. Each call of open closes the database if it is open, and opens it.
type Constructor func(t *testing.T) (open func() storage.Database)

// Run tests an implementation.
func Run(t *testing.T, newDatabase Constructor) {
	tests := map[string]func(*testing.T, func() storage.Database){
		"merging an SBOM loses nothing":           testMerge,
		"an SBOM is unused until it is merged":    testUnused,
		"deleting an SBOM leaves the others":      testDeleteSBOM,
		"documents share their packages":          testDocuments,
		"deleting a document leaves the others":   testDeleteDocuments,
		"concurrent writes all succeed":           testConcurrentWrites,
		"an empty database answers without error": testEmpty,
		"a value is replaced":                     testState,
		"a change of findings leaves the rest":    testFindings,
		"a history outlasts its report":           testFirstSeen,
		"events leave the outbox in order":        testAnnouncements,
		"a change of periods leaves the rest":     testPeriods,
		"the archive keeps what has a posting":    testArchive,
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test(t, newDatabase(t)) })
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect returns a function that compares a call's result with want. The order of a list is not part of the contract.
func expect[T any](t *testing.T, what string, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		check(t, err)
		options := []cmp.Option{
			cmpopts.EquateEmpty(),
			cmpopts.SortSlices(func(a, b string) bool { return a < b }),
			cmpopts.SortSlices(func(a, b storage.Package) bool { return a.ID < b.ID }),
			cmpopts.SortSlices(func(a, b storage.Upload) bool { return a.TokenID < b.TokenID }),
			cmpopts.SortSlices(func(a, b storage.Image) bool { return a.Scan < b.Scan }),
		}
		if diff := cmp.Diff(want, got, options...); diff != "" {
			t.Errorf("%s (-want +got):\n%s", what, diff)
		}
	}
}

func testEmpty(t *testing.T, open func() storage.Database) {
	db, ctx := open(), t.Context()
	expect(t, "SBOM", storage.SBOM{})(db.SBOM(ctx, "none"))
	expect(t, "details", []byte{})(db.Details(ctx, "none"))
	expect(t, "terms", []string{})(db.Terms(ctx, 0))
	expect(t, "missing packages", []storage.PackageID{})(db.MissingPackages(ctx, nil))
	expect(t, "matches", []storage.Package{})(db.Search(ctx, 0, nil, 1))
	check(t, db.MergeSBOMs(ctx))
	check(t, db.DeleteSBOM(ctx, "none"))
}
