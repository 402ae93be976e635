package scope

import (
	"strings"
	"testing"
	"time"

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

func TestOnlyAPodThatReportsTheDigestHasPulledTheImage(t *testing.T) {
	stuck := pod(appAtA, "", inNamespace("stuck"))
	stuck.Started = true // by another of its containers
	scope := resolve(fakeCluster{
		stuck,
		pod(appAtA, appAtA, inNamespace("running")),
		pod(appAtA, appAtA, inNamespace("ended"), endedAfter(time.Second)),
	}, time.Hour)
	scope.MergePrevious(nil, false, created.Add(time.Hour))

	var got [][]string
	for _, image := range scope.Images {
		got = append(got, image.Namespaces, image.PulledIn)
	}
	if diff := cmp.Diff([][]string{{"running", "stuck"}, {"ended", "running"}}, got); diff != "" {
		t.Errorf("namespaces and pulledIn (-want +got):\n%s", diff)
	}
}
