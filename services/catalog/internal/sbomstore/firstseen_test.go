package sbomstore

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/storage/backup"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// match stores an SBOM, gives it one finding, and then links it to the one image of these tests.
func (f fixture) match(t *testing.T, label string) {
	t.Helper()
	f.upload(t, label)
	testenv.Check(t, f.IndexFile(t.Context(), nameOf(label)))
	result := &vuln.Result{Findings: []vuln.Finding{{Advisory: &catalogapi.Advisory{ID: "CVE-1"}}}}
	testenv.Check(t, f.Findings.Put(t.Context(), "database", map[string]*vuln.Result{nameOf(label).Checksum: result}))
	testenv.Check(t, f.Link(t.Context(), nameOf(label), storage.Image{Digest: "sha256:1", Scan: "team/scan"}))
}

func (f fixture) expectFirstSeen(t *testing.T, label string, want time.Time) {
	t.Helper()
	report, _ := f.Findings.Snapshot().Of(nameOf(label).Checksum)
	if got := report.Entries[0].FirstSeen(); !got.Equal(want) {
		t.Errorf("the finding of %s was first seen at %s, want %s", label, got, want)
	}
}

func TestFirstSeenSurvivesARescanAndTheLossOfTheVolume(t *testing.T) {
	source := newFixture(t, t.TempDir())
	first := source.now.Now()
	source.match(t, "first scan")
	source.now.SetTime(first.Add(day))
	source.match(t, "second scan")
	source.expectFirstSeen(t, "second scan", first)

	target := newFixture(t, t.TempDir())
	target.now.SetTime(first.Add(2 * day))
	target.match(t, "before the restore")
	testenv.Must(target.Restore(t.Context(), bytes.NewReader(source.takeBackup(t))))(t)
	target.expectFirstSeen(t, "before the restore", first)
	target.match(t, "second scan")
	target.expectFirstSeen(t, "second scan", first)
}

func TestABackupWithAMalformedHistoryIsRefused(t *testing.T) {
	valid := backup.FirstSeenDir + "sha256-" + strings.Repeat("0", 64)
	for entry, content := range map[string]string{valid: "short", backup.FirstSeenDir + "other": "twelve bytes"} {
		var archive bytes.Buffer
		w := testenv.Must(backup.NewWriter(&archive, time.Unix(0, 0)))(t)
		testenv.Check(t, errors.Join(w.Add(entry, int64(len(content)), strings.NewReader(content)), w.Finish()))

		_, err := newFixture(t, t.TempDir()).Restore(t.Context(), &archive)
		if !errors.Is(err, backup.ErrInvalid) || !strings.Contains(err.Error(), entry) {
			t.Errorf("got %v, want ErrInvalid for %s", err, entry)
		}
	}
}

func TestALateScanRecordHasItsSBOMMatchedAgain(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.match(t, "a")
	record := strings.NewReader(`{"artifacts":[],"schema":{"version":"16.0.0"}}`)
	testenv.Check(t, f.UploadRecord(t.Context(), nameOf("a").Checksum, record, output.MaxSize))
	if pending := f.Findings.Pending("database", 9); len(pending) != 1 {
		t.Errorf("%v is pending, want the SBOM", pending)
	}
}
