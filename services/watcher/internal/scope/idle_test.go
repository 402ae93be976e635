package scope

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

func TestWhichWorkloadsAreListedAsIdle(t *testing.T) {
	idle := func(o *informers.Object) { o.Idle = true }
	finished := func(o *informers.Object) { o.Finished = true }
	metadataOnly := func(o *informers.Object) { o.Containers = nil }
	// A webhook has changed this replica's image, so it differs from the template's.
	replica := pod("mirror.test/rewritten", "mirror.test/rewritten@"+digestA, ownedBy("ReplicaSet"))

	type entry struct{ Kind, Image string }
	deployment := []entry{{Kind: "Deployment", Image: "template"}}
	tests := []struct {
		name    string
		cluster fakeCluster
		want    []entry
	}{
		{name: "a Deployment with no pod", cluster: fakeCluster{workload("Deployment")}, want: deployment},
		{
			name:    "a Deployment whose pod has no digest yet",
			cluster: fakeCluster{workload("Deployment"), pod("app", "", ownedBy("ReplicaSet"))},
			want:    deployment,
		},
		{name: "not a Deployment with a running pod", cluster: fakeCluster{workload("Deployment"), replica}},
		{
			name:    "a Deployment that is being scaled to zero",
			cluster: fakeCluster{workload("Deployment", idle), replica},
			want:    deployment,
		},
		{
			name:    "a CronJob, but not its Job",
			cluster: fakeCluster{workload("CronJob", idle), workload("Job", ownedBy("CronJob"))},
			want:    []entry{{Kind: "CronJob", Image: "template"}},
		},
		{name: "not a finished Job", cluster: fakeCluster{workload("Job", finished)}},
		{name: "not a Deployment's old revision", cluster: fakeCluster{workload("ReplicaSet", ownedBy("Deployment"))}},
		{
			name:    "the owner of a ReplicaSet, if the owner's kind is not read",
			cluster: fakeCluster{workload("ReplicaSet", ownedBy("Rollout"), metadataOnly)},
			want:    []entry{{Kind: "Rollout"}},
		},
		{
			name:    "a ReplicaSet without an owner",
			cluster: fakeCluster{workload("ReplicaSet", metadataOnly)},
			want:    []entry{{Kind: "ReplicaSet"}},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var got []entry
			for _, listed := range resolve(tt.cluster, 0).idle {
				got = append(got, entry{Kind: listed.Kind, Image: listed.Image})
			}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
