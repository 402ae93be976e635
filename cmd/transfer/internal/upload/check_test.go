package upload

import (
	"net/http"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestACheckLooksUpTheTagOfAnImageWithoutADigest(t *testing.T) {
	reg := registry.Start(t)
	digest := reg.Push(t, "app:1", registry.Image(t, "amd64", "a"))
	p := newTestPod(t, volumeOutput(t))
	p.task.Image = imageref.Source{Refs: []string{reg.Host + "/app:1"}}
	pulled := report.Report{Image: &report.Image{ResolvedDigest: digest, ManifestDigest: digest}}
	testenv.Check(t, pulled.Write(p.paths.PullReportFile))
	p.scan(t, sampleSBOM)
	p.expectConfirmed(t)

	moved := reg.Push(t, "app:1", registry.Image(t, "amd64", "b"))
	p.expectOutdated(t, report.Outdated{TagMovedTo: moved})

	p.task.Image.Refs = []string{reg.Host + "/app:deleted"}
	_, err := p.tryCheck(t)
	expectFailure(t, err, stocktake.ReasonNotFound, "404")

	p.task.Image.Digest = digest
	p.expectConfirmed(t)
}

func TestATagHasNotMovedWhileItsIndexListsTheManifestThatAPodReported(t *testing.T) {
	reg := registry.Start(t)
	image := registry.Image(t, "amd64", "a")
	manifest := testenv.Must(image.Digest())(t).String()
	index := reg.Push(t, "app:1", registry.Index(t, image, registry.Image(t, "arm64", "a")))
	p := newTestPod(t, volumeOutput(t))
	p.task.Image = imageref.Source{Refs: []string{reg.Host + "/app:1"}}
	pulled := report.Report{Image: &report.Image{ResolvedDigest: manifest, ManifestDigest: manifest}}
	testenv.Check(t, pulled.Write(p.paths.PullReportFile))
	p.scan(t, sampleSBOM)
	ofThePod := p.task.Previous

	p.expectConfirmed(t)
	if got := p.task.Previous.ResolvedDigest; got != index {
		t.Errorf("the next check compares the tag with %s, want %s", got, index)
	}

	p.task.Previous = ofThePod
	moved := reg.Push(t, "app:1", registry.Index(t, registry.Image(t, "amd64", "b")))
	p.expectOutdated(t, report.Outdated{TagMovedTo: moved})
}

func TestACopyLooksUpNoTagAndFailsUnlessTheCatalogGetsTheSBOM(t *testing.T) {
	p := newTestPod(t, registryOutput(t))
	p.task.Image = imageref.Source{Refs: []string{registry.Start(t).Host + "/app:deleted"}}
	p.scan(t, sampleSBOM)
	catalog := p.startCatalog(t)
	p.task.Copy = true

	catalog.fail(0, http.StatusRequestEntityTooLarge)
	_, err := p.tryCheck(t)
	expectFailure(t, err, stocktake.ReasonUploadFailed, "refused it: by rule")

	p.expectUnchanged(t, sampleSBOM, func() { p.expectConfirmed(t) })
	catalog.expectSBOMs(t, sampleSBOM)

	p.writeOnly.Store(true)
	p.expectConfirmed(t)
	catalog.wipe()
	p.expectOutdated(t, notReadable)
}
