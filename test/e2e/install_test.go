package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
)

// This test is serial because it uninstalls the release. It reinstalls with values-ha.yaml, so the tests that follow
// run against the highly available profile.
func TestUninstallingLeavesOnlyWhatUsersOwn(t *testing.T) {
	namespace := cluster.Namespace(t)
	pod := harness.NewPod(namespace, pushImage(t, namespace, "app", "1"))
	pod.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "registry"}}
	cluster.Add(t, harness.NewPullSecret(namespace, "registry", registryHost, registryPassword))
	runPod(t, pod)
	done := harness.NewScan(namespace)
	cluster.Add(t, done)
	cluster.Await(t, done, harness.Completed(1, 1))
	plugin.AwaitFind(t, namespace+"-app -n "+namespace, catalogapi.Yes)

	// This scan's PVC does not exist yet, so it has an active Job at the time of the uninstall. The Job has a Secret
	// for the registry, and one for the catalog.
	waiting := harness.NewScan(namespace)
	waiting.Name = "waiting"
	waiting.Spec.Output.PVC.ClaimName = namespace
	cluster.Add(t, waiting)
	cluster.AwaitSecrets(t, waiting, 2)

	values := filepath.Join(t.TempDir(), "values.yaml")
	testenv.Check(t, os.WriteFile(values, helm(t, "get", "values", "stocktake", "--output", "yaml"), 0o600))
	helm(t, "uninstall", "stocktake")
	testenv.Eventually(t, func() error {
		leftovers, err := listNames(t, []metav1.TypeMeta{
			{APIVersion: "batch/v1", Kind: "Job"},
			{APIVersion: "v1", Kind: "Pod"},
			{APIVersion: "v1", Kind: "Secret"},
			{APIVersion: "v1", Kind: "Namespace"},
		}, client.MatchingLabels{"app.kubernetes.io/part-of": "stocktake"})
		if len(leftovers) > 0 {
			return fmt.Errorf("these objects are left: %s", leftovers)
		}
		return err
	})
	cluster.AwaitGone(t, defaultScan())
	cluster.Await(t, done, harness.Completed(1, 1))
	expectSBOMsOnPVC(t, done, packageOf)
	plugin.AwaitStatus(t, done.Name+" --fail-under 100 -n "+namespace, harness.ExitNo, has.ScanReason(kusari.ReasonStale))

	cluster.Add(t, harness.NewPVC(harness.ReleaseNamespace, namespace, corev1.ReadWriteOnce))
	// The disk of a single NATS server is of no use to a cluster of three.
	kubectlIn(t, harness.ReleaseNamespace, "delete", "pvc", "data-stocktake-nats-0")
	haValues := harness.Chart() + "/values-ha.yaml"
	helm(t, "install", "stocktake", harness.Chart(), "--values", values, "--values", haValues, "--wait")
	cluster.Await(t, waiting, harness.Completed(1, 1))
	cluster.Await(t, defaultScan(), harness.Completed(1, 3))

	// The catalog's PVC was kept, so no Job has to bring it the SBOM again.
	plugin.AwaitFind(t, namespace+"-app -n "+namespace, catalogapi.Yes)
	cluster.ExpectCreated(t, done, 1)
}
