package integration

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// jobLog is a script that records what each Job was asked to do, and lets it succeed.
type jobLog struct {
	mu   sync.Mutex
	jobs []string
	// outdated is what the next check finds.
	outdated *report.Outdated
}

func (l *jobLog) script(_ context.Context, _ *batchv1.Job, jobTask *task.Task) (outcome standin.Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch ref := jobTask.Image.Refs[0]; {
	case jobTask.Copy:
		l.jobs = append(l.jobs, "copy "+ref)
	case jobTask.Check:
		l.jobs = append(l.jobs, "check "+ref)
		outcome.Outdated, l.outdated = l.outdated, nil
	default:
		l.jobs = append(l.jobs, "scan "+ref)
	}
	return outcome
}

func (l *jobLog) moveTag() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.outdated = &report.Outdated{TagMovedTo: standin.Digest("reg.test/another:1")}
}

// expect compares the Jobs since the last call, in sorted order.
func (l *jobLog) expect(t *testing.T, want ...string) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	expectEqual(t, "the Jobs", want, slices.Sorted(slices.Values(l.jobs)))
	l.jobs = nil
}

// builtInCluster starts a cluster with a catalog, which can read no PVC that a Job writes to.
func builtInCluster(t *testing.T) (catalogCluster, *jobLog) {
	t.Helper()
	cluster := installedCluster(t, "--values", "values.yaml")
	catalog := cluster.StartCatalog(t, "--verify-every=3s")
	testenv.Eventually(t, func() error { return catalog.Probe("/readyz") })
	log := &jobLog{}
	cluster.Node.Script("", log.script)
	plugin := newPlugin(cluster.ControlPlane.Kubeconfig, catalog.Local)
	return catalogCluster{testCluster: cluster, catalog: catalog, plugin: plugin}, log
}

// newMinimalScan is like newScan, but the scan has only a target.
func (c testCluster) newMinimalScan(t *testing.T) (namespace string, scan *kusari.NamespaceScan) {
	t.Helper()
	namespace, scan = c.newScan(t)
	scan.Spec = kusari.NamespaceScanSpec{Target: scan.Spec.Target}
	return namespace, scan
}

func (c catalogCluster) awaitSearched(t *testing.T, images int) {
	t.Helper()
	c.plugin.AwaitFind(t, standin.PackageName+" --in-scope", catalogapi.Yes, has.Searched(images, images))
}

func TestAScanWithOnlyATargetIsSearchableAndPullsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	c, log := builtInCluster(t)
	namespace, scan := c.newMinimalScan(t)
	scan.Spec.Target.Kinds = []string{"Pod", "Deployment"}
	c.runImages(t, namespace, "reg.test/digest:1")
	c.Add(t, newDeployment(namespace, "idle", "reg.test/tag:1", 0), scan)
	c.Await(t, scan, harness.Completed(1, 2))
	c.awaitSearched(t, 2)
	log.expect(t, "scan reg.test/digest:1", "scan reg.test/tag:1")
	c.AwaitSecrets(t, scan, 0)

	// Neither a late ref nor the daily run needs a Job for the digest.
	c.runImages(t, namespace, "reg.test/digest:1-late")
	c.backdate(t, scan, 25*time.Hour)
	c.Await(t, scan, harness.Completed(2, 2))
	log.expect(t, "check reg.test/tag:1")
	for _, published := range c.publishedEvents(t, scan) {
		if published.Type == "image.scanned" && published.Run == 2 {
			t.Errorf("a check published %+v", published)
		}
	}

	log.moveTag()
	c.backdate(t, scan, 25*time.Hour)
	c.Await(t, scan, harness.Completed(3, 2))
	log.expect(t, "check reg.test/tag:1", "scan reg.test/tag:1")

	c.Rescan(t, scan)
	c.Await(t, scan, harness.Completed(4, 2))
	log.expect(t, "scan reg.test/digest:1", "scan reg.test/tag:1")
}

