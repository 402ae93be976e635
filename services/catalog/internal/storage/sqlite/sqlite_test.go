package sqlite

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/storagetest"
)

func TestContract(t *testing.T) {
	storagetest.Run(t, func(t *testing.T) func() storage.Database {
		dir := t.TempDir()
		db := testenv.Must(Open(t.Context(), dir))(t)
		t.Cleanup(func() { testenv.Check(t, db.Close()) })
		return func() storage.Database {
			testenv.Check(t, db.Close())
			db = testenv.Must(Open(t.Context(), dir))(t)
			return db
		}
	})
}

// newFile returns the directory and the file of a closed database with one SBOM, on which statement has been run.
func newFile(t *testing.T, statement string) (dir, file string) {
	t.Helper()
	dir = t.TempDir()
	db := testenv.Must(Open(t.Context(), dir))(t)
	testenv.Check(t, db.MergeSBOMs(t.Context(), storage.SBOM{Checksum: "a"}))
	testenv.Check(t, db.writeAll(t.Context(), newStatement(statement)))
	testenv.Check(t, db.Close())
	return dir, db.file
}

func expectSetAside(t *testing.T, dir string, want ...[]byte) {
	t.Helper()
	var got [][]byte
	for _, file := range testenv.Must(filepath.Glob(filepath.Join(dir, damagedDir, "catalog-2*Z.db")))(t) {
		got = append(got, testenv.Must(os.ReadFile(file))(t))
	}
	if !slices.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("%d databases were set aside, want %d with their content unchanged", len(got), len(want))
	}
}

// expectSBOMs opens the database, and counts its SBOMs.
func expectSBOMs(t *testing.T, dir string, want int) {
	t.Helper()
	db := testenv.Must(Open(t.Context(), dir))(t)
	defer db.Close()
	if got := testenv.Must(db.ListSBOMs(t.Context()))(t); len(got) != want {
		t.Errorf("got %d SBOMs, want %d", len(got), want)
	}
}

func TestANewerSchemaIsRefusedAndLeftAlone(t *testing.T) {
	dir, file := newFile(t, "PRAGMA user_version = 99")
	before := testenv.Must(os.ReadFile(file))(t)

	if _, err := Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "schema version is 99") {
		t.Errorf("got %v, want an error that names the version", err)
	}
	if !bytes.Equal(before, testenv.Must(os.ReadFile(file))(t)) {
		t.Error("the file has changed")
	}
	expectSetAside(t, dir)
}

func TestAMigrationAppliesWholeOrNotAtAll(t *testing.T) {
	dir, _ := newFile(t, "SELECT 1")
	released := slices.Clip(migrations)
	t.Cleanup(func() { migrations = released })

	migrations = append(released, "DELETE FROM sboms; CREATE TABLE more (a); NOT SQL")
	if _, err := Open(t.Context(), dir); err == nil {
		t.Fatal("a broken migration succeeded")
	}
	migrations = append(released, "CREATE TABLE more (a)")
	expectSBOMs(t, dir, 1)
	expectSBOMs(t, dir, 1) // It would fail if the migration ran again.
}

func TestADatabaseOfSchemaVersion1KeepsItsRowsAndGainsFindings(t *testing.T) {
	all := migrations
	t.Cleanup(func() { migrations = all })
	migrations = all[:1]
	dir, _ := newFile(t, "SELECT 1")

	migrations = all
	expectSBOMs(t, dir, 1)
	db := testenv.Must(Open(t.Context(), dir))(t)
	defer db.Close()
	testenv.Check(t, db.ChangeFindings(t.Context(), storage.FindingsChange{Reports: []storage.Report{{Checksum: "a"}}}))
}

func TestASecondCatalogCannotOpenTheDirectory(t *testing.T) {
	dir := t.TempDir()
	defer testenv.Must(Open(t.Context(), dir))(t).Close()
	if _, err := Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "another catalog") {
		t.Errorf("got %v, want an error about the lock", err)
	}
}

