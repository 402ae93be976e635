package integration

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// This follows docs/guides/migrating.md.
func TestTakingOverFromTheOriginalOperator(t *testing.T) {
	t.Parallel()
	const namespace = "kusari-operator"
	old := rig.For(t)
	kubectl := func(args string) string {
		return string(testenv.Must(old.ControlPlane.Run("kubectl", strings.Fields(args)...))(t))
	}
	kubectl("create namespace " + namespace)
	kubectl("create -f testdata/original-crd.yaml")
	testenv.Check(t, old.ControlPlane.AwaitCRDs())
	kubectl("create -f testdata/original-objects.yaml")
	kubectl("apply -f testdata/original-objects.yaml --server-side --subresource status")
	if stored := kubectl("get nsscan -A -o json"); !strings.Contains(stored, `"resolvedSha": null`) || !strings.Contains(stored, `"interval": null`) {
		t.Fatalf("the nulls were not stored: %s", stored)
	}
	pod := harness.NewPod("default", "reg.test/app:1")
	old.Add(t, pod)
	testenv.Check(t, standin.Run(t.Context(), old, pod))

	release := old.Node.Hold(namespace)
	flags := []string{"--take-ownership"}
	if !strings.HasPrefix(string(testenv.Must(harness.Run("helm", "version", "--short"))(t)), "v3") {
		flags = append(flags, "--force-conflicts")
	}
	testenv.Check(t, old.Install(namespace, flags...))
	scan := &kusari.NamespaceScan{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "scan-prod"}}
	old.Await(t, scan, harness.State{Reason: kusari.ReasonScanning, Run: 1})
	if status := scan.Status; scan.Generation != 1 || status.LastScanCompletedAt.UTC().Format("2006-01-02") != "2026-01-02" || len(status.ScannedImages) > 0 {
		t.Errorf("generation %d has %+v", scan.Generation, status)
	}
	release()
	old.Await(t, scan, harness.Completed(1, 1))

	want := fmt.Sprintf("job.batch/%s\njob.batch/someone-elses\n", old.AwaitJobs(t, scan, 1)[0].Name)
	testenv.Eventually(t, func() error {
		if jobs := kubectl("get jobs -A -o name"); jobs != want {
			return fmt.Errorf("the Jobs are %q, want %q", jobs, want)
		}
		return nil
	})
}
