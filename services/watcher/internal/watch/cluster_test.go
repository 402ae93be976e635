package watch

import (
	"errors"
	"path"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

func clusterFor(t *testing.T, target kusari.Target, clusterWide bool) *cluster {
	t.Helper()
	spec, problem := scanspec.Parse(&kusari.NamespaceScanSpec{
		Target:     target,
		Schedule:   kusari.Schedule{Interval: "1h"},
		ScanFormat: "cyclonedx-json",
		Output:     kusari.Output{Type: kusari.OutputPVC, PVC: &kusari.PVCOutput{ClaimName: "c"}},
	})
	if problem != nil {
		t.Fatalf("the spec is invalid: %+v", problem)
	}

	c, problem := newCluster(spec.Target, testenv.Must(podspec.Compile(nil))(t), clusterWide)
	if problem != nil {
		t.Fatalf("the target is invalid: %+v", problem)
	}
	return c
}

// keyName returns namespace/resource, or only the resource for a cluster-wide informer.
func keyName(key informers.Key) string { return path.Join(key.Namespace, key.Resource.Resource) }

func TestATargetDecidesWhichInformersRun(t *testing.T) {
	tests := []struct {
		name        string
		target      kusari.Target
		clusterWide bool
		// wantScanned lists the informers whose images are in scope, and wantOthers lists the rest.
		wantScanned, wantOthers []string
	}{
		{
			name:        "pods need their owners and the idle workloads",
			target:      kusari.Target{Namespaces: []string{"a"}},
			wantScanned: []string{"a/pods"},
			wantOthers: []string{
				"a/namespaces", "a/replicasets", "a/deployments", "a/statefulsets", "a/daemonsets", "a/jobs", "a/cronjobs",
			},
		},
		{
			name:        "idle workloads are read with shared informers where that is allowed",
			target:      kusari.Target{Namespaces: []string{"a", "b"}},
			clusterWide: true,
			wantScanned: []string{"a/pods", "b/pods"},
			wantOthers: []string{
				"nodes", "namespaces", "a/replicasets", "deployments", "statefulsets", "daemonsets", "a/jobs", "cronjobs",
				"b/replicasets", "b/jobs",
			},
		},
		{
			name:        "each listed namespace has an informer",
			target:      kusari.Target{Namespaces: []string{"a", "b"}, Kinds: []string{"Deployment"}},
			clusterWide: true,
			wantScanned: []string{"a/deployments", "b/deployments"},
			wantOthers:  []string{"nodes", "namespaces"},
		},
		{
			name:        "a namespace selector shares a cluster-wide informer",
			target:      kusari.Target{Namespaces: []string{"a"}, NamespaceSelector: "env", Kinds: []string{"Job"}},
			clusterWide: true,
			wantScanned: []string{"jobs"},
			wantOthers:  []string{"nodes", "namespaces"},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			c := clusterFor(t, tt.target, tt.clusterWide)
			var scanned, others []string
			for _, key := range c.keys {
				if c.inScope(key) {
					scanned = append(scanned, keyName(key))
				} else {
					others = append(others, keyName(key))
				}
			}

			if diff := cmp.Diff(tt.wantScanned, scanned); diff != "" {
				t.Errorf("scanned informers (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(tt.wantOthers, others); diff != "" {
				t.Errorf("other informers (-want +got):\n%s", diff)
			}
		})
	}
}

func TestOnlyARequiredInformerCanStopAScan(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("denied"))
	notInstalled := apierrors.NewNotFound(schema.GroupResource{}, "")
	unavailable := errors.New("connection refused")

	type result struct {
		Reason  string
		Loading bool
	}
	tests := []struct {
		name string
		// unsynced holds the error of each informer that has not synced. It is nil for one that is still loading.
		unsynced map[string]error
		want     result
	}{
		{name: "all have synced"},
		{name: "one is loading", unsynced: map[string]error{"nodes": nil}, want: result{Loading: true}},
		{
			name:     "pods are forbidden",
			unsynced: map[string]error{"nodes": unavailable, "pods": forbidden},
			want:     result{Reason: kusari.ReasonRBACInsufficient},
		},
		{
			name:     "the namespaces for a selector are forbidden",
			unsynced: map[string]error{"namespaces": forbidden},
			want:     result{Reason: kusari.ReasonRBACInsufficient},
		},
		{
			name:     "pods are unavailable",
			unsynced: map[string]error{"nodes": nil, "pods": unavailable},
			want:     result{Reason: kusari.ReasonNotYetReconciled},
		},
		{name: "nodes and owners are forbidden", unsynced: map[string]error{"nodes": forbidden, "replicasets": forbidden}},
		{name: "a kind that is not scanned is not installed", unsynced: map[string]error{"cronjobs": notInstalled}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			c := clusterFor(t, kusari.Target{NamespaceSelector: "env"}, true)
			c.states = map[informers.Key]informers.State{}
			for _, key := range c.keys {
				err, unsynced := tt.unsynced[keyName(key)]
				c.states[key] = informers.State{Synced: !unsynced, Err: err}
			}

			problem, loading := c.checkInformers()
			got := result{Loading: loading}
			if problem != nil {
				got.Reason = problem.Reason
			}
			if got != tt.want {
				t.Errorf("got %+v, want %+v", got, tt.want)
			}
		})
	}
}
