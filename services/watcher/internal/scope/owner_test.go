package scope

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

func declaring(owner string) option { return func(o *informers.Object) { o.DeclaredOwner = owner } }

func newer(o *informers.Object) { o.CreationTimestamp = metav1.NewTime(created.Add(time.Minute)) }

// ownersIn returns the distinct owners of all the workloads that a scope lists.
func ownersIn(scope Scope) (owners []string) {
	for _, image := range scope.Images {
		for _, workload := range image.Workloads {
			owners = append(owners, workload.Owner)
		}
	}
	byID, _ := scope.Slices()
	for _, slice := range byID {
		for _, entry := range slices.Concat(slice.Idle, slice.Overflow) {
			owners = append(owners, entry.Owner)
		}
	}
	return sortedUnique(owners, len(owners))
}

func TestWhoOwnsAWorkload(t *testing.T) {
	namespace := &informers.Object{Kind: "Namespace", DeclaredOwner: "namespace"}
	namespace.Name = "prod"
	podOf := func(kind string, options ...option) *informers.Object {
		return pod(app, appAtA, append(options, ownedBy(kind))...)
	}
	var crowd fakeCluster
	for i := range maxWorkloads + 1 {
		crowd = append(crowd, pod(app, appAtA, named(fmt.Sprint(i)), declaring("pod")))
	}

	tests := []struct {
		name    string
		cluster fakeCluster
		want    string
	}{
		{name: "nobody", cluster: fakeCluster{podOf("ReplicaSet"), workload("Deployment")}},
		{name: "a bare pod's own", cluster: fakeCluster{namespace, pod(app, appAtA, declaring("pod"))}, want: "pod"},
		{
			name:    "the workload's own",
			cluster: fakeCluster{namespace, podOf("ReplicaSet", declaring("pod")), workload("Deployment", declaring("web"))},
			want:    "web",
		},
		{
			name:    "the namespace's, although an old pod names another",
			cluster: fakeCluster{namespace, podOf("ReplicaSet", declaring("pod")), workload("Deployment")},
			want:    "namespace",
		},
		{
			name: "the newest running pod's, for a kind that is not read",
			cluster: fakeCluster{
				namespace,
				podOf("Rollout", declaring("old")),
				podOf("Rollout", declaring("new"), newer),
				podOf("Rollout", declaring("stopped"), newer, endedAfter(time.Minute)),
				podOf("Rollout", newer),
			},
			want: "new",
		},
		{
			name:    "always the same one of two",
			cluster: fakeCluster{podOf("Rollout", declaring("a")), podOf("Rollout", declaring("b"))},
			want:    "b",
		},
		{name: "an idle workload's", cluster: fakeCluster{workload("CronJob", declaring("web"))}, want: "web"},
		{name: "those that do not fit in the image", cluster: crowd, want: "pod"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			for range 2 {
				if diff := cmp.Diff([]string{tt.want}, ownersIn(resolve(tt.cluster, time.Hour))); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
				slices.Reverse(tt.cluster)
			}
		})
	}
}
