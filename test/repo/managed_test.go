package repo

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/stocktake-k8s/stocktake/internal/scan/defaultscan"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// renderOne returns the chart's object of a kind and name.
func renderOne[T any](t *testing.T, kind, name string, flags ...string) (found T) {
	t.Helper()
	for _, object := range render(t, flags...) {
		if object.GetKind() == kind && object.GetName() == name {
			testenv.Check(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &found))
			return found
		}
	}
	t.Fatalf("the chart has no %s %s", kind, name)
	return found
}

func TestValuesShapeTheDefaultScan(t *testing.T) {
	everyKind := []string{"*"}
	everything := kusari.Target{AllNamespaces: true, Kinds: everyKind}
	const toPVC = "defaultScan.spec.output.type=pvc"
	for values, want := range map[string]*kusari.NamespaceScanSpec{
		"logLevel=info":                  {Target: everything},
		"defaultScan.enabled=false":      nil,
		"catalog.enabled=false":          nil,
		"catalog.enabled=false," + toPVC: {Target: everything, Output: kusari.Output{Type: kusari.OutputPVC}},
		"watchNamespaces={a}":            {Target: kusari.Target{Namespaces: []string{"a", "stocktake"}, Kinds: everyKind}},
		"defaultScan.namespaceSelector=env,defaultScan.labelSelector=app,defaultScan.kinds={Pod}": {
			Target: kusari.Target{NamespaceSelector: "env", LabelSelector: "app", Kinds: []string{"Pod"}},
		},
	} {
		var got defaultscan.Settings
		flag := flagValue(renderPods(t, "--set", values)["watcher"], "default-scan")
		testenv.Check(t, json.Unmarshal([]byte(flag), &got))
		if diff := cmp.Diff(want, got.Spec); diff != "" {
			t.Errorf("%s (-want +got):\n%s", values, diff)
		}
	}
}

func TestTheWatcherDoesNotRecreateAUsersPVC(t *testing.T) {
	pods := renderPods(t, "--set", "catalog.persistence.existingClaim=mine")
	if flag := flagValue(pods["watcher"], "catalog-pvc"); flag != "" {
		t.Errorf("the watcher is given %s", flag)
	}
	if got := pods["catalog"].Spec.Volumes[0].PersistentVolumeClaim.ClaimName; got != "mine" {
		t.Errorf("the catalog mounts %s", got)
	}
}

func TestTheCatalogReadsSecretsAcrossTheClusterOnlyOnRequest(t *testing.T) {
	hasSecrets := func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "secrets") }
	for values, want := range map[string]bool{"logLevel=info": false, "catalog.secretNamespaces={*}": true} {
		role := renderOne[rbacv1.ClusterRole](t, "ClusterRole", "stocktake-catalog", "--set", values)
		if slices.ContainsFunc(role.Rules, hasSecrets) != want {
			t.Errorf("%s gives the rules %+v", values, role.Rules)
		}
	}
}

func TestJobsReachTheCatalogUnderAnEgressPolicyAndAMesh(t *testing.T) {
	policy := renderOne[networkingv1.NetworkPolicy](t, "NetworkPolicy", "stocktake-jobs",
		"--set", "networkPolicy.jobEgress[0].ports[0].port=53")
	var ports []int
	for _, rule := range policy.Spec.Egress {
		ports = append(ports, rule.Ports[0].Port.IntValue())
	}
	if diff := cmp.Diff([]int{53, 8444}, ports); diff != "" {
		t.Error(diff)
	}

	const skipped = "config.linkerd.io/skip-inbound-ports"
	pods := renderPods(t, "--set-json", `podAnnotations={"`+skipped+`":"9000"}`)
	catalog, nats := pods["catalog"].Annotations[skipped], pods["nats"].Annotations[skipped]
	if catalog != "9000,8444" || nats != "9000" {
		t.Errorf("the catalog skips %q, and NATS skips %q", catalog, nats)
	}
}
