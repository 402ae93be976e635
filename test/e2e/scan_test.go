package e2e

import (
	"cmp"
	"fmt"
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

func TestTheDemoListsRealPackages(t *testing.T) {
	t.Parallel()
	scan := &kusari.NamespaceScan{ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: "demo"}}
	testenv.Must(harness.Run("kubectl", "wait", "--namespace", scan.Namespace, "--for=condition=Ready", "--timeout=2m", "namespacescan/demo"))(t)
	cluster.Await(t, scan, harness.Completed(0, 3))
	known := map[string]string{"debian:1": "pkg:deb/debian/libc6@", "nats:1": "pkg:golang/github.com/nats-io/nats-server/v2@v2.", "busybox:1": `"name":"busybox"`}
	expectFiles(t, scan, func(ref string) string { return cmp.Or(known[path.Base(ref)], "an unknown image") })
}

func TestJobsFillTheLayerCacheAndReadIt(t *testing.T) {
	namespace := cluster.Namespace(t)
	cluster.Add(t, harness.NewPVC(harness.ReleaseNamespace, "layers", corev1.ReadWriteOnce))
	run(t, namespace, push(t, namespace, "first", "1"))
	scan := harness.NewScan(namespace)
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	entries := func() []string { return testenv.Must(filepath.Glob(volumeOf(t, "layers") + "/*.layer"))(t) }
	base := entries()
	run(t, namespace, push(t, namespace, "second", "1"))
	cluster.Await(t, scan, harness.Completed(1, 2))
	if expectFiles(t, scan, packageOf); len(base) != 2 || len(entries()) != 3 {
		t.Errorf("the cache had %v, and then %v", base, entries())
	}
}

func TestAScansLifeInTheDefaultNamespace(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	run(t, namespace, push(t, namespace, "app", "1"), push(t, namespace, "app", "stable"))
	scan := harness.NewScan(namespace)
	scan.Namespace = metav1.NamespaceDefault
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.ExpectCreated(t, scan, 1)

	run(t, namespace, push(t, namespace, "later", "1"))
	cluster.Await(t, scan, harness.Completed(1, 2))
	cluster.ExpectCreated(t, scan, 2)
	if len(scan.Status.ScannedImages) != 3 {
		t.Fatalf("got %+v, want an entry for each tag", scan.Status.ScannedImages)
	}
	expectFiles(t, scan, packageOf)

	cluster.Remove(t, scan)
	cluster.AwaitJobs(t, scan, 0)
	testenv.Eventually(t, func() error {
		if records := cluster.ImageScans(t, scan); len(records) > 0 {
			return fmt.Errorf("%d ImageScans are left", len(records))
		}
		return nil
	})
	for _, image := range scan.Status.ScannedImages {
		readFile(t, image.SBOMLocation)
	}
}

func TestAnIntervalRescans(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	run(t, namespace, push(t, namespace, "app", "1"))
	scan := harness.NewScan(namespace)
	scan.Spec.Schedule.Interval = "1m"
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	first := scan.Status

	testenv.Within(t, 2*time.Minute+testenv.Timeout, func() error { return cluster.Check(t, scan, harness.Completed(2, 1)) })
	if run := scan.Status.Run; run.Cause != kusari.CauseSchedule || run.StartedAt.Before(first.NextScheduledScanAt) || !first.LastScanCompletedAt.Before(scan.Status.LastScanCompletedAt) {
		t.Errorf("after %+v came %+v", first, scan.Status)
	}
	cluster.ExpectCreated(t, scan, 2)
	expectFiles(t, scan, packageOf)
}
