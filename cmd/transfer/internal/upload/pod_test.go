package upload

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// testPod runs one Job after another for one image. It gives each the result of the last, as the dispatcher does.
type testPod struct {
	*testOutput
	task  *task.Task
	paths Paths
	store output.Store
}

func newTestPod(t *testing.T, out *testOutput) *testPod {
	job, paths := newPod(t)
	job.Output, paths.VolumeDir = out.destination, out.volumeDir
	host, _, _ := strings.Cut(out.destination.Root, "/")
	job.Registries.PlainHTTP = []string{host}

	p := &testPod{testOutput: out, task: job, paths: paths}
	if job.Output.Type != kusari.OutputCatalog {
		p.store = testenv.Must(openStore(t.Context(), job, paths))(t)
	}
	return p
}

func (p *testPod) tryScan(t *testing.T, sbom string) (report.Report, error) {
	testenv.Check(t, os.WriteFile(filepath.Join(p.paths.OutDir, p.task.OutFile()), []byte(sbom), 0o644))
	p.task.Check = false
	return Run(t.Context(), p.task, p.paths)
}

func (p *testPod) scan(t *testing.T, sbom string) *report.Stored {
	t.Helper()
	return p.remember(testenv.Must(p.tryScan(t, sbom))(t)).Stored
}

func (p *testPod) tryCheck(t *testing.T) (report.Report, error) {
	p.task.Check = true
	return Check(t.Context(), p.task, p.paths)
}

func (p *testPod) check(t *testing.T) report.Report {
	t.Helper()
	return p.remember(testenv.Must(p.tryCheck(t))(t))
}

func (p *testPod) remember(result report.Report) report.Report {
	if stored := result.Stored; stored != nil {
		p.task.Previous = &stocktake.SBOM{
			Location:       p.task.Location(result.Image.ManifestDigest, stored),
			Checksum:       stored.Checksum,
			ContentHash:    stored.ContentHash,
			PackageCount:   stored.PackageCount,
			ResolvedDigest: result.Image.ResolvedDigest,
			ManifestDigest: result.Image.ManifestDigest,
			Refs:           slices.Clone(p.task.Image.Refs),
			RefCollisions:  stored.RefCollisions,
		}
	}
	return result
}

// name returns the name of the latest Job's SBOM.
func (p *testPod) name() string {
	_, _, name := output.SplitLocation(p.task.Previous.Location)
	return name
}

func (p *testPod) digestPath() string { return p.task.DigestPath(p.task.Previous.ManifestDigest) }

func (p *testPod) refPath(ref string) string { return p.task.Output.RefPath(ref, p.task.Format) }

func (p *testPod) overwrite(t *testing.T, name, text string) {
	testenv.Check(t, p.store.Put(t.Context(), output.Object{Name: name, File: "file", Data: []byte(text)}))
}

// expectHolds reads past the write-only fault.
func (p *testPod) expectHolds(t *testing.T, name, want string) {
	t.Helper()
	defer p.writeOnly.Store(p.writeOnly.Swap(false))
	if got := testenv.Must(output.Get(t.Context(), p.store, name))(t); string(got) != want {
		t.Errorf("%s holds %s, want %s", name, got, want)
	}
}

const (
	atDigestPath   = false
	atRevisionPath = true
)

// expectAdded scans, and checks that the report names the new SBOM and where it is. Except on a PVC, an SBOM
// at the digest path is reported at its revision path.
func (p *testPod) expectAdded(t *testing.T, sbom string, revision bool) {
	t.Helper()
	got := p.scan(t, sbom)
	if !revision {
		p.expectHolds(t, p.digestPath(), sbom)
		revision = p.task.Output.Type != kusari.OutputPVC
	}
	if got.Kept || got.Revision != revision || got.Checksum != output.Checksum([]byte(sbom)) {
		t.Errorf("got %+v, want the new SBOM with revision %t", got, revision)
	}
	p.expectHolds(t, p.name(), sbom)
}

// expectUnchanged checks that a Job writes nothing, and reports the SBOM that is stored.
func (p *testPod) expectUnchanged(t *testing.T, stored string, job func()) {
	t.Helper()
	before := p.writes(t)
	job()
	if after := p.writes(t); after != before {
		t.Errorf("the Job wrote to the output: before %s, after %s", before, after)
	}
	if got := p.task.Previous; got.Checksum != output.Checksum([]byte(stored)) || got.ContentHash == "" {
		t.Errorf("got %+v, want the checksum and content hash of %s", got, stored)
	}
	p.expectHolds(t, p.name(), stored)
}

func (p *testPod) expectConfirmed(t *testing.T) {
	t.Helper()
	if got := p.check(t); got.Stored == nil || !got.Stored.Kept || got.Outdated != nil {
		t.Errorf("got %s, want the previous SBOM", got.Encode())
	}
}

func (p *testPod) expectOutdated(t *testing.T, want report.Outdated) {
	t.Helper()
	if got := p.check(t); got.Outdated == nil || *got.Outdated != want || got.Stored != nil {
		t.Errorf("got %s, want %+v", got.Encode(), want)
	}
}

var (
	lost        = report.Outdated{Lost: true}
	notReadable = report.Outdated{Unreadable: true}
)

func expectFailure(t *testing.T, err error, reason stocktake.Reason, cause string) {
	t.Helper()
	failure, ok := errors.AsType[*report.Failure](err)
	if !ok || failure.Reason != reason || !failure.Permanent || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v (%#v), want a permanent %s with %q", err, failure, reason, cause)
	}
}
