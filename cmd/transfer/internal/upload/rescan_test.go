package upload

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// These two refs have the same hash.
const (
	oneRef       = "example.com/app:13735"
	collidingRef = "example.com/app:14095"
	sharedHash   = "4a61bee"
)

// scenario starts after one scan, which stored first at the digest path.
type scenario func(t *testing.T, p *testPod, first string)

func runScenarios(t *testing.T, newOutput func(*testing.T) *testOutput, scenarios map[string]scenario) {
	for name, run := range scenarios {
		t.Run(name, func(t *testing.T) {
			p, first := newTestPod(t, newOutput(t)), scanOf("a")
			p.task.Image.Refs = []string{oneRef}
			p.expectAdded(t, first, atDigestPath)
			run(t, p, first)
		})
	}
}

func TestRescansOnAPVC(t *testing.T) { testRescans(t, volumeOutput) }

// testRescans holds for every type of output.
func testRescans(t *testing.T, newOutput func(*testing.T) *testOutput) {
	runScenarios(t, newOutput, scanScenarios)
	runScenarios(t, newOutput, checkScenarios)
	runScenarios(t, newOutput, collisionScenarios)
}

var scanScenarios = map[string]scenario{
	"an unchanged rescan writes nothing": func(t *testing.T, p *testPod, first string) {
		p.task.Requested = true
		p.expectUnchanged(t, first, func() { p.scan(t, scanOf("a")) })
	},
	"an SBOM without a content hash is read and compared": func(t *testing.T, p *testPod, first string) {
		p.task.Previous.ContentHash = ""
		p.expectUnchanged(t, first, func() { p.scan(t, scanOf("a")) })
	},
	"the digest path is kept without a previous SBOM": func(t *testing.T, p *testPod, first string) {
		p.task.Previous = nil
		p.expectUnchanged(t, first, func() { p.scan(t, scanOf("a")) })
	},
	"changed content is added once, beside the first": func(t *testing.T, p *testPod, first string) {
		digestPath, second := p.digestPath(), scanOf("b")
		p.expectAdded(t, second, atRevisionPath)
		p.expectHolds(t, digestPath, first)
		p.expectHolds(t, p.refPath(oneRef), second)
		p.expectUnchanged(t, second, func() { p.scan(t, scanOf("b")) })
		p.task.Previous = nil
		p.expectUnchanged(t, second, func() { p.scan(t, second) })
	},
	"a deleted SBOM is stored again": func(t *testing.T, p *testPod, _ string) {
		for _, name := range slices.Compact([]string{p.name(), p.digestPath()}) {
			testenv.Check(t, p.remove(name))
		}
		p.expectOutdated(t, lost)
		p.expectAdded(t, scanOf("a"), atDigestPath)
	},
	"a damaged SBOM is stored again, and left as it is": func(t *testing.T, p *testPod, first string) {
		digestPath := p.digestPath()
		p.overwrite(t, digestPath, first[:50])
		p.overwrite(t, p.name(), first[:50])
		p.expectOutdated(t, lost)
		p.expectAdded(t, scanOf("a"), atRevisionPath)
		p.expectHolds(t, digestPath, first[:50])
	},
	"a damaged ref path is repaired from the stored SBOM": func(t *testing.T, p *testPod, first string) {
		p.overwrite(t, p.refPath(oneRef), "{")
		p.scan(t, scanOf("a"))
		p.expectHolds(t, p.refPath(oneRef), first)
	},
	"a Job by tag leaves the digest path alone": func(t *testing.T, p *testPod, _ string) {
		p.task.Owner.Name, p.task.Image.Digest = "another", ""
		p.expectAdded(t, scanOf("a"), atRevisionPath)
	},
	"two scans do not take turns at a ref path": func(t *testing.T, p *testPod, first string) {
		mine := *p.task
		p.task.Owner.Name = "another"
		p.expectAdded(t, scanOf("a"), atDigestPath)
		*p.task = mine
		p.expectUnchanged(t, first, func() { p.scan(t, scanOf("a")) })
	},
}

var checkScenarios = map[string]scenario{
	"a check writes nothing": func(t *testing.T, p *testPod, first string) {
		p.task.Previous.ContentHash = ""
		p.expectUnchanged(t, first, func() { p.expectConfirmed(t) })
	},
	"a check finds another valid SBOM in its place": func(t *testing.T, p *testPod, _ string) {
		p.overwrite(t, p.name(), scanOf("a"))
		p.expectOutdated(t, lost)
	},
	"a check writes the ref paths that are new or missing": func(t *testing.T, p *testPod, first string) {
		testenv.Check(t, p.remove(p.refPath(oneRef)))
		p.task.Image.Refs = []string{oneRef, "late:1"}
		p.expectConfirmed(t)
		p.expectHolds(t, p.refPath(oneRef), first)
		p.expectHolds(t, p.refPath("late:1"), first)
	},
	"a check leaves a ref path to the image that was scanned last": func(t *testing.T, p *testPod, first string) {
		p.overwrite(t, p.refPath(oneRef), scanOf("b"))
		p.expectUnchanged(t, first, func() { p.expectConfirmed(t) })
	},
}

// expectCollision checks that the collision was reported, and what the path of oneRef holds.
func (p *testPod) expectCollision(t *testing.T, sbom string) {
	t.Helper()
	if got := p.task.Previous.RefCollisions; !slices.Equal(got, []string{sharedHash}) {
		t.Errorf("got the collisions %q, want %s", got, sharedHash)
	}
	p.expectHolds(t, p.refPath(oneRef), sbom)
}

