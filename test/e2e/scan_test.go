package e2e

import (
	"path"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestTheExampleScanListsRealPackages(t *testing.T) {
	t.Parallel()
	scan := &kusari.NamespaceScan{ObjectMeta: objectMeta(harness.ReleaseNamespace, "demo")}
	kubectlIn(t, scan.Namespace, "wait", "--for=condition=Ready", "--timeout=2m", "namespacescan/demo")
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanCompleted, Scanned: 3})

	packageByImage := map[string]string{
		"debian:1":  "pkg:deb/debian/libc6@",
		"nats:1":    "pkg:golang/github.com/nats-io/nats-server/v2@v2.",
		"busybox:1": "pkg:generic/busybox@",
	}
	expectSBOMsOnPVC(t, scan, func(ref string) string {
		return packageByImage[path.Base(ref)]
	})
}

// This test is serial because every Job of the release uses the cache, and the test counts its entries.
func TestLongJobsFillALayerCacheOnAPVC(t *testing.T) {
	upgradeRelease(t, "jobs.cache.claimName=layers")
	t.Cleanup(func() { upgradeRelease(t, "jobs.cache.claimName=") })
	namespace := cluster.Namespace(t)
	cluster.Add(t, harness.NewPVC(harness.ReleaseNamespace, "layers", corev1.ReadWriteOnce))
	countCachedLayers := func() int { return len(testenv.Must(filepath.Glob(volumeDir(t, "layers") + "/*.layer"))(t)) }
	runImages(t, namespace, pushImage(t, namespace, "first", "1"))
	scan := harness.NewScan(namespace)
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	expectEqual(t, "cached layers of one image", 2, countCachedLayers())

	// The second image shares its base layer with the first.
	runImages(t, namespace, pushImage(t, namespace, "second", "1"))
	cluster.Await(t, scan, harness.Completed(1, 2))
	expectSBOMsOnPVC(t, scan, packageOf)
	expectEqual(t, "cached layers of two images", 3, countCachedLayers())
}

func TestAScansLifecycleInTheDefaultNamespace(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	runImages(t, namespace, pushImage(t, namespace, "app", "1"), pushImage(t, namespace, "app", "stable"))
	scan := harness.NewScan(namespace)
	scan.Namespace = metav1.NamespaceDefault
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.ExpectCreated(t, scan, 1)

	runImages(t, namespace, pushImage(t, namespace, "later", "1"))
	cluster.Await(t, scan, harness.Completed(1, 2))
	cluster.ExpectCreated(t, scan, 2)
	if len(scan.Status.ScannedImages) != 3 {
		t.Fatalf("got %+v, want an entry for each tag", scan.Status.ScannedImages)
	}
	expectSBOMsOnPVC(t, scan, packageOf)

	// Deleting the scan removes its Jobs and ImageScans, and keeps its SBOMs.
	cluster.Remove(t, scan)
	cluster.AwaitJobs(t, scan, 0)
	cluster.AwaitImageScanCount(t, scan, 0)
	for _, image := range scan.Status.ScannedImages {
		readFromPVC(t, image.SBOMLocation)
	}
}

func TestAnIntervalRescans(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	runImages(t, namespace, pushImage(t, namespace, "app", "1"))
	scan := harness.NewScan(namespace)
	scan.Spec.Schedule.Interval = "1m"
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	first := scan.Status

	const intervalAndJitter = 2 * time.Minute
	testenv.Within(t, intervalAndJitter+testenv.Timeout, func() error {
		return cluster.Check(t, scan, harness.Completed(2, 1))
	})
	second := scan.Status
	expectEqual(t, "the run's cause", kusari.CauseSchedule, second.Run.Cause)
	if second.Run.StartedAt.Before(first.NextScheduledScanAt) {
		t.Errorf("the run started at %s, before it was due at %s", second.Run.StartedAt, first.NextScheduledScanAt)
	}
	if !first.LastScanCompletedAt.Before(second.LastScanCompletedAt) {
		t.Errorf("lastScanCompletedAt went from %s to %s", first.LastScanCompletedAt, second.LastScanCompletedAt)
	}
	cluster.ExpectCreated(t, scan, 2)
	expectEqual(t, "the location of an unchanged SBOM",
		first.ScannedImages[0].SBOMLocation, second.ScannedImages[0].SBOMLocation)
	expectSBOMsOnPVC(t, scan, packageOf)
}
