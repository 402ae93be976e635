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
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const document = `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[{"type":"library"},{"type":"operating-system"}]}`

var digits = strings.Repeat("a", 64)

// newPod returns a task, and the directories of a pod whose scanner has yet to run.
func newPod(t *testing.T) (*task.Task, Paths) {
	paths := Paths{OutDir: t.TempDir(), VolumeDir: t.TempDir(), PulledFile: filepath.Join(t.TempDir(), "report")}
	testenv.Check(t, report.Report{Image: &report.Image{ResolvedDigest: "sha256:" + digits, ManifestDigest: "sha256:" + digits}}.Write(paths.PulledFile))
	return &task.Task{
		Owner:  output.Owner{Cluster: "east", Namespace: "team", Name: "nightly"},
		Image:  imageref.Source{Refs: []string{"nginx:1.27.0", "nginx:stable"}},
		Format: kusari.FormatCycloneDX,
		Output: output.Destination{Type: kusari.OutputPVC, Root: "sboms", Prefix: "a b/$(c)"},
	}, paths
}

func files(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	testenv.Check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			found[name] = string(testenv.Must(os.ReadFile(filepath.Join(dir, name)))(t))
		}
		return err
	}))
	return found
}

func TestAnSBOMIsStoredUnderItsOwnNameAndEachRefs(t *testing.T) {
	job, paths := newPod(t)
	testenv.Check(t, os.WriteFile(filepath.Join(paths.OutDir, job.OutFile()), []byte(document), 0o644))
	said := testenv.Must(Run(t.Context(), job, paths))(t)
	if diff := cmp.Diff(map[string]string{
		"a b/$(c)/00baaee.cdx.json": document,
		"a b/$(c)/3207a00.cdx.json": document,
		"a b/$(c)/by-digest/east/team/nightly/sha256-" + digits + ".cdx.json": document,
	}, files(t, paths.VolumeDir)); diff != "" {
		t.Error(diff)
	}
	if want := (report.Stored{Checksum: output.Checksum([]byte(document)), PackageCount: 1}); *said.Stored != want {
		t.Errorf("reported %+v, want %+v", said.Stored, want)
	}
}

func TestAScannerThatLeftNoSBOMHasFailed(t *testing.T) {
	write := func(text string) func(string) error {
		return func(file string) error { return os.WriteFile(file, []byte(text), 0o644) }
	}
	elsewhere := filepath.Join(t.TempDir(), "credentials.json")
	testenv.Check(t, write(document)(elsewhere))
	for name, scanner := range map[string]func(file string) error{
		"nothing":        func(string) error { return nil },
		"an empty file":  write(""),
		"half a file":    write(document[:60]),
		"other JSON":     write(`{"error":"no"}`),
		"another format": write(`{"spdxVersion":"SPDX-2.3","SPDXID":"SPDXRef-DOCUMENT"}`),
		"a link":         func(file string) error { return os.Symlink(elsewhere, file) },
	} {
		job, paths := newPod(t)
		testenv.Check(t, scanner(filepath.Join(paths.OutDir, job.OutFile())))
		_, err := Run(t.Context(), job, paths)
		if failure, ok := errors.AsType[*report.Failure](err); !ok || failure.Reason != stocktake.ReasonScannerFailed || len(files(t, paths.VolumeDir)) > 0 {
			t.Errorf("%s: got %v, and stored %v", name, err, files(t, paths.VolumeDir))
		}
	}
}

func TestALinkOnTheVolumeLeadsNowhere(t *testing.T) {
	job, paths := newPod(t)
	outside := t.TempDir()
	testenv.Check(t, os.Symlink(outside, filepath.Join(paths.VolumeDir, "a b")))
	testenv.Check(t, os.WriteFile(filepath.Join(paths.OutDir, job.OutFile()), []byte(document), 0o644))
	if _, err := Run(t.Context(), job, paths); err == nil || len(files(t, outside)) > 0 {
		t.Errorf("got %v, and wrote %v", err, files(t, outside))
	}
}
