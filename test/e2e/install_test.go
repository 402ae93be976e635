package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func natsSecret(t *testing.T, name string) map[string][]byte {
	var secret corev1.Secret
	testenv.Check(t, cluster.Get(t.Context(), client.ObjectKey{Namespace: harness.ReleaseNamespace, Name: "stocktake-nats-" + name}, &secret))
	return secret.Data
}

// It leaves the HA profile installed, for the parallel tests that follow.
func TestUninstallingLeavesOnlyWhatUsersOwn(t *testing.T) {
	namespace := cluster.Namespace(t)
	pod := harness.NewPod(namespace, push(t, namespace, "app", "1"))
	pod.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "login"}}
	cluster.Add(t, harness.NewPullSecret(namespace, "login", registryHost, password))
	start(t, pod)
	done, waiting := harness.NewScan(namespace), harness.NewScan(namespace)
	waiting.Name, waiting.Spec.Output.PVC.ClaimName = "waiting", namespace
	cluster.Add(t, done)
	cluster.Await(t, done, harness.Completed(1, 1))
	cluster.Add(t, waiting)
	cluster.AwaitSecrets(t, waiting, 1)

	values := filepath.Join(t.TempDir(), "values.yaml")
	testenv.Check(t, os.WriteFile(values, helm(t, "get", "values", "stocktake", "--output", "yaml"), 0o600))
	helm(t, "uninstall", "stocktake")
	testenv.Eventually(t, func() error {
		left, err := harness.Run("kubectl", "get", "jobs,pods,secrets,namespaces", "--all-namespaces", "--selector", "app.kubernetes.io/part-of=stocktake", "--output", "name")
		if len(left) > 0 {
			return fmt.Errorf("these are left: %s", left)
		}
		return err
	})
	cluster.Await(t, done, harness.Completed(1, 1))
	expectFiles(t, done, packageOf)
	plugin.Await(t, "status "+done.Name+" --fail-under 100 -n "+namespace, 1, "is Stale")

	cluster.Add(t, harness.NewPVC(harness.ReleaseNamespace, namespace, corev1.ReadWriteOnce))
	helm(t, "install", "stocktake", harness.Chart(), "--values", values, "--values", harness.Chart()+"/values-ha.yaml", "--wait")
	cluster.Await(t, waiting, harness.Completed(1, 1))
	cluster.ExpectCreated(t, done, 1)
}
