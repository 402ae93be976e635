package bench

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/pvc"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	"github.com/stocktake-k8s/stocktake/internal/testenv/spelling"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

var seed = flag.Uint64("seed", 1, "chooses among the spellings")

// Only the node is a stand-in: each Job's result is what the real scanner makes of a real image.
func TestEveryPackageOfTheCorpusIsFoundInEverySpelling(t *testing.T) {
	images, r := newCorpus(t, registry.Start(t).Host), rig.For(t)
	testenv.Check(t, r.Install(harness.ReleaseNamespace))
	catalog := r.StartCatalog(t)
	var listed sync.Map
	r.Node.Script("", func(ctx context.Context, _ *batchv1.Job, job *task.Task) standin.Outcome {
		data, err := exec.CommandContext(ctx, filepath.Join(testenv.Root(), "bin", "scanner"), "sbom", "scan", "--image", job.Image.Refs[0], "--format", string(job.Format)).Output()
		packages, readErr := sbom.Packages(data, job.Format)
		listed.Store(job.Owner.Namespace, packages)
		stored := pvc.Store(filepath.Join(catalog.PVCDir, "sboms")).Put(ctx, output.Object{Name: job.DigestPath(standin.ManifestOf(job)), Data: data})
		if err = errors.Join(err, readErr, stored); err != nil {
			t.Error(err)
		}
		return standin.Outcome{SBOM: data}
	})
	formats := []kusari.ScanFormat{kusari.FormatCycloneDX, kusari.FormatSPDX23, kusari.FormatSPDX3}
	refs := append(images.onOneBase(), images.push("debian", "python"), images.push("debian", "java"), images.push("debian", "node"),
		images.push("debian", "go"), images.push("static"), images.push("apk"), images.push("rpm"))
	asked, seen := 0, map[string]bool{}
	for i, ref := range refs {
		scan := harness.NewScan(r.Namespace(t))
		scan.Spec.ScanFormat = formats[(i+int(*seed))%len(formats)]
		pod := harness.NewPod(scan.Namespace, ref+"@"+testenv.Must(remote.Head(testenv.Must(name.ParseReference(ref))(t)))(t).Digest.String())
		r.Add(t, pod, scan)
		testenv.Check(t, standin.Run(t.Context(), r, pod))
		r.Await(t, scan, harness.Completed(1, 1))
		// Otherwise no answer could be "no", and the test could not fail.
		testenv.Eventually(t, func() error {
			found, err := ask(catalog, catalogapi.Query{Package: "no-such-package", Namespace: scan.Namespace})
			if err == nil && found.Answer != catalogapi.No {
				err = fmt.Errorf("in %s an absent package is %+v", ref, found.Verdict)
			}
			return err
		})
		packages, _ := listed.Load(scan.Namespace)
		for _, p := range packages.([]sbom.Package) {
			if seen[p.Name+p.PURL] {
				continue
			}
			seen[p.Name+p.PURL] = true
			for _, q := range spelling.Of(p, *seed) {
				asked++
				found := testenv.Must(ask(catalog, catalogapi.Query{Package: q.Package, Version: q.Version, Namespace: scan.Namespace}))(t)
				if !slices.ContainsFunc(found.Matches, func(m catalogapi.Match) bool { return m.Name == p.Name && m.Version == p.Version }) {
					t.Errorf("%+v gives %q, without %s %s %s", q, found.Answer, p.Name, p.Version, p.PURL)
				}
			}
		}
	}
	t.Logf("with -seed %d: %d queries for %d packages in %d images", *seed, asked, len(seen), len(refs))
}
