package sbomstore

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/stocktake-k8s/stocktake/internal/storage/backup"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
)

const day = 24 * time.Hour

var retention = Retention{Recorded: 400 * day, Unrecorded: 7 * day}

type fixture struct {
	*Store
	dir string
	now *clocktesting.FakePassiveClock
}

// newFixture opens the files in dir with a new database.
func newFixture(t *testing.T, dir string) fixture {
	t.Helper()
	db := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))(t)
	t.Cleanup(func() { testenv.Check(t, db.Close()) })
	now := clocktesting.NewFakePassiveClock(time.Unix(1_800_000_000, 0))
	return fixture{Store: testenv.Must(Open(t.Context(), db, dir, now))(t), dir: dir, now: now}
}

func contentOf(label string) string {
	return fmt.Sprintf(`{"bomFormat":"CycloneDX","specVersion":"1.6","components":[{"type":"library","name":%q}]}`, label)
}

func nameOf(label string) sbomfile.Name {
	return sbomfile.Name{Checksum: output.Checksum([]byte(contentOf(label))), Format: kusari.FormatCycloneDX}
}

func (f fixture) upload(t *testing.T, labels ...string) {
	t.Helper()
	for _, label := range labels {
		by := storage.Upload{TokenID: label, Scan: "team/scan"}
		testenv.Check(t, f.Upload(t.Context(), nameOf(label), by, strings.NewReader(contentOf(label)), output.MaxSize))
	}
}

func (f fixture) link(t *testing.T, label string) {
	t.Helper()
	testenv.Check(t, f.Link(t.Context(), nameOf(label), storage.Image{Digest: label, Scan: "team/scan"}))
}

// sweepAfter advances the clock, and sweeps.
func (f fixture) sweepAfter(t *testing.T, elapsed time.Duration, inUse ...string) {
	t.Helper()
	f.now.SetTime(f.now.Now().Add(elapsed))
	checksums := sets.New[string]()
	for _, label := range inUse {
		checksums.Insert(nameOf(label).Checksum)
	}
	testenv.Check(t, f.Sweep(t.Context(), checksums, retention))
}

// expectOnly checks that the SBOMs can be downloaded, and that there is no other file.
func (f fixture) expectOnly(t *testing.T, labels ...string) {
	t.Helper()
	for _, label := range labels {
		var got strings.Builder
		if err := f.Download(nameOf(label).Checksum, &got); err != nil || got.String() != contentOf(label) {
			t.Errorf("downloading %s gave %q and %v", label, got.String(), err)
		}
	}
	if files := testenv.Must(os.ReadDir(f.dir))(t); len(files) != len(labels) {
		t.Errorf("got %d files, want those of %q", len(files), labels)
	}
}

func TestAnSBOMStaysWhileItIsUsedAndThenForItsRetention(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.upload(t, "running", "replaced", "back", "never recorded")
	f.link(t, "replaced")
	f.link(t, "back")

	f.sweepAfter(t, 1000*day, "running")
	f.sweepAfter(t, retention.Unrecorded, "running")
	f.expectOnly(t, "running", "replaced", "back", "never recorded")
	f.sweepAfter(t, time.Hour, "running")
	f.expectOnly(t, "running", "replaced", "back")

	f.link(t, "back")
	f.sweepAfter(t, retention.Recorded-retention.Unrecorded, "running")
	f.expectOnly(t, "running", "back")
	if rows := testenv.Must(f.rows.ListSBOMs(t.Context()))(t); len(rows) != 2 {
		t.Errorf("got the rows %+v, want two", rows)
	}
}

func TestFilesOutliveTheirDatabaseForTheFullRetention(t *testing.T) {
	dir := t.TempDir()
	newFixture(t, dir).upload(t, "a")
	testenv.Check(t, os.WriteFile(filepath.Join(dir, ".partial-of-a-killed-process"), nil, 0o600))

	f := newFixture(t, dir)
	for _, elapsed := range []time.Duration{0, time.Hour, retention.Recorded} {
		f.sweepAfter(t, elapsed)
	}
	f.expectOnly(t, "a")
	f.sweepAfter(t, time.Hour)
	f.expectOnly(t)
}

func TestADamagedFileCountsAsMissingUntilItIsStoredAgain(t *testing.T) {
	damages := map[string]func(intact, other []byte) []byte{
		"emptied":  func(_, _ []byte) []byte { return nil },
		"cut":      func(intact, _ []byte) []byte { return intact[:len(intact)-1] },
		"replaced": func(_, other []byte) []byte { return other },
		"changed":  func(intact, _ []byte) []byte { intact[20] ^= 1; return intact },
	}
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, t.TempDir())
			f.upload(t, "a", "b")
			file := filepath.Join(f.dir, nameOf("a").String())
			other := testenv.Must(os.ReadFile(filepath.Join(f.dir, nameOf("b").String())))(t)
			testenv.Check(t, os.WriteFile(file, damage(testenv.Must(os.ReadFile(file))(t), other), 0o600))

			f = newFixture(t, f.dir) // After a restart, only reading the file can show the damage.
			testenv.Check(t, f.Scrub(t.Context(), 0))
			if _, err := f.Files.Find(nameOf("a").Checksum); !errors.Is(err, sbomfile.ErrMissing) {
				t.Errorf("got %v, want ErrMissing", err)
			}
			f.upload(t, "a")
			testenv.Check(t, f.Download(nameOf("a").Checksum, io.Discard))
		})
	}
}

