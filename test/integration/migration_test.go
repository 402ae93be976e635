package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// This test follows docs/guides/migrating.md.
func TestMigratingFromTheOriginalOperator(t *testing.T) {
	t.Parallel()
	const namespace, name = "kusari-operator", "scan-prod"
	cluster := emptyCluster(t)
	cluster.kubectl(t, "create namespace "+namespace)
	cluster.kubectl(t, "create -f testdata/original-crd.yaml")
	testenv.Check(t, cluster.ControlPlane.AwaitCRDs())
	cluster.kubectl(t, "create -f testdata/original-objects.yaml")
	cluster.kubectl(t, "apply -f testdata/original-objects.yaml --server-side --subresource status")
	cluster.runImages(t, "default", "reg.test/app:1")

	// The original operator stores explicit nulls, which Stocktake has to tolerate.
	stored := harness.Named("kusari.dev/v1alpha1", "NamespaceScan", namespace, name)
	testenv.Check(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(stored), stored))
	storedImage := firstItem(t, stored, "status", "scannedImages")
	if !isNull(stored, "spec", "schedule", "interval") || !isNull(storedImage, "resolvedSha") {
		t.Fatalf("the nulls were not stored: %v", stored.Object)
	}

	release := cluster.Node.Hold(namespace)
	testenv.Check(t, cluster.Install(namespace, append(forceConflictsFlags(t), "--take-ownership")...))
	scan := &kusari.NamespaceScan{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanning, Run: 1})
	expectEqual(t, "the generation", 1, scan.Generation)
	expectEqual(t, "lastScanCompletedAt", "2026-01-02", scan.Status.LastScanCompletedAt.UTC().Format(time.DateOnly))
	expectEqual(t, "scanned images", 0, len(scan.Status.ScannedImages))

	release()
	cluster.Await(t, scan, harness.Completed(1, 1))

	// The original operator's Job is deleted, and an unrelated Job with one of its labels is not.
	want := []string{cluster.AwaitJobs(t, scan, 1)[0].Name, "someone-elses"}
	testenv.Eventually(t, func() error {
		var jobs batchv1.JobList
		testenv.Check(t, cluster.List(t.Context(), &jobs))
		var got []string
		for _, job := range jobs.Items {
			got = append(got, job.Name)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the Jobs are %q, want %q", got, want)
		}
		return nil
	})
}

// isNull reports whether a field is present and has the value null.
func isNull(object *unstructured.Unstructured, path ...string) bool {
	value, found, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	return found && value == nil
}
