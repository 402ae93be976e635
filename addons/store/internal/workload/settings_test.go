package workload

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// parse decodes an object named "garage", given the inside of its spec as YAML.
func parse[T any](t *testing.T, spec string) *T {
	object := new(T)
	testenv.Check(t, yaml.Unmarshal([]byte("{metadata: {name: garage}, spec: {"+spec+"}}"), object))
	return object
}

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestDisruptionBudget(t *testing.T) {
	const withPool = "storage: {nodeLocalPools: [{name: a}], "
	for _, test := range []struct{ tier, spec, want string }{
		{tier: TierStorage, want: "min <nil>, max 1"},
		{tier: TierGateway, spec: "gateway: {}", want: "none"},
		{tier: TierGateway, spec: "gateway: {podDisruptionBudget: {}}", want: "min <nil>, max 1"},
		{tier: TierStorage, spec: "storage: {podDisruptionBudget: {enabled: false}}", want: "none"},
		{tier: TierStorage, spec: "storage: {podDisruptionBudget: {minAvailable: 60%}}", want: "min 60%, max <nil>"},
		{tier: TierStorage, spec: withPool + "}", want: "min <nil>, max 1"},
		{tier: TierStorage, spec: withPool + "podDisruptionBudget: {}}", want: "min 4, max <nil>"},
		{tier: TierStorage, spec: withPool + "podDisruptionBudget: {minAvailable: 50%}}", want: "min 3, max <nil>"},
	} {
		got := "none"
		if budget := DisruptionBudget(parse[v1beta2.GarageCluster](t, test.spec), test.tier, 5); budget != nil {
			got = fmt.Sprintf("min %v, max %v", budget.MinAvailable, budget.MaxUnavailable)
		}
		if got != test.want {
			t.Errorf("the %s budget of {%s} is %s, want %s", test.tier, test.spec, got, test.want)
		}
	}
}

func TestAGarageNodesSettingsReachItsConfigurationAndItsPod(t *testing.T) {
	cluster := parse[v1beta2.GarageCluster](t, "")
	m := NodeMember(parse[v1beta1.GarageNode](t, `imagePullPolicy: Never, securityContext: {runAsGroup: 7},
  topologySpreadConstraints: [{topologyKey: rack}], network: {rpcPublicAddr: 'a.test:1'},
  storage: {dataFsync: false, metadata: {type: EmptyDir}, data: {type: EmptyDir, size: 2Gi}}`), true)

	config := testenv.Must(m.Config(cluster, Credentials{}, &corev1.Service{}))(t)
	expectParts(t, string(config.SecretData[configFile]), "data_fsync = false", "metadata_fsync = true", "'a.test:1'")
	pod := testenv.Must(yaml.Marshal(testenv.Must(m.PodTemplate(cluster, Defaults{}, config.Name))(t)))(t)
	expectParts(t, string(pod),
		"imagePullPolicy: Never", "runAsGroup: 7", "topologyKey: rack", "emptyDir: {}", "sizeLimit: 2Gi")
}

func TestAPoolHasSeparateDirectoriesForEachEngine(t *testing.T) {
	cluster := parse[v1beta2.GarageCluster](t, "database: {engine: lmdb}")
	config := testenv.Must(PoolConfig(cluster, "disks", Credentials{}, ""))(t)
	expectParts(t, config.ConfigMapData[configFile], metadataDir+"/lmdb'", dataDir+"/lmdb'")
}

func TestAPoolMembersAddressIsFoundInItsTags(t *testing.T) {
	pool := v1beta2.NodeLocalPool{Network: v1beta2.PoolNetwork{RPCPublicAddrTemplate: "{nodeName}.test:1"}}
	layout := admin.Layout{Roles: []admin.Role{{ID: "a", Tags: PoolTags(pool, "host")}, {ID: "b"}}}
	if a, b := TaggedAddress(layout, "a"), TaggedAddress(layout, "b"); a != "host.test:1" || b != "" {
		t.Errorf("got the addresses %q and %q", a, b)
	}
}

func TestExposeUndoesOnlyWhatTheSpecSet(t *testing.T) {
	mine := map[string]string{"mine": "kept"}
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Annotations: mine},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort},
	}
	untouched := service.DeepCopy()
	Expose(service, nil)
	if diff := cmp.Diff(untouched, service); diff != "" {
		t.Errorf("without an exposure (-want +got):\n%s", diff)
	}

	added := v1beta2.ServiceMeta{Labels: map[string]string{"a": "b"}, Annotations: map[string]string{"c": "d"}}
	Expose(service, &v1beta2.Service{Type: corev1.ServiceTypeLoadBalancer, ServiceMeta: added})
	expectParts(t, string(testenv.Must(yaml.Marshal(service))(t)), "a: b", "c: d", "mine: kept", "type: LoadBalancer")

	Expose(service, nil)
	if len(service.Labels) > 0 || !cmp.Equal(service.Annotations, mine) || service.Spec.Type != "ClusterIP" {
		t.Errorf("the exposure was not undone: %+v", service)
	}
}
