package e2e

import (
	"errors"
	"flag"
	"math/rand/v2"
	"reflect"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// kill deletes a component's pods with no grace. NATS keeps its store in an emptyDir, which goes with it.
func kill(t *testing.T, component string) {
	t.Helper()
	var pods corev1.PodList
	testenv.Check(t, cluster.List(t.Context(), &pods, client.InNamespace(harness.ReleaseNamespace), client.MatchingLabels{"app.kubernetes.io/component": component}))
	if len(pods.Items) == 0 {
		t.Fatalf("the %s has no pod", component)
	}
	for i := range pods.Items {
		cluster.Remove(t, &pods.Items[i])
	}
}

func helm(t *testing.T, args ...string) []byte {
	t.Helper()
	return testenv.Must(harness.Run("helm", append(args, "--namespace", harness.ReleaseNamespace)...))(t)
}

var seed = flag.Uint64("seed", 1, "decides the order of the faults")

func TestFaultsMidRun(t *testing.T) {
	const count = 2
	namespace := cluster.Namespace(t)
	run(t, namespace, push(t, namespace, "a", "1"), push(t, namespace, "b", "1"))
	scan := harness.NewScan(namespace)
	cluster.Add(t, scan)
	faults := []string{"watcher", "scheduler", "dispatcher", "aggregator", "nats", "Job", "ImageScan", "upgrade"}
	rand.New(rand.NewPCG(*seed, 0)).Shuffle(len(faults), reflect.Swapper(faults))
	t.Logf("with -seed %d the faults are %v", *seed, faults)
	created := 0
	for i, fault := range faults {
		if i > 0 {
			cluster.Rescan(t, scan)
		}
		testenv.Eventually(t, func() error {
			if len(cluster.Jobs.Created(scan.UID)) <= created || len(cluster.ImageScans(t, scan)) == 0 {
				return errors.New("the run has no Job")
			}
			return nil
		})
		if cluster.Check(t, scan, harness.Completed(int64(i+1), count)) == nil {
			t.Fatalf("the run ended before the fault %s", fault)
		}
		switch created += count; fault {
		case "Job":
			name := cluster.Jobs.Created(scan.UID)[created-count]
			cluster.Remove(t, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: name}})
			created++
		case "ImageScan":
			cluster.Remove(t, &cluster.ImageScans(t, scan)[0])
		case "upgrade": // the annotation replaces every pod
			helm(t, "upgrade", "stocktake", harness.Chart(), "--reuse-values", "--set", "podAnnotations.upgraded="+namespace, "--wait")
		default:
			kill(t, fault)
		}
		cluster.Await(t, scan, harness.Completed(int64(i+1), count))
		cluster.ExpectCreated(t, scan, created)
		expectFiles(t, scan, packageOf)
	}
}