func TestAnImageWhosePodsHaveGoneIsNotPulledAgainByTag(t *testing.T) {
	t.Parallel()
	c, log := builtInCluster(t)
	namespace, scan := c.newMinimalScan(t)
	scan.Spec.Target.Kinds = []string{"*"}
	same := c.runImages(t, namespace, "reg.test/same:1")
	c.runImages(t, namespace, "reg.test/other:latest")
	c.Add(t, scan)
	c.Await(t, scan, harness.Completed(1, 2))
	log.expect(t, "scan reg.test/other:latest", "scan reg.test/same:1")

	c.Remove(t, same)
	c.Add(t, newDeployment(namespace, "same", "reg.test/same:1", 0))
	c.Add(t, newDeployment(namespace, "other", "reg.test/other:1", 0))
	testenv.Eventually(t, func() error {
		done := slices.DeleteFunc(c.ImageScans(t, scan), func(s stocktake.ImageScan) bool { return s.Status.SBOM == nil })
		if len(done) != 4 {
			return fmt.Errorf("%d images have an SBOM, want two digests and two tags", len(done))
		}
		return nil
	})
	log.expect(t, "check reg.test/other:1", "check reg.test/same:1")
}

func TestScansRecoverFromTheCatalogsOutageAndFromTheLossOfItsData(t *testing.T) {
	t.Parallel()
	c, log := builtInCluster(t)
	testenv.Check(t, c.catalog.Stop())
	c.restartWith(t, "dispatcher") // This one has never seen the catalog ready.

	builtInNamespace, builtIn := c.newMinimalScan(t)
	c.runImages(t, builtInNamespace, "reg.test/built-in:1")
	pvcNamespace, onPVC := c.newScan(t)
	c.runImages(t, pvcNamespace, "reg.test/pvc:1")
	testenv.Check(t, os.Remove(filepath.Join(c.catalog.PVCDir, "sboms")))

	c.Add(t, builtIn, onPVC)
	c.Await(t, onPVC, harness.Completed(1, 1))
	c.AwaitMessage(t, builtIn, kusari.ReasonScanning, "catalog", "does not answer")
	log.expect(t, "scan reg.test/pvc:1")

	testenv.Check(t, c.catalog.Start())
	c.Await(t, builtIn, harness.Completed(1, 1))
	c.awaitSearched(t, 2)
	log.expect(t, "copy reg.test/pvc:1", "scan reg.test/built-in:1")
	status := c.ImageScans(t, builtIn)[0].Status
	expectEqual(t, "the attempts and deferrals", 1, status.Attempts+status.Deferrals)

	// The new catalog also has to use a new certificate and signing key.
	testenv.Check(t, c.catalog.Stop())
	key := client.ObjectKey{Namespace: harness.ReleaseNamespace, Name: "stocktake-catalog-upload"}
	c.Remove(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}})
	// Until the dispatcher has replaced the Secret, it starts Jobs with the old one. The stand-in does not retry, so
	// those would use up a copy's deferrals at once.
	testenv.Eventually(t, func() error { return c.Get(t.Context(), key, &corev1.Secret{}) })
	testenv.Check(t, os.RemoveAll(c.catalog.Data))
	testenv.Check(t, os.Mkdir(c.catalog.Data, 0o700))
	testenv.Check(t, c.catalog.Start())
	c.awaitSearched(t, 2)
	c.Await(t, builtIn, harness.Completed(1, 1))
}

func TestAScanOnTheBuiltInStoreFailsToBuildWithoutTheCatalog(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	cluster.restartWith(t, "dispatcher", "--catalog-url=")
	namespace, scan := cluster.newMinimalScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	cluster.Add(t, scan)
	cluster.AwaitMessage(t, scan, kusari.ReasonBuildFailed, "--catalog-url", "catalog.enabled", "spec.output")
	cluster.ExpectCreated(t, scan, 0)
}
