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

// BenchmarkFirstUpload applies the store add-on's example, and times its first SBOM, including Garage's startup.
// It compares that with the first SBOM of a second scan, for which Garage is already running.
func BenchmarkFirstUpload(b *testing.B) {
	cluster := connectToSandbox(b)
	start := time.Now()
	// The example creates these two objects.
	firstScan := &kusari.NamespaceScan{ObjectMeta: inReleaseNamespace("stored")}
	garage := &v1beta2.GarageCluster{ObjectMeta: inReleaseNamespace("garage")}

	applyExample := func() {
		testenv.Must(harness.Run("kubectl", "apply", "--filename", filepath.Join(testenv.Root(), "examples/store")))(b)
	}
	garageReady := func() error { return cluster.Has(b, garage, "Ready", "Reconciled", "") }
	garageTime := timeUntil(b, applyExample, garageReady)
	waitUntil(b, hasUploaded(b, cluster, firstScan))
	coldTime := time.Since(start)
	cluster.Await(b, firstScan, harness.Completed(1, 3))

	secondScan := &kusari.NamespaceScan{ObjectMeta: inReleaseNamespace("second"), Spec: firstScan.Spec}
	createSecondScan := func() { cluster.Add(b, secondScan) }
	warmTime := timeUntil(b, createSecondScan, hasUploaded(b, cluster, secondScan))

	hideTimePerOp(b)
	b.ReportMetric(garageTime.Seconds(), "s/garage-ready")
	b.ReportMetric(coldTime.Seconds(), "s/first-upload")
	b.ReportMetric(warmTime.Seconds(), "s/into-running-store")
	b.ReportMetric(coldTime.Seconds()/warmTime.Seconds(), "ratio")
	b.ReportMetric(residentMB(b, cluster, "store"), "MB/operator")
}

func inReleaseNamespace(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: name}
}

// hasUploaded returns a check that refreshes the scan, and succeeds once its status lists an SBOM.
func hasUploaded(b *testing.B, cluster *harness.Cluster, scan *kusari.NamespaceScan) func() error {
	return func() error {
		if err := cluster.Check(b, scan, harness.State{}); err != nil {
			return err
		}
		if len(scan.Status.ScannedImages) == 0 {
			return errors.New("no SBOM has been uploaded yet")
		}
		return nil
	}
}