func TestAFileThatIsNoDatabaseIsSetAside(t *testing.T) {
	dir, file := newFile(t, "SELECT 1")
	garbage := bytes.Repeat([]byte("garbage"), 1000)
	testenv.Check(t, os.WriteFile(file, garbage, 0o600))
	expectSBOMs(t, dir, 0)
	expectSetAside(t, dir, garbage)
}

func TestDamageThatIsFoundLaterEndsAllUse(t *testing.T) {
	const pageSize = 4096
	finders := map[string]func(*DB) error{
		"by the integrity check": func(db *DB) error { return db.checkIntegrity(t.Context()) },
		"by a query":             func(db *DB) error { _, err := db.ListSBOMs(t.Context()); return err },
	}
	for name, find := range finders {
		t.Run(name, func(t *testing.T) {
			dir, file := newFile(t, "SELECT 1")
			content := testenv.Must(os.ReadFile(file))(t)
			clear(content[pageSize : 2*pageSize]) // The second page is the first table's.
			testenv.Check(t, os.WriteFile(file, content, 0o600))

			db := testenv.Must(Open(t.Context(), dir))(t)
			if err := find(db); !errors.Is(err, storage.ErrDamaged) {
				t.Fatalf("got %v, want ErrDamaged", err)
			}
			_, searchErr := db.Search(t.Context(), 0, []string{"a"}, 1)
			if !errors.Is(searchErr, storage.ErrDamaged) || !errors.Is(db.Watch(t.Context()), storage.ErrDamaged) {
				t.Errorf("a search (%v) and Watch must both fail", searchErr)
			}
			testenv.Check(t, db.Close())
			expectSBOMs(t, dir, 0)
			expectSetAside(t, dir, content)
		})
	}
}

// SQLite's limit on the number of pages stands in for a full disk.
func TestAFullDiskIsNotDamage(t *testing.T) {
	dir, _ := newFile(t, "SELECT 1")
	db := testenv.Must(Open(t.Context(), dir))(t)
	db.pool.SetMaxOpenConns(1)
	testenv.Must(db.pool.ExecContext(t.Context(), "PRAGMA max_page_count = 1"))(t)

	err := db.PutDocument(t.Context(), storage.Document{Checksum: "a"}, make([]byte, 1<<20), nil)
	if !errors.Is(err, storage.ErrFull) {
		t.Errorf("got %v, want ErrFull", err)
	}
	if documents := testenv.Must(db.Documents(t.Context()))(t); len(documents) > 0 {
		t.Errorf("the failed write left %v", documents)
	}
	testenv.Check(t, db.Close())
	expectSBOMs(t, dir, 1)
}

// A directory in the file's place stands in for a permission error, which root would not get.
func TestAFileThatCannotBeOpenedIsNotDamage(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(t, os.Mkdir(filepath.Join(dir, fileName), 0o700))
	if _, err := Open(t.Context(), dir); err == nil || errors.Is(err, storage.ErrDamaged) {
		t.Errorf("got %v, want an error other than ErrDamaged", err)
	}
}

func TestAnImageHasOneRowUntilItsLastSBOMGoes(t *testing.T) {
	db := testenv.Must(Open(t.Context(), t.TempDir()))(t)
	defer db.Close()
	for _, name := range []string{"a", "b"} {
		image := storage.Image{Digest: "sha256:1", Platform: "linux/amd64", Scan: name}
		testenv.Check(t, db.MergeSBOMs(t.Context(), storage.SBOM{Checksum: name, Images: []storage.Image{image}}))
	}

	var counts []int
	for _, deleted := range []string{"none", "a", "b"} {
		testenv.Check(t, db.DeleteSBOM(t.Context(), deleted))
		counts = append(counts, testenv.Must(selectColumn[int](t.Context(), db, "SELECT count(*) FROM images"))(t)...)
	}
	if want := []int{1, 1, 0}; !slices.Equal(counts, want) {
		t.Errorf("got %v images after each deletion, want %v", counts, want)
	}
}
