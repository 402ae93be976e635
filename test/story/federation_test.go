package story

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// site is a Kubernetes cluster with one Garage node, which node ports lead to.
type site struct {
	*sandbox
	garage *v1beta2.GarageCluster
}

func (s *site) federate(other *site) {
	service := func(name string, port, nodePort int, selector string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {name: outside-%s}, spec: {type: NodePort, publishNotReadyAddresses: true, selector: {garage.rajsingh.info/%s}, ports: [{port: %d, nodePort: %d}]}}\n",
			name, selector, port, nodePort)
	}
	s.AddYAML(s.t, "default", fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: shared}, stringData: {rpc-secret: %s, admin-token: token}}\n", strings.Repeat("ab", 32))+
		service("s3", 3900, 30900, "cluster: garage")+service("admin", 3903, 30903, "cluster: garage")+
		service("rpc-0", 3901, 30910, "node: garage-storage-0")+service("rpc-1", 3901, 30911, "node: garage-storage-1"))
	s.garage = harness.Garage[v1beta2.GarageCluster](s.t, s.Cluster, "default", "garage", fmt.Sprintf(`zone: %s, replication: {factor: 2}, storage: {replicas: 1},
  network: {rpcSecretRef: {name: shared}, rpcPublicAddr: "%s:3091{ordinal}"}, admin: {adminTokenSecretRef: {name: shared}},
  remoteClusters: [{name: %s, zone: %[3]s, connection: {adminApiEndpoint: "http://%s:30903"}}]`, s.name, s.ip, other.name, other.ip))
}

func (s *site) await(condition, reason, part string) {
	s.t.Helper()
	s.AwaitCondition(s.t, s.garage, condition, reason, part)
}

func (s *site) settled(nodes int32, version int64) {
	s.t.Helper()
	testenv.Within(s.t, 2*testenv.Timeout, func() error {
		if err := s.Has(s.t, s.garage, "Ready", "Reconciled", ""); err != nil || s.garage.Status.Health.StorageNodesUp == nodes && s.garage.Status.LayoutVersion == version {
			return err
		}
		return fmt.Errorf("%s has layout %d and %+v", s.name, s.garage.Status.LayoutVersion, s.garage.Status.Health)
	})
}

func TestTwoKubernetesClustersShareOneGarage(t *testing.T) {
	east, west := &site{sandbox: newSandbox(t, "east")}, &site{sandbox: newSandbox(t, "west")}
	for _, s := range []*site{east, west} {
		s.start("deploy/demo/demo.sh up --set store.enabled=true --set-json 'store.extraArgs=[\"--poll=2s\"]'")
	}
	east.run("deploy/sandbox/sandbox.sh join west")

	// Neither has enough nodes alone.
	west.federate(east)
	west.await(v1beta2.ConditionFederationReady, "AdminAPIUnreachable", "The remote cluster east")
	east.federate(west)
	east.settled(2, 1)
	west.settled(2, 1)

	harness.Garage[v1beta1.GarageBucket](t, east.Cluster, "default", "files", "clusterRef: {name: garage}")
	key := harness.Garage[v1beta1.GarageKey](t, east.Cluster, "default", "app", "clusterRef: {name: garage}, bucketPermissions: [{bucketRef: {name: files}, read: true, write: true}]")
	east.AwaitReady(t, key)
	secret := east.Secret(t, "default", "app")
	crosses := func(from, to *site) {
		t.Helper()
		name, data := rand.Text(), bytes.Repeat([]byte(rand.Text()), 1000)
		testenv.Eventually(t, func() error {
			return harness.NewS3(secret, "http://"+from.ip+":30900").Put(t.Context(), "files", name, data)
		})
		if got := testenv.Must(harness.NewS3(secret, "http://"+to.ip+":30900").Read(t.Context(), "files", name))(t); !bytes.Equal(got, data) {
			t.Errorf("%s read %d other bytes", to.name, len(got))
		}
	}
	crosses(east, west)
	crosses(west, east)

	// East applies what west stages.
	testenv.Check(t, west.Merge(t, west.garage, "storage: {replicas: 2}"))
	west.settled(3, 2)
	east.settled(3, 2)

	// This rollout cannot end, since its pod fits no node. Connecting goes on, and the layout waits.
	testenv.Check(t, west.Merge(t, west.garage, "storage: {resources: {requests: {cpu: 999}}}"))
	west.await(v1beta2.ConditionStorageRolloutReady, "Waiting", "not scheduled")
	testenv.Check(t, west.Merge(t, west.garage, "storage: {replicas: 1}"))
	west.await(v1beta2.ConditionLayoutApplied, "Waiting", "does not change during a rollout")
	west.await(v1beta2.ConditionFederationReady, "Connected", "")
	west.Annotate(t, west.garage, v1beta2.ConnectNodesAnnotation, fmt.Sprintf("%s@%s:30910", east.garage.Status.Nodes[0].NodeID, east.ip))
	west.AwaitField(t, harness.Named(v1beta2.GroupVersion.String(), "GarageCluster", "default", "garage"), "metadata.annotations", "<nil>")
	if west.await(v1beta2.ConditionStorageRolloutReady, "Waiting", ""); west.garage.Status.LayoutVersion != 2 {
		t.Errorf("the layout has changed during the rollout, to %d", west.garage.Status.LayoutVersion)
	}
	testenv.Check(t, west.Merge(t, west.garage, "storage: {resources: null}"))
	west.settled(2, 3)
	east.settled(2, 3)
	crosses(west, east)
}
