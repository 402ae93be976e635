package upload

import (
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
	_, err := Check(t.Context(), p.task, p.paths)
	expectFailure(t, err, stocktake.ReasonNotFound, "404")

	p.task.Image.Digest = digest
	p.expectConfirmed(t)
}
