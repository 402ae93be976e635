package e2e

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// kill deletes a component's pod with no grace. NATS keeps its store in an emptyDir, which goes with it.
func kill(t *testing.T, component string) {
	t.Helper()
	var pods corev1.PodList
	testenv.Check(t, cluster.List(t.Context(), &pods, client.InNamespace(harness.Installation), client.MatchingLabels{"app.kubernetes.io/component": component}))
	if len(pods.Items) != 1 {
		t.Fatalf("the %s has %d pods", component, len(pods.Items))
	}
	cluster.Remove(t, &pods.Items[0])
}

func TestAFaultMidRunAddsNoJob(t *testing.T) {
	const count = 2
	namespace := cluster.Namespace(t)
	run(t, namespace, push(t, namespace, "a", "1"), push(t, namespace, "b", "1"))
	scan := harness.NewScan(namespace)
	cluster.Add(t, scan)
	for i, component := range []string{"watcher", "scheduler", "dispatcher", "aggregator", "nats"} {
		if i > 0 {
			cluster.Rescan(t, scan)
		}
		testenv.Eventually(t, func() error {
			if len(cluster.Jobs.Created(scan.UID)) <= i*count {
				return errors.New("the run has no Job")
			}
			return nil
		})
		if cluster.Check(t, scan, harness.Completed(int64(i+1), count)) == nil {
			t.Fatalf("the run ended before the %s was killed", component)
		}
		kill(t, component)
		t.Log("killed the", component)
		cluster.Await(t, scan, harness.Completed(int64(i+1), count))
		cluster.ExpectCreated(t, scan, (i+1)*count)
		expectFiles(t, scan, packageOf)
	}
}
