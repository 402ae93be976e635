package upload

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const sampleSBOM = `{"bomFormat":"CycloneDX","specVersion":"1.6",` +
	`"components":[{"type":"library"},{"type":"operating-system"}]}`

var digestHex = strings.Repeat("a", 64)

// newPod returns a task, and the directories of a pod that has pulled its image and not yet scanned it.
func newPod(t *testing.T) (*task.Task, Paths) {
	paths := Paths{OutDir: t.TempDir(), VolumeDir: t.TempDir(), PullReportFile: filepath.Join(t.TempDir(), "report")}
	image := &report.Image{ResolvedDigest: "sha256:" + digestHex, ManifestDigest: "sha256:" + digestHex}
	testenv.Check(t, report.Report{Image: image}.Write(paths.PullReportFile))

	return &task.Task{
		Owner:  output.Owner{Cluster: "east", Namespace: "team", Name: "nightly"},
		Image:  imageref.Source{Refs: []string{"nginx:1.27.0", "nginx:stable"}, Digest: image.ResolvedDigest},
		Format: kusari.FormatCycloneDX,
		Output: output.Destination{Type: kusari.OutputPVC, Root: "sboms", Prefix: "a b/$(c)"},
	}, paths
}

// readTree returns the content of each regular file below dir, by relative path.
func readTree(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	testenv.Check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			found[name] = string(testenv.Must(os.ReadFile(filepath.Join(dir, name)))(t))
		}
		return err
	}))
	return found
}

func TestAnSBOMIsStoredUnderItsDigestPathAndEachRefPath(t *testing.T) {
	job, paths := newPod(t)
	testenv.Check(t, os.WriteFile(filepath.Join(paths.OutDir, job.OutFile()), []byte(sampleSBOM), 0o644))
	result := testenv.Must(Run(t.Context(), job, paths))(t)

	digestPath := "a b/$(c)/by-digest/east/team/nightly/sha256-" + digestHex + ".cdx.json"
	wantFiles := map[string]string{
		"a b/$(c)/00baaee.cdx.json":      sampleSBOM,
		"a b/$(c)/3207a00.cdx.json":      sampleSBOM,
		"a b/$(c)/.00baaee.cdx.json.ref": "nginx:1.27.0",
		"a b/$(c)/.3207a00.cdx.json.ref": "nginx:stable",
		digestPath:                       sampleSBOM,
	}
	if diff := cmp.Diff(wantFiles, readTree(t, paths.VolumeDir)); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}
	want := &report.Stored{
		Checksum:     output.Checksum([]byte(sampleSBOM)),
		ContentHash:  testenv.Must(sbom.ContentHash([]byte(sampleSBOM)))(t),
		PackageCount: 1,
	}
	if diff := cmp.Diff(want, result.Stored); diff != "" {
		t.Errorf("report (-want +got):\n%s", diff)
	}
}

func TestAScannerThatLeftNoValidSBOMHasFailed(t *testing.T) {
	write := func(text string) func(string) error {
		return func(file string) error { return os.WriteFile(file, []byte(text), 0o644) }
	}
	outside := filepath.Join(t.TempDir(), "credentials.json")
	testenv.Check(t, write(sampleSBOM)(outside))

	tests := []struct {
		name    string
		scanner func(file string) error
	}{
		{name: "nothing", scanner: func(string) error { return nil }},
		{name: "an empty file", scanner: write("")},
		{name: "half a file", scanner: write(sampleSBOM[:60])},
		{name: "other JSON", scanner: write(`{"error":"no"}`)},
		{name: "another format", scanner: write(`{"spdxVersion":"SPDX-2.3","SPDXID":"SPDXRef-DOCUMENT"}`)},
		{name: "a symlink", scanner: func(file string) error { return os.Symlink(outside, file) }},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			job, paths := newPod(t)
			testenv.Check(t, tt.scanner(filepath.Join(paths.OutDir, job.OutFile())))

			_, err := Run(t.Context(), job, paths)
			if failure, ok := errors.AsType[*report.Failure](err); !ok || failure.Reason != stocktake.ReasonScannerFailed {
				t.Errorf("got %v, want ScannerFailed", err)
			}
			if stored := readTree(t, paths.VolumeDir); len(stored) > 0 {
				t.Errorf("stored %v, want nothing", stored)
			}
		})
	}
}

func TestASymlinkCannotLeadOutOfTheVolume(t *testing.T) {
	job, paths := newPod(t)
	outside := t.TempDir()
	testenv.Check(t, os.Symlink(outside, filepath.Join(paths.VolumeDir, "a b")))
	testenv.Check(t, os.WriteFile(filepath.Join(paths.OutDir, job.OutFile()), []byte(sampleSBOM), 0o644))

	_, err := Run(t.Context(), job, paths)
	if written := readTree(t, outside); err == nil || len(written) > 0 {
		t.Errorf("got %v and the files %v, want an error and no files", err, written)
	}
}
