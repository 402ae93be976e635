package scope

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

// templateCluster serves a scan whose target's kinds are the kinds of these workloads, and not Pod.
type templateCluster struct{ fakeCluster }

func (c templateCluster) Objects() []*informers.Object      { return c.fakeCluster }
func (templateCluster) OtherWorkloads() []*informers.Object { return nil }
func (templateCluster) ReadsPods() bool                     { return false }

func TestWhichContainersAreInScope(t *testing.T) {
	onlyApp := []image{{Refs: refs(app), Digest: digestA}}
	jobLabel := labelled(stocktake.ScanUIDLabel, "x")
	tests := []struct {
		name              string
		cluster           Cluster
		selector, exclude string
		age               time.Duration
		want              []image
		wantUnresolved    int32
	}{
		{
			name:    "a placeholder is not an image",
			cluster: fakeCluster{pod("auto", ""), pod("", ""), pod(app, appAtA)},
			age:     time.Minute,
			want:    onlyApp,
		},
		{
			name:           "a pod has time to report its digest",
			cluster:        fakeCluster{pod("app", "")},
			age:            29 * time.Second,
			wantUnresolved: 1,
		},
		{
			name:    "a pod that reports no digest in time is scanned by tag",
			cluster: fakeCluster{pod("app", "")},
			age:     30 * time.Second,
			want:    []image{{Refs: refs("app")}},
		},
		{name: "a new replica changes nothing", cluster: fakeCluster{pod(app, appAtA), pod(app, "")}, want: onlyApp},
		{name: "an ended pod is out of scope", cluster: fakeCluster{pod("app", appAtA, endedAfter(0))}},
		{
			name:    "the pod of a Stocktake Job is out of scope",
			cluster: fakeCluster{pod("app", appAtA, inNamespace("stocktake"), jobLabel)},
		},
		{
			name:    "the template of a Stocktake Job is out of scope",
			cluster: templateCluster{fakeCluster{workload("Job", inNamespace("stocktake"), jobLabel)}},
			age:     time.Minute,
		},
		{
			name:    "the label of a Stocktake Job hides nothing in another namespace",
			cluster: fakeCluster{pod(app, appAtA, jobLabel)},
			want:    onlyApp,
		},
		{
			name:     "the label selector applies to pods",
			cluster:  fakeCluster{pod(app, appAtA, labelled("app", "web")), pod(app, appAtB)},
			selector: "app=web",
			want:     onlyApp,
		},
		{
			name:     "the label selector applies to templates",
			cluster:  templateCluster{fakeCluster{workload("Deployment", labelled("app", "db"))}},
			selector: "app=web",
			age:      time.Minute,
		},
		{
			name:    "an excluded image is out of scope",
			cluster: fakeCluster{pod(app, appAtA), pod("registry.k8s.io/sig/pause:3", digestB)},
			exclude: "registry.k8s.io/*",
			want:    onlyApp,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			target := scanspec.Target{Selector: testenv.Must(labels.Parse(tt.selector))(t)}
			if tt.exclude != "" {
				target.Exclude = imageref.Patterns{testenv.Must(imageref.ParsePattern(tt.exclude))(t)}
			}

			scope := Resolve(settings, target, tt.cluster, created, created.Add(tt.age))
			checkImages(t, scope, tt.want)
			if scope.Unresolved != tt.wantUnresolved {
				t.Errorf("%d refs are unresolved, want %d", scope.Unresolved, tt.wantUnresolved)
			}
		})
	}
}

func TestAnImageListsItsTopLevelWorkloads(t *testing.T) {
	started := func(o *informers.Object) { o.Started = true }
	tests := []struct {
		name               string
		cluster            Cluster
		wantKind, wantName string
		wantRunning        *bool
		wantRefs           []string
	}{
		{
			name:        "a pod belongs to its ReplicaSet's Deployment",
			cluster:     fakeCluster{pod(app, appAtA, ownedBy("ReplicaSet"))},
			wantKind:    "Deployment",
			wantName:    "web",
			wantRunning: new(false),
		},
		{
			name: "a workload is running if any of its pods has started",
			cluster: fakeCluster{
				pod(app, appAtA, ownedBy("ReplicaSet"), started),
				pod(app+":2", appAtA, ownedBy("ReplicaSet")),
			},
			wantKind:    "Deployment",
			wantName:    "web",
			wantRunning: new(true),
			wantRefs:    []string{app, app + ":2"},
		},
		{
			name:        "a static pod is a workload itself",
			cluster:     fakeCluster{pod(app, appAtA, ownedBy("Node"), started)},
			wantKind:    "Pod",
			wantName:    "p",
			wantRunning: new(true),
		},
		{
			name:     "a scan that reads no pods does not say whether a workload is running",
			cluster:  templateCluster{fakeCluster{workload("Pipeline")}},
			wantKind: "Pipeline",
			wantName: "web",
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var got []stocktake.Workload
			for _, image := range resolve(tt.cluster, time.Minute).Images {
				got = append(got, image.Workloads...)
			}

			want := []stocktake.Workload{{
				Namespace:  "prod",
				Kind:       tt.wantKind,
				Name:       tt.wantName,
				Containers: []string{"main"},
				Refs:       tt.wantRefs,
				Running:    tt.wantRunning,
			}}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestScalingChangesNoImage(t *testing.T) {
	first := pod(app, appAtA, named("a"), ownedBy("ReplicaSet"))
	second := pod(app, appAtA, named("b"), ownedBy("ReplicaSet"))

	before := resolve(fakeCluster{first}, 0)
	after := resolve(fakeCluster{first, second}, 0)
	if diff := cmp.Diff(before.Images, after.Images); diff != "" {
		t.Errorf("(-before +after):\n%s", diff)
	}
}

func TestAnImageInManyNamespacesIsOneImageWithBoundedLists(t *testing.T) {
	const count = 5000
	var cluster fakeCluster
	for i := range count {
		object := pod(fmt.Sprint(app, ":", i), appAtA, inNamespace(fmt.Sprint("team-", i)))
		object.PullSecrets = []string{object.Namespace + "/pull"}
		object.ServiceAccounts = []string{object.Namespace + "/default"}
		cluster = append(cluster, object)
	}
	scope := resolve(cluster, 0)

	type sizes struct{ Images, WorkloadCount, Workloads, Overflow, Refs, Secrets, ServiceAccounts int }
	got := sizes{Images: len(scope.Images)}
	for _, image := range scope.Images {
		got.WorkloadCount = int(image.WorkloadCount)
		got.Workloads = len(image.Workloads)
		got.Refs = len(image.Refs)
		got.Secrets = len(image.Pull.Secrets)
		got.ServiceAccounts = len(image.Pull.ServiceAccounts)
	}
	slicesByID, _ := scope.Slices()
	for id, slice := range slicesByID {
		got.Overflow += len(slice.Overflow)
		if len(slice.Overflow) > 2*targetSliceSize {
			t.Errorf("slice %s has %d entries", id, len(slice.Overflow))
		}
	}

	want := sizes{
		Images:          1,
		WorkloadCount:   count,
		Workloads:       maxWorkloads,
		Overflow:        count - maxWorkloads,
		Refs:            maxRefs,
		Secrets:         maxCredentials,
		ServiceAccounts: maxCredentials,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
