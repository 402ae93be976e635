package scope

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

// orphanedCluster has lost its ReplicaSets and its nodes.
type orphanedCluster struct{ fakeCluster }

func (orphanedCluster) Owner(string, informers.Owner) *informers.Object { return nil }

func (orphanedCluster) Platform(string) string { return "" }

func namespaceProd(uid types.UID, age time.Duration) *informers.Object {
	meta := metav1.ObjectMeta{Name: "prod", UID: uid, CreationTimestamp: metav1.NewTime(created.Add(age))}
	return &informers.Object{Kind: "Namespace", ObjectMeta: meta}
}

func startedAfter(age time.Duration) option {
	return func(o *informers.Object) { o.Containers[0].StartedAt = created.Add(age) }
}

func forceDeleted(o *informers.Object) { o.ForceDeleted = true }

func runsOf(cluster Cluster, age time.Duration, previous *Runs) *Runs {
	resolved := resolve(cluster, age)
	return resolved.Runs(journal.Scan{}, previous)
}

func checkRuns(t *testing.T, runs *Runs, want ...string) {
	t.Helper()
	describe := func(run journal.Run, from time.Time) string {
		return fmt.Sprintf("%s %s %.8s %s %s",
			run.Namespace.UID, run.Kind, run.Image.Digest, run.Image.Platform, from.Sub(created))
	}
	var got []string
	for run, live := range runs.Live {
		got = append(got, describe(run, live.Since))
	}
	for ended := range runs.Ended {
		got = append(got, fmt.Sprint(describe(ended.Run, ended.From), " to ", ended.To.Sub(created)))
	}
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("runs (-want +got):\n%s", diff)
	}
}

func TestOnlyWhatStartedIsARun(t *testing.T) {
	stuck := func(o *informers.Object) { o.Containers[0].Stuck = true }
	for name, tc := range map[string]struct {
		pods fakeCluster
		want []string
	}{
		"replicas start with the first": {
			fakeCluster{pod(app, appAtA, startedAfter(9*time.Second)), pod(app, appAtA, startedAfter(time.Second))},
			[]string{"uid Pod sha256:a linux/amd64 1s"},
		},
		"a node's clock is ahead": {
			fakeCluster{pod(app, appAtA, startedAfter(time.Hour))}, []string{"uid Pod sha256:a linux/amd64 1m0s"},
		},
		"two seconds": {
			fakeCluster{pod(app, appAtA, startedAfter(time.Second), endedAfter(3*time.Second))},
			[]string{"uid Pod sha256:a linux/amd64 1s to 3s"},
		},
		"deleted by force before its kubelet had reported": {
			fakeCluster{pod(app, "", onNode("amd64"), forceDeleted, endedAfter(2*time.Second))},
			[]string{"uid Pod  linux/amd64 0s to 2s"},
		},
		"an ended pod takes no other pod's digest": {
			fakeCluster{
				pod(app, "mirror.test/app@"+digestB, startedAfter(9*time.Second)),
				pod(app, "mirror.test/app@"+digestA, endedAfter(5*time.Second)),
				pod(app, "", onNode("amd64"), forceDeleted, endedAfter(2*time.Second)),
			},
			[]string{
				"uid Pod  linux/amd64 0s to 2s", "uid Pod sha256:a linux/amd64 0s to 5s", "uid Pod sha256:b linux/amd64 9s",
			},
		},
		"pending":           {pods: fakeCluster{pod(app, "", onNode("amd64"))}},
		"never scheduled":   {pods: fakeCluster{pod(app, "", forceDeleted, endedAfter(time.Second))}},
		"failing to pull":   {pods: fakeCluster{pod(app, "", onNode("amd64"), stuck, forceDeleted, endedAfter(time.Second))}},
		"only its template": {pods: fakeCluster{workload("CronJob")}},
	} {
		t.Run(name, func(t *testing.T) {
			checkRuns(t, runsOf(append(tc.pods, namespaceProd("uid", 0)), time.Minute, &Runs{}), tc.want...)
		})
	}
}

func TestAPodKeepsItsWorkloadPlatformAndNamespaceWhenTheyHaveGone(t *testing.T) {
	running := pod(app, appAtA, ownedBy("ReplicaSet"), onNode("arm64"))
	first := runsOf(fakeCluster{running, namespaceProd("old", 0)}, time.Minute, &Runs{})
	checkRuns(t, first, "old Deployment sha256:a linux/arm64 0s")

	ended := pod(app, appAtA, ownedBy("ReplicaSet"), onNode("arm64"), endedAfter(70*time.Second))
	later := orphanedCluster{fakeCluster{ended, namespaceProd("new", 80*time.Second)}}
	checkRuns(t, runsOf(later, 2*time.Minute, first), "old Deployment sha256:a linux/arm64 0s to 1m10s")

	// The pod informer is behind, and still has the pod as running.
	behind := fakeCluster{running, namespaceProd("new", 80*time.Second)}
	checkRuns(t, runsOf(behind, 2*time.Minute, first), "old Deployment sha256:a linux/arm64 0s")
}

func TestANewPodWaitsBrieflyForItsOwner(t *testing.T) {
	cluster := orphanedCluster{fakeCluster{pod(app, appAtA, ownedBy("ReplicaSet")), namespaceProd("uid", 0)}}
	early := runsOf(cluster, time.Second, &Runs{})
	checkRuns(t, early)
	if !early.DeferredSince.Equal(created) || !early.RetryAt.Equal(created.Add(informerLag)) {
		t.Errorf("got %+v, want the pod deferred", early)
	}
	checkRuns(t, runsOf(cluster, informerLag, early), "uid ReplicaSet sha256:a linux/amd64 0s")
}
