package validation

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// specDefaults are the defaults that the CRD would fill in.
const specDefaults = `{layoutPolicy: Auto, replication: {factor: 3},
  network: {rpcBindPort: 3901}, s3Api: {bindPort: 3900}, admin: {bindPort: 3903}}`

// parseCluster returns a GarageCluster with the given spec fields, which are YAML, merged into specDefaults.
func parseCluster(t *testing.T, fields string) *v1beta2.GarageCluster {
	t.Helper()
	// This type has no UnmarshalJSON method, which would reset the defaults.
	type mergeableSpec v1beta2.GarageClusterSpec
	var spec mergeableSpec
	testenv.Check(t, yaml.UnmarshalStrict([]byte(specDefaults), &spec))
	testenv.Check(t, yaml.UnmarshalStrict([]byte("{"+fields+"}"), &spec))
	return &v1beta2.GarageCluster{Spec: v1beta2.GarageClusterSpec(spec)}
}

func TestClusterNamesTheInvalidField(t *testing.T) {
	const (
		storage   = "storage: {replicas: 3}, "
		connectTo = "connectTo: {adminApiEndpoint: 'http://garage.test'}, "
		ssd       = "{matchLabels: {disk: ssd}}"
	)
	pool := func(selector, dataPath string) string {
		return fmt.Sprintf(`storage: {nodeLocalPools: [{name: disks, capacity: 1Gi, selector: %s,
  metadata: {hostPath: /a}, data: {hostPath: %s}}]}`, selector, dataPath)
	}
	remote := func(zone, endpoint string) string {
		const format = "remoteClusters: [{name: other, zone: %s, connection: {adminApiEndpoint: '%s'}}]"
		return storage + fmt.Sprintf(format, zone, endpoint)
	}

	tests := []struct {
		name string
		spec string
		// wantCause is a part of the message. It is empty for a valid spec.
		wantCause string
	}{
		{name: "a storage tier", spec: storage},
		{name: "an external Garage", spec: connectTo},
		{name: "a manual layout", spec: "layoutPolicy: Manual"},
		{name: "a pool", spec: pool(ssd, "/ab")},
		{name: "a remote cluster", spec: remote("west", "https://west.test")},
		{name: "gateways that join a Garage", spec: "gateway: {}, network: {bootstrapPeers: ['id@a.test:1']}"},
		{name: "an address for each node", spec: storage + "network: {rpcPublicAddr: 'a{ordinal}.test:1'}"},

		{name: "no storage", wantCause: "nowhere to store"},
		{name: "only gateways", spec: "gateway: {}", wantCause: "nowhere to store"},
		{name: "too few replicas", spec: "storage: {replicas: 2}", wantCause: "spec.storage.replicas is 2"},
		{name: "only one emptyDir", spec: "storage: {replicas: 3, data: {type: EmptyDir}}", wantCause: "data.type"},
		{name: "a size in millibytes", spec: storage + "gateway: {metadata: {size: 500m}}", wantCause: "is 500m"},
		{name: "Garage 1", spec: storage + "image: 'dxflrs/garage:v1.1.0'", wantCause: "Garage 1"},
		{name: "a manual layout with storage", spec: storage + "layoutPolicy: Manual", wantCause: "Remove spec.storage"},
		{name: "a port used twice", spec: storage + "admin: {bindPort: 3900}", wantCause: "ports must differ"},
		{name: "a shared address", spec: storage + "network: {rpcPublicAddr: 'a.test:1'}", wantCause: "{ordinal}"},
		{name: "an external Garage with gateways", spec: connectTo + "gateway: {}", wantCause: "spec.gateway"},
		{
			name:      "an external Garage with a metrics token",
			spec:      connectTo + "admin: {metricsTokenSecretRef: {name: a}}",
			wantCause: "spec.admin.metricsTokenSecretRef",
		},
		{name: "a shared zone", spec: remote("default", "https://west.test"), wantCause: `zone is "default"`},
		{name: "a remote without a URL", spec: remote("west", "west"), wantCause: "is not a URL"},
		{name: "a remote with credentials", spec: remote("west", "https://a:b@west.test"), wantCause: "is not a URL"},
		{name: "an empty pool selector", spec: pool("{}", "/b"), wantCause: "selector is empty"},
		{name: "nested host paths", spec: pool(ssd, "/a/b"), wantCause: "within the other"},
		{name: "a relative host path", spec: pool(ssd, "b"), wantCause: "absolute"},
		{name: "a host path with dots", spec: pool(ssd, "/c/../b"), wantCause: "absolute"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) { expectCause(t, Cluster(parseCluster(t, test.spec)), test.wantCause) })
	}
}

