package story

import (
	"bytes"
	"crypto/rand"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const bucketName = "files"

func TestTwoKubernetesClustersShareOneGarage(t *testing.T) {
	east := &site{sandbox: newSandbox(t, "east")}
	west := &site{sandbox: newSandbox(t, "west")}
	for _, s := range []*site{east, west} {
		s.start(`deploy/demo/demo.sh up --set store.enabled=true --set-json 'store.extraArgs=["--poll=2s"]'`)
	}
	east.run("deploy/sandbox/sandbox.sh join west")

	// Each site has one Garage node and the replication factor is two, so neither site can be ready alone.
	west.federateWith(east)
	west.awaitCondition(v1beta2.ConditionFederationReady, "AdminAPIUnreachable", "The remote cluster east")
	east.federateWith(west)
	east.awaitLayout(layout{version: 1, nodes: 2})
	west.awaitLayout(layout{version: 1, nodes: 2})

	credentials := createBucketAndKey(t, east)
	checkReplication(t, credentials, east, west)
	checkReplication(t, credentials, west, east)

	// West stages a layout with one more node, and east applies it.
	west.patchSpec("storage: {replicas: 2}")
	west.awaitLayout(layout{version: 2, nodes: 3})
	east.awaitLayout(layout{version: 2, nodes: 3})

	// This rollout cannot finish, because no node has enough CPU for the pod. The scale-down must wait for it.
	west.patchSpec("storage: {resources: {requests: {cpu: 999}}}")
	// One of west's two nodes has its turn to restart within two minutes.
	testenv.Within(t, 2*time.Minute+testenv.Timeout, func() error {
		return west.Has(t, west.garage, v1beta2.ConditionStorageRolloutReady, "Waiting", "not scheduled")
	})
	west.patchSpec("storage: {replicas: 1}")
	west.awaitCondition(v1beta2.ConditionLayoutApplied, "Waiting", "does not change during a rollout")

	// The operator still connects nodes during the rollout.
	west.awaitCondition(v1beta2.ConditionFederationReady, "Connected", "")
	west.connectToFirstNodeOf(east)
	west.awaitCondition(v1beta2.ConditionStorageRolloutReady, "Waiting", "")
	if version := west.garage.Status.LayoutVersion; version != 2 {
		t.Errorf("the layout changed to version %d during the rollout", version)
	}

	// Once the rollout can finish, the scale-down is applied.
	west.patchSpec("storage: {resources: null}")
	west.awaitLayout(layout{version: 3, nodes: 2})
	east.awaitLayout(layout{version: 3, nodes: 2})
	checkReplication(t, credentials, west, east)
}

// createBucketAndKey returns the Secret data of a key that can read and write the bucket.
func createBucketAndKey(t *testing.T, s *site) map[string]string {
	t.Helper()
	harness.Garage[v1beta1.GarageBucket](t, s.Cluster, namespace, bucketName, "clusterRef: {name: garage}")
	key := harness.Garage[v1beta1.GarageKey](t, s.Cluster, namespace, "app", `
  clusterRef: {name: garage},
  bucketPermissions: [{bucketRef: {name: `+bucketName+`}, read: true, write: true}]`)
	s.AwaitReady(t, key)
	return s.Secret(t, namespace, "app")
}

// checkReplication writes an object through one site, and reads it back through the other.
func checkReplication(t *testing.T, credentials map[string]string, from, to *site) {
	t.Helper()
	key := rand.Text()
	want := bytes.Repeat([]byte(rand.Text()), 1000)

	testenv.Eventually(t, func() error {
		return from.s3Client(credentials).Put(t.Context(), bucketName, key, want)
	})
	got := testenv.Must(to.s3Client(credentials).Read(t.Context(), bucketName, key))(t)
	if !bytes.Equal(got, want) {
		t.Errorf("%s returned %d bytes that differ from those written to %s", to.name, len(got), from.name)
	}
}
