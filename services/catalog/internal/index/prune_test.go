package index

import (
	"context"
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
)

func prune(t *testing.T, x *Index, inUse ...string) error {
	t.Helper()
	return x.Prune(t.Context(), func() (sets.Set[string], error) { return sets.New(inUse...), nil })
}

func TestADocumentStaysUntilTwoPrunesInARowFindItUnused(t *testing.T) {
	x := testenv.Must(Load(t.Context(), openDatabase(t, t.TempDir())))(t)
	testenv.Check(t, x.Add(t.Context(), "a", documentWith(log4j)))
	for i, inUse := range []string{"", "a", "", ""} {
		testenv.Check(t, prune(t, x, inUse))
		if found := len(searchNames(t, x, "log4j*", "")) > 0; found != (i < 3) {
			t.Errorf("after prune %d, found is %t", i, found)
		}
	}
}

// failingDeletes stands in for a database whose disk is full.
type failingDeletes struct{ *sqlite.DB }

func (failingDeletes) DeleteDocuments(context.Context, []string, []ID) error { return storage.ErrFull }

func TestAFailedPruneLeavesNoDocumentWithoutItsPackages(t *testing.T) {
	db := openDatabase(t, t.TempDir())
	x := testenv.Must(Load(t.Context(), db))(t)
	for _, checksum := range []string{"first", "second"} {
		testenv.Check(t, x.Add(t.Context(), checksum, documentWith(log4j)))
	}
	testenv.Check(t, x.Add(t.Context(), "back", documentWith(ruamel)))

	x.db = failingDeletes{db}
	if err := errors.Join(prune(t, x, "second"), prune(t, x, "second")); !errors.Is(err, storage.ErrFull) {
		t.Fatalf("got %v, want ErrFull", err)
	}
	x.db = db
	testenv.Check(t, x.Add(t.Context(), "back", documentWith(ruamel)))
	testenv.Check(t, errors.Join(prune(t, x, "back"), prune(t, x, "back")))

	x = testenv.Must(Load(t.Context(), db))(t)
	if _, ok := x.Document("back"); !ok || len(x.documents) != 1 {
		t.Errorf("got the documents %v, want only back", x.documents)
	}
}
