package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/storage/backup"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func archiveOf(t *testing.T, entry string, skipped ...backup.Skipped) string {
	t.Helper()
	var archive bytes.Buffer
	w := testenv.Must(backup.NewWriter(&archive, time.Unix(0, 0)))(t)
	testenv.Check(t, w.Add(entry, 0, strings.NewReader("")))
	for _, s := range skipped {
		w.Skip(s)
	}
	testenv.Check(t, w.Finish())
	return archive.String()
}

func TestABackupSucceedsDespiteDamageAndNeverReplacesTheLastIntactCopy(t *testing.T) {
	damaged, unreadable := backup.Skipped{Name: "sboms/a", Damaged: true}, backup.Skipped{Name: "sboms/a", Cause: "EIO"}
	intact, first, later := archiveOf(t, "sboms/a"), archiveOf(t, "sboms/b", damaged), archiveOf(t, "sboms/c", damaged)
	for _, tc := range []struct {
		name, earlier, archive, says string
		keepsEarlier, fails          bool
	}{
		{name: "no damage", earlier: first, archive: intact, says: "Saved 1 SBOMs"},
		{name: "new damage", earlier: intact, archive: first, says: "catalog.tar.before-", keepsEarlier: true},
		{name: "known damage", earlier: first, archive: later, says: `"sboms/a", which is damaged`},
		{name: "an empty earlier file", archive: first, says: "from before the damage"},
		{name: "an unknown earlier file", earlier: "?", archive: first, keepsEarlier: true},
		{name: "a read error", earlier: first, archive: archiveOf(t, "sboms/b", unreadable), says: "EIO", fails: true},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "catalog.tar")
		testenv.Check(t, os.WriteFile(path, []byte(tc.earlier), 0o600))
		var stdout strings.Builder
		err := saveBackup(&stdout, strings.NewReader(tc.archive), path)
		if (err != nil) != tc.fails || !strings.Contains(stdout.String(), tc.says) {
			t.Errorf("%s: printed %q and returned %v", tc.name, stdout.String(), err)
		}

		got, want := []string{}, []string{tc.archive}
		if tc.keepsEarlier {
			want = append(want, tc.earlier)
		}
		for _, entry := range testenv.Must(os.ReadDir(dir))(t) {
			got = append(got, string(testenv.Must(os.ReadFile(filepath.Join(dir, entry.Name())))(t)))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: left the wrong files, %d of them", tc.name, len(got))
		}
	}
}

func TestABackupToADirectoryIsRefusedAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	err := saveBackup(&strings.Builder{}, strings.NewReader(archiveOf(t, "sboms/a")), dir)
	strays := testenv.Must(filepath.Glob(dir + ".*"))(t)
	if err == nil || !strings.Contains(err.Error(), "not a regular file") || len(strays) > 0 {
		t.Errorf("got %v, and the files %q", err, strays)
	}
}
