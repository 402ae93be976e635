package scope

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestAWorkloadListsItsOwnRefsWithinLimits(t *testing.T) {
	long := app + ":" + strings.Repeat("x", 120)
	refsByNamespace := map[string][]string{
		"one":  {app + ":1"},
		"many": {app + ":1", app + ":2", app + ":3", app + ":4", app + ":5"},
		"long": {long + "1", long + "2"},
	}
	var cluster fakeCluster
	for namespace, refs := range refsByNamespace {
		for _, ref := range refs {
			cluster = append(cluster, pod(ref, appAtA, inNamespace(namespace), ownedBy("ReplicaSet")))
		}
	}

	got := map[string][]string{}
	for _, image := range resolve(cluster, 0).Images {
		for _, workload := range image.Workloads {
			got[workload.Namespace] = workload.Refs
		}
	}
	want := map[string][]string{
		"one":  refsByNamespace["one"],
		"many": refsByNamespace["many"][:maxWorkloadRefs],
		"long": refsByNamespace["long"][:1],
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