var collisionScenarios = map[string]scenario{
	"a colliding ref of another image is reported": func(t *testing.T, p *testPod, first string) {
		p.task.Owner.Name, p.task.Image.Refs = "another", []string{collidingRef}
		p.expectAdded(t, scanOf("b"), atDigestPath)
		p.expectCollision(t, first)
		p.expectConfirmed(t)
		p.expectCollision(t, first)
	},
	"of two colliding refs in one Job, the owner is still written": func(t *testing.T, p *testPod, _ string) {
		second := scanOf("b")
		p.task.Image.Refs = []string{collidingRef, oneRef}
		p.scan(t, second)
		p.expectCollision(t, second)
	},
	"white space around a ref is no collision": func(t *testing.T, p *testPod, _ string) {
		p.task.Image.Refs = []string{oneRef + " ", oneRef}
		if got := p.scan(t, scanOf("b")); got.RefCollisions != nil {
			t.Errorf("got the collisions %q, want none", got.RefCollisions)
		}
	},
}

func testRemoteFaults(t *testing.T, newOutput func(*testing.T) *testOutput) {
	runScenarios(t, newOutput, faultScenarios)
}

var faultScenarios = map[string]scenario{
	"an immutable output takes a revision, and keeps its ref path": func(t *testing.T, p *testPod, first string) {
		p.immutable.Store(true)
		p.expectAdded(t, scanOf("b"), atRevisionPath)
		p.expectHolds(t, p.refPath(oneRef), first)
	},
	"write-only credentials keep an equal SBOM unless a run is requested": func(t *testing.T, p *testPod, first string) {
		digestPath := p.digestPath()
		p.writeOnly.Store(true)
		p.expectUnchanged(t, first, func() { p.scan(t, scanOf("a")) })
		p.expectUnchanged(t, first, func() { p.expectConfirmed(t) })
		p.expectAdded(t, scanOf("b"), atRevisionPath)
		p.task.Requested = true
		p.expectAdded(t, scanOf("b"), atRevisionPath)
		p.expectHolds(t, digestPath, first)
	},
	"write-only credentials need a scan for a late ref": func(t *testing.T, p *testPod, first string) {
		p.writeOnly.Store(true)
		p.task.Image.Refs = []string{collidingRef, oneRef, "late:1"}
		p.expectOutdated(t, notReadable)
		second := scanOf("a")
		p.scan(t, second)
		p.expectHolds(t, p.refPath("late:1"), second)
		p.expectCollision(t, first)
	},
	"a write-only check passes although the catalog lacks the SBOM": func(t *testing.T, p *testPod, first string) {
		p.writeOnly.Store(true)
		p.startCatalog(t)
		p.expectUnchanged(t, first, func() { p.expectConfirmed(t) })
		p.task.Copy = true
		p.expectOutdated(t, notReadable)
	},
	"a write-only rescan adds a revision only if the catalog takes it": func(t *testing.T, p *testPod, first string) {
		p.writeOnly.Store(true)
		catalog, second := p.startCatalog(t), scanOf("a")
		catalog.fail(0, http.StatusRequestEntityTooLarge)
		p.expectUnchanged(t, first, func() { p.scan(t, scanOf("a")) })
		p.expectAdded(t, second, atRevisionPath)
		catalog.expectSBOMs(t, second)
		p.expectUnchanged(t, second, func() { p.scan(t, scanOf("a")) })
	},
	"a location survives a Job that also found the digest path missing": func(t *testing.T, p *testPod, first string) {
		mine := p.task.Previous
		testenv.Check(t, p.remove(p.digestPath()))
		p.task.Previous = nil
		p.expectAdded(t, scanOf("a"), atDigestPath)
		p.task.Previous = mine
		p.expectUnchanged(t, first, func() { p.expectConfirmed(t) })
	},
	"an outage is not taken for a missing SBOM": func(t *testing.T, p *testPod, first string) {
		p.expectUnchanged(t, first, func() {
			p.broken.Store(true)
			defer p.broken.Store(false)
			_, scanErr := p.tryScan(t, scanOf("a"))
			_, checkErr := p.tryCheck(t)
			for _, err := range []error{scanErr, checkErr} {
				if err == nil || report.Classify(err, stocktake.ReasonUploadFailed).Permanent {
					t.Errorf("got %v, want a transient failure", err)
				}
			}
		})
	},
}

func TestOfTwoJobsThatFoundANameMissingOnAPVCOnlyTheFirstWritesIt(t *testing.T) {
	p, first := newTestPod(t, volumeOutput(t)), scanOf("a")
	p.task.Image.Refs = []string{oneRef}
	p.scan(t, first)

	out := testenv.Must(openOutput(t.Context(), p.task, p.paths, p.task.Previous.ManifestDigest))(t)
	second := testenv.Must(parseDocument([]byte(scanOf("b")), p.task.Format))(t)
	if held := testenv.Must(out.createDigestPath(t.Context(), second))(t); string(held.data) != first {
		t.Errorf("the digest path holds %s, want %s", held.data, first)
	}

	err := p.store.Put(t.Context(), output.Object{Name: p.refPath(collidingRef), Ref: collidingRef, Data: second.data})
	if !errors.Is(err, output.ErrRefused) {
		t.Errorf("writing the path of another ref: got %v, want ErrRefused", err)
	}
	p.expectHolds(t, p.refPath(oneRef), first)
}