func TestClusterNamesTheInvalidSetting(t *testing.T) {
	const (
		storage = "storage: {replicas: 3}, "
		edge    = "gateway: {replicas: 2}, connectTo: {clusterRef: {name: a}}, "
		pool    = "storage: {nodeLocalPools: [{name: a, capacity: 1Gi, selector: {matchLabels: {a: b}}, " +
			"metadata: {hostPath: /a}, data: {hostPath: /b}, %s}]}"
	)
	for _, test := range []struct{ spec, wantCause string }{
		{spec: edge},
		{spec: "storage: {replicas: 3, metadata: {type: EmptyDir}, data: {type: EmptyDir}}"},
		{spec: "storage: {replicas: 0, layoutPolicy: Manual}"},
		{spec: storage + "publicEndpoint: {type: LoadBalancer, loadBalancer: {perNode: true}}"},

		{spec: "connectTo: {clusterRef: {name: a}}", wantCause: "Set spec.gateway"},
		{spec: "connectTo: {adminApiEndpoint: a, rpcSecretRef: {name: a}}", wantCause: "Remove spec.connectTo.rpcSecretRef"},
		{
			spec:      "storage: {metadata: {type: EmptyDir}, data: {type: EmptyDir}}, network: {bootstrapPeers: [a]}",
			wantCause: "spec.storage.metadata.type is EmptyDir",
		},
		{spec: edge + storage, wantCause: "spec.storage is not supported"},
		{spec: "connectTo: {adminApiEndpoint: a}, webApi: {}", wantCause: "spec.webApi"},
		{spec: storage + "gateway: {replicas: 2, rpcPublicAddr: 'a.test:1'}", wantCause: "spec.gateway.rpcPublicAddr"},
		{spec: storage + "gateway: {metadata: {type: EmptyDir, storageClassName: a}}", wantCause: "storageClassName"},
		{spec: storage + "gateway: {podDisruptionBudget: {minAvailable: most}}", wantCause: "podDisruptionBudget"},
		{spec: storage + "publicEndpoint: {type: LoadBalancer}", wantCause: "perNode"},
		{spec: storage + "publicEndpoint: {type: NodePort}", wantCause: "externalAddresses"},
		{spec: storage + "webApi: {bindPort: 3900}", wantCause: "spec.webApi.bindPort"},
		{spec: storage + "deletionPolicy: Drain", wantCause: "spec.deletionPolicy"},
		{spec: storage + "layoutManagement: {autoApply: false}", wantCause: "autoApply"},
		{spec: storage + "replication: {zoneRedundancyMode: AtLeast}", wantCause: "zoneRedundancyMinZones"},
		{spec: storage + "zoneFrom: {nodeLabel: a}, remoteClusters: [{name: a}]", wantCause: "spec.zoneFrom"},
		{spec: "storage: {replicas: 3, layoutPolicy: Manual}", wantCause: "replicas to 0"},
		{spec: fmt.Sprintf(pool, "podTemplate: {priorityClassName: system-node-critical}"), wantCause: "priorityClassName"},
		{spec: fmt.Sprintf(pool, "network: {rpcPublicAddrTemplate: 'a.test:1'}"), wantCause: "{nodeName}"},
	} {
		t.Run(test.spec, func(t *testing.T) { expectCause(t, Cluster(parseCluster(t, test.spec)), test.wantCause) })
	}
}

// expectCause checks that err is InvalidSpec with a message that contains wantCause, or nil if that is empty.
func expectCause(t *testing.T, err *reasons.ConditionError, wantCause string) {
	t.Helper()
	if wantCause == "" {
		if err != nil {
			t.Errorf("the valid spec was rejected: %v", err)
		}
		return
	}
	if err == nil || err.Reason != reasons.InvalidSpec || !strings.Contains(err.Message, wantCause) {
		t.Errorf("got %#v, want InvalidSpec with %q", err, wantCause)
	}
}
