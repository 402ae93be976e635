// Package integration tests the four services together. `make test` builds them and runs it.
package integration

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

const maxJobs = 10

// cluster is shared. A test that disturbs it does not call t.Parallel, and so has it to itself.
var cluster *rig.Rig

func TestMain(m *testing.M) {
	var peak func() int
	rig.Main(m, &cluster, func() error {
		peak = cluster.Jobs.WatchPeak()
		return cluster.Install(harness.ReleaseNamespace, "--values", "values.yaml")
	}, func() error {
		if peak() > maxJobs {
			return fmt.Errorf("%d Jobs were active at once, over the cap of %d", peak(), maxJobs)
		}
		return nil
	})
}

// run adds a running pod.
func run(t *testing.T, namespace string, images ...string) *corev1.Pod {
	t.Helper()
	return start(t, harness.NewPod(namespace, images...))
}

func start(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	cluster.Add(t, pod)
	testenv.Check(t, standin.Run(t.Context(), cluster, pod))
	return pod
}

// images returns count refs of different digests.
func images(count int) []string {
	refs := make([]string, count)
	for i := range refs {
		refs[i] = fmt.Sprintf("reg.test/app%d:1", i)
	}
	return refs
}
