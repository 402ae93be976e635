package scope

import (
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

func TestEveryKindScansATemplateOnlyIfNoPodProvidesItsImage(t *testing.T) {
	idle := func(o *informers.Object) { o.Idle = true }
	finished := func(o *informers.Object) { o.Finished = true }
	byTag := image{Refs: refs("template")}
	byDigest := image{Refs: refs("template"), Digest: digestA}
	running := func(options ...option) *informers.Object { return pod("template", "template@"+digestA, options...) }
	nodeOf := func(arch string) *informers.Object { return workload("Node", labelled("kubernetes.io/arch", arch)) }
	selectsS390x := func(o *informers.Object) { o.Containers[0].Platform = "linux/s390x" }

	tests := []struct {
		name    string
		cluster fakeCluster
		age     time.Duration
		want    []image
		// wantListed counts the idle workloads that are listed instead, for the catalog to link to an image.
		wantListed int
		wantWakeup time.Duration
	}{
		{name: "a CronJob between runs", cluster: fakeCluster{workload("CronJob", idle)}, want: []image{byTag}},
		{name: "a Deployment at zero", cluster: fakeCluster{workload("Deployment", idle)}, want: []image{byTag}},
		{
			name:    "not a Deployment that runs",
			cluster: fakeCluster{workload("Deployment"), running(ownedBy("ReplicaSet"))},
			age:     time.Hour,
			want:    []image{byDigest},
		},
		{
			name:       "not a CronJob whose image another workload runs",
			cluster:    fakeCluster{workload("CronJob", idle), running()},
			want:       []image{byDigest},
			wantListed: 1,
		},
		{
			name:    "a CronJob also while it runs",
			cluster: fakeCluster{workload("CronJob", idle), running(ownedBy("CronJob"))},
			want:    []image{byTag, byDigest},
		},
		{
			name:       "not a new Deployment, whose pod is about to come",
			cluster:    fakeCluster{workload("Deployment")},
			wantListed: 1,
			wantWakeup: settings.DigestWait,
		},
		{
			name:    "a Deployment that has got no pod",
			cluster: fakeCluster{workload("Deployment")},
			age:     settings.DigestWait,
			want:    []image{byTag},
		},
		{
			name:       "not a StatefulSet whose pod is being replaced",
			cluster:    fakeCluster{workload("StatefulSet"), running(ownedBy("StatefulSet"), endedAfter(time.Hour))},
			age:        time.Hour,
			wantListed: 1,
			wantWakeup: time.Hour + settings.DigestWait,
		},
		{
			name:    "as the platform that the nodes share",
			cluster: fakeCluster{workload("CronJob", idle), nodeOf("arm64"), workload("Node"), nodeOf("arm64")},
			want:    []image{{Refs: refs("template"), Platform: "linux/arm64"}},
		},
		{
			name:    "as the default platform if the nodes differ",
			cluster: fakeCluster{workload("CronJob", idle), nodeOf("arm64"), nodeOf("s390x")},
			want:    []image{byTag},
		},
		{
			name:    "as the platform that it selects",
			cluster: fakeCluster{workload("CronJob", idle, selectsS390x), nodeOf("arm64")},
			want:    []image{{Refs: refs("template"), Platform: "linux/s390x"}},
		},
		{name: "not a DaemonSet on no node", cluster: fakeCluster{workload("DaemonSet")}, age: time.Hour, wantListed: 1},
		{name: "not a finished Job", cluster: fakeCluster{workload("Job", finished)}, age: time.Hour},
		{name: "not an old revision", cluster: fakeCluster{workload("ReplicaSet", idle, ownedBy("Deployment"))}},
		{name: "a ReplicaSet at zero", cluster: fakeCluster{workload("ReplicaSet", idle)}, want: []image{byTag}},
	}

	spec, problem := scanspec.Parse(&kusari.NamespaceScanSpec{
		Target: kusari.Target{AllNamespaces: true, Kinds: []string{"*"}},
	})
	if problem != nil {
		t.Fatal(problem.Message)
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			scope := Resolve(settings, spec.Target, tt.cluster, created, created.Add(tt.age))
			checkImages(t, scope, tt.want)
			if len(scope.idle) != tt.wantListed {
				t.Errorf("listed %+v, want %d", scope.idle, tt.wantListed)
			}
			if wakeup := max(scope.NextChange.Sub(created), 0); wakeup != tt.wantWakeup {
				t.Errorf("the scope changes next after %s, want %s", wakeup, tt.wantWakeup)
			}
		})
	}
}
