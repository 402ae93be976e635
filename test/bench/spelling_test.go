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
	"k8s.io/apimachinery/pkg/util/sets"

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

var seed = flag.Uint64("seed", 1, "seed for the spelling of each query, and for the SBOM format of each image")

// A spelling is one way to write a query for a package, such as its name in another letter case or its package URL.
// The images, the scanner and the catalog are real. Only the node is simulated.
func TestEveryPackageOfTheCorpusIsFoundInEverySpelling(t *testing.T) {
	images := newCorpus(t, registry.Start(t).Host)
	cluster := rig.For(t)
	testenv.Check(t, cluster.Install(harness.ReleaseNamespace))
	catalog := cluster.StartCatalog(t)
	scanner := &localScanner{t: t, sbomDir: filepath.Join(catalog.PVCDir, "sboms")}
	cluster.Node.Script("", scanner.runJob)

	formats := []kusari.ScanFormat{kusari.FormatCycloneDX, kusari.FormatSPDX23, kusari.FormatSPDX3}
	refs := append(images.pushSharedBaseImages(),
		images.push("debian", "python"),
		images.push("debian", "java"),
		images.push("debian", "node"),
		images.push("debian", "go"),
		images.push("static"),
		images.push("apk"),
		images.push("rpm"),
	)

	queries := 0
	checked := sets.New[string]()
	for i, ref := range refs {
		format := formats[(i+int(*seed))%len(formats)]
		namespace := scanInNewNamespace(t, cluster, ref, format)
		awaitIndexed(t, catalog, namespace, ref)

		for _, pkg := range scanner.packagesIn(namespace) {
			key := pkg.Name + pkg.PURL
			if checked.Has(key) {
				continue
			}
			checked.Insert(key)
			queries += checkEverySpelling(t, catalog, namespace, pkg)
		}
	}
	t.Logf("with -seed %d: %d queries for %d packages in %d images", *seed, queries, checked.Len(), len(refs))
}

// scanInNewNamespace runs the image in a new namespace, waits until it is scanned, and returns the namespace.
func scanInNewNamespace(t *testing.T, cluster *rig.Rig, ref string, format kusari.ScanFormat) string {
	scan := harness.NewScan(cluster.Namespace(t))
	scan.Spec.ScanFormat = format
	parsed := testenv.Must(name.ParseReference(ref))(t)
	digest := testenv.Must(remote.Head(parsed))(t).Digest
	pod := harness.NewPod(scan.Namespace, ref+"@"+digest.String())

	cluster.Add(t, pod, scan)
	testenv.Check(t, standin.Run(t.Context(), cluster, pod))
	cluster.Await(t, scan, harness.Completed(1, 1))
	return scan.Namespace
}

// awaitIndexed waits until the catalog answers "no" for a package that does not exist. That shows that the image is
// indexed and that a search can miss. Without it, the test could not fail.
func awaitIndexed(t *testing.T, catalog *rig.Catalog, namespace, ref string) {
	testenv.Eventually(t, func() error {
		result, err := find(catalog, catalogapi.Query{Package: "no-such-package", Namespace: namespace})
		if err != nil {
			return err
		}
		if result.Answer != catalogapi.No {
			return fmt.Errorf("a search of %s for a nonexistent package returned %+v", ref, result.Verdict)
		}
		return nil
	})
}

// checkEverySpelling checks that every query for the package finds it, and returns the number of queries.
func checkEverySpelling(t *testing.T, catalog *rig.Catalog, namespace string, pkg sbom.Package) int {
	isPackage := func(match catalogapi.Match) bool {
		return match.Name == pkg.Name && match.Version == pkg.Version
	}

	spellings := spelling.Of(pkg, *seed)
	for _, spelled := range spellings {
		query := catalogapi.Query{Package: spelled.Package, Version: spelled.Version, Namespace: namespace}
		result := testenv.Must(find(catalog, query))(t)
		if !slices.ContainsFunc(result.Matches, isPackage) {
			t.Errorf("the query %+v was answered %q, and did not match %s %s %s",
				spelled, result.Answer, pkg.Name, pkg.Version, pkg.PURL)
		}
	}
	return len(spellings)
}

// localScanner completes each Job by running the scanner's binary on this host.
type localScanner struct {
	t *testing.T
	// sbomDir is the directory that the catalog reads as the PVC.
	sbomDir string
	// packages maps each scan's namespace to the []sbom.Package of its one image.
	packages sync.Map
}

func (s *localScanner) runJob(ctx context.Context, _ *batchv1.Job, jobTask *task.Task) standin.Outcome {
	command := exec.CommandContext(ctx, scannerBinary(),
		"sbom", "scan", "--image", jobTask.Image.Refs[0], "--format", string(jobTask.Format))
	document, scanErr := command.Output()

	packages, parseErr := sbom.Packages(document, jobTask.Format)
	s.packages.Store(jobTask.Owner.Namespace, packages)

	object := output.Object{Name: jobTask.DigestPath(standin.ManifestOf(jobTask)), Data: document}
	writeErr := pvc.Store(s.sbomDir).Put(ctx, object)

	if err := errors.Join(scanErr, parseErr, writeErr); err != nil {
		s.t.Error(err)
	}
	return standin.Outcome{SBOM: document}
}

// packagesIn must be called only after the namespace's Job has run.
func (s *localScanner) packagesIn(namespace string) []sbom.Package {
	packages, _ := s.packages.Load(namespace)
	return packages.([]sbom.Package)
}
