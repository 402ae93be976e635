package cli

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/storage/backup"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func archiveWithout(t *testing.T, skipped string) string {
	t.Helper()
	var archive bytes.Buffer
	w := testenv.Must(backup.NewWriter(&archive, time.Unix(0, 0)))(t)
	if skipped != "" {
		w.Skip(skipped, errors.New("it is damaged"))
	}
	testenv.Check(t, w.Finish())
	return archive.String()
}

func TestOnlyACompleteBackupReplacesAFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "catalog.tar")
	// Each step starts with the files of the one before. want lists their contents, in the order of their names.
	first, complete, last := archiveWithout(t, "sboms/a"), archiveWithout(t, ""), archiveWithout(t, "sboms/b")
	for _, step := range []struct {
		archive, skipped string
		want             []string
	}{
		{archive: first, skipped: "sboms/a", want: []string{first}},
		{archive: complete, want: []string{complete}},
		{archive: last, skipped: "sboms/b", want: []string{complete, last}},
	} {
		var stdout strings.Builder
		err := saveBackup(&stdout, strings.NewReader(step.archive), path)
		if (err != nil) != (step.skipped != "") || !strings.Contains(stdout.String(), step.skipped) {
			t.Errorf("skipping %q printed %q and returned %v", step.skipped, stdout.String(), err)
		}
		var got []string
		for _, entry := range testenv.Must(os.ReadDir(dir))(t) {
			got = append(got, string(testenv.Must(os.ReadFile(filepath.Join(dir, entry.Name())))(t)))
		}
		if !slices.Equal(got, step.want) {
			t.Errorf("skipping %q left the wrong files, %d of them", step.skipped, len(got))
		}
	}
}