func (f fixture) takeBackup(t *testing.T) []byte {
	t.Helper()
	var archive bytes.Buffer
	testenv.Check(t, f.Backup(t.Context(), &archive))
	return archive.Bytes()
}

func TestARestoreAddsEveryFileAndRowToWhatIsThere(t *testing.T) {
	source, ctx := newFixture(t, t.TempDir()), t.Context()
	source.upload(t, "old", "both", "damaged")
	source.link(t, "old")
	testenv.Check(t, os.Truncate(filepath.Join(source.dir, nameOf("damaged").String()), 5))
	record := strings.NewReader(`{"artifacts":[],"distro":{"id":"debian"},"schema":{"version":"16.0.0"}}`)
	testenv.Check(t, source.UploadRecord(ctx, nameOf("both").Checksum, record, output.MaxSize))

	target := newFixture(t, t.TempDir())
	target.upload(t, "both", "new")
	testenv.Check(t, target.IndexFile(ctx, nameOf("both")))
	summary := testenv.Must(target.Restore(ctx, bytes.NewReader(source.takeBackup(t))))(t)
	if want := (backup.Summary{SBOMs: 2, Records: 1}); summary.String() != want.String() {
		t.Errorf("restored %s, want %s", summary, want)
	}

	if document, _ := target.Index.Document(nameOf("both").Checksum); document.Distro == nil {
		t.Error("the restored record has not reached the index")
	}
	checksum := nameOf("old").Checksum
	want, got := testenv.Must(source.Describe(ctx, checksum))(t), testenv.Must(target.Describe(ctx, checksum))(t)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("row (-want +got):\n%s", diff)
	}
	testenv.Check(t, os.Remove(filepath.Join(target.dir, sbomfile.RecordOf(nameOf("both").Checksum).String())))
	target.expectOnly(t, "old", "both", "new")
}

func TestACutOrCorruptBackupRestoresNothing(t *testing.T) {
	source := newFixture(t, t.TempDir())
	source.upload(t, "a", "b")
	whole := source.takeBackup(t)

	target := newFixture(t, t.TempDir())
	for i := len(whole) - 1; i >= 0; i -= 97 {
		changed := slices.Clone(whole)
		changed[i] ^= 1
		for _, data := range [][]byte{whole[:i], changed} {
			if _, err := target.Restore(t.Context(), bytes.NewReader(data)); !errors.Is(err, backup.ErrInvalid) {
				t.Fatalf("at byte %d: got %v, want ErrInvalid", i, err)
			}
		}
	}
	target.expectOnly(t)
	if rows := testenv.Must(target.rows.ListSBOMs(t.Context()))(t); len(rows) > 0 {
		t.Errorf("got the rows %+v, want none", rows)
	}
}

func TestEveryBackupNamesTheFilesThatItLacksUntilTheyAreStoredAgain(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.upload(t, "intact", "damaged")
	testenv.Check(t, os.Truncate(filepath.Join(f.dir, nameOf("damaged").String()), 5))
	// A directory can be opened but not read, like a file on a bad sector.
	testenv.Check(t, os.Mkdir(filepath.Join(f.dir, nameOf("unreadable").String()), 0o700))

	expect := func(sboms int, labels ...string) {
		t.Helper()
		summary := testenv.Must(backup.Verify(bytes.NewReader(f.takeBackup(t))))(t)
		got, want := sets.New[string](), sets.New[string]()
		for _, skipped := range summary.Skipped {
			got.Insert(skipped.Name)
			if skipped.Damaged != (skipped.Name == entryOf(nameOf("damaged"))) {
				t.Errorf("got %+v, want only the damaged file to be marked so", skipped)
			}
		}
		for _, label := range labels {
			want.Insert(entryOf(nameOf(label)))
		}
		if summary.SBOMs != sboms || !got.Equal(want) {
			t.Errorf("got %s without %v, want %d without %q", summary, summary.Skipped, sboms, labels)
		}
	}
	expect(1, "damaged", "unreadable")
	expect(1, "damaged", "unreadable") // The first backup has set the damaged file aside.
	f.upload(t, "damaged")
	expect(2, "unreadable")
}

func TestACopyThatCannotBeParsedIsNotStored(t *testing.T) {
	f := newFixture(t, t.TempDir())
	name := sbomfile.Name{Checksum: output.Checksum([]byte("{}")), Format: kusari.FormatCycloneDX}
	if err := f.Copy(t.Context(), name, strings.NewReader("{}"), output.MaxSize); !errors.Is(err, sbomfile.ErrInvalid) {
		t.Errorf("got %v, want ErrInvalid", err)
	}
	f.expectOnly(t)
}
