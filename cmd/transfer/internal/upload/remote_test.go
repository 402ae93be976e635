package upload

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// remoteUpload is one run of the upload container against a bucket or a repository.
type remoteUpload struct {
	to output.Destination
	// sbom is what the scanner wrote. The default is sampleSBOM.
	sbom string
	// requireTLS leaves the destination's host out of registries.plainHTTP.
	requireTLS bool
}

func (u remoteUpload) run(t *testing.T) (*task.Task, Paths, report.Report, error) {
	t.Helper()
	job, paths := newPod(t)
	job.Output = u.to
	job.Owner.Name = t.Name()
	if !u.requireTLS {
		host, _, _ := strings.Cut(u.to.Root, "/")
		job.Registries.PlainHTTP = []string{host}
	}
	testenv.Check(t, os.WriteFile(filepath.Join(paths.OutDir, job.OutFile()), []byte(cmp.Or(u.sbom, sampleSBOM)), 0o644))

	result, err := Run(t.Context(), job, paths)
	return job, paths, result, err
}

// expectStored runs the upload. It checks that the output then has want at the digest path and at a ref path,
// and that the report has the checksum of want.
func (u remoteUpload) expectStored(t *testing.T, want string) {
	t.Helper()
	job, paths, result, err := u.run(t)
	testenv.Check(t, err)
	if result.Stored.Checksum != output.Checksum([]byte(want)) {
		t.Errorf("the report has the checksum of other content: %+v", result.Stored)
	}

	store := testenv.Must(openStore(t.Context(), job, paths))(t)
	digestPath := job.DigestPath(result.Image.ManifestDigest)
	for _, name := range []string{digestPath, u.to.RefPath("nginx:stable", job.Format)} {
		if got := testenv.Must(output.Get(t.Context(), store, name))(t); string(got) != want {
			t.Errorf("%s holds %.100q, want %.100q", name, got, want)
		}
	}
	if version := testenv.Must(store.Version(t.Context(), digestPath))(t); version == "" {
		t.Errorf("%s has no version", digestPath)
	}

	// The catalog relies on these errors to distinguish a lost SBOM from an output that is down.
	if _, err := store.Open(t.Context(), "missing"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Open of a missing name: got %v, want fs.ErrNotExist", err)
	}
	if _, err := store.Version(t.Context(), "missing"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Version of a missing name: got %v, want fs.ErrNotExist", err)
	}
}

// expectFailure runs the upload, and checks for a permanent failure that names the cause and not the secret.
func (u remoteUpload) expectFailure(t *testing.T, cause, secret string) {
	t.Helper()
	_, _, _, err := u.run(t)
	failure, ok := errors.AsType[*report.Failure](err)
	if !ok || failure.Reason != stocktake.ReasonUploadFailed || !failure.Permanent {
		t.Fatalf("got %#v, want a permanent UploadFailed", err)
	}
	if !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %q, want a message with %q and without %q", err, cause, secret)
	}
}

func withVault(destination output.Destination) output.Destination {
	destination.Vault = &kusari.VaultCredentials{Role: "up", Path: "kv/up"}
	return destination
}
