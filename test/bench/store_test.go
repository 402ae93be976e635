package bench

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// BenchmarkFirstUpload applies the store's example, and compares its first SBOM with a scan into the store that is then up.
func BenchmarkFirstUpload(b *testing.B) {
	cluster, start := realNode(b), time.Now()
	firstUpload := func(scan *kusari.NamespaceScan) func() error {
		return func() error {
			if err := cluster.Check(b, scan, harness.State{}); err != nil || len(scan.Status.ScannedImages) > 0 {
				return err
			}
			return errors.New("nothing is stored yet")
		}
	}
	scan := &kusari.NamespaceScan{ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: "stored"}}
	garage := &v1beta2.GarageCluster{ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: "garage"}}
	ready := timed(b, func() {
		testenv.Must(harness.Run("kubectl", "apply", "--filename", filepath.Join(testenv.Root(), "examples/store")))(b)
	}, func() error { return cluster.Has(b, garage, "Ready", "Reconciled", "") })
	timed(b, func() {}, firstUpload(scan))
	cold := time.Since(start)
	cluster.Await(b, scan, harness.Completed(1, 3))

	second := &kusari.NamespaceScan{ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: "second"}, Spec: scan.Spec}
	warm := timed(b, func() { cluster.Add(b, second) }, firstUpload(second))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ready.Seconds(), "s/garage-ready")
	b.ReportMetric(cold.Seconds(), "s/first-upload")
	b.ReportMetric(warm.Seconds(), "s/into-running-store")
	b.ReportMetric(cold.Seconds()/warm.Seconds(), "ratio")
	b.ReportMetric(resident(b, cluster, "store")/1e6, "MB/operator")
}
