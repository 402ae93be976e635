package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// crashAfter calls create, and kills the operator after Garage has handled a call to the endpoint
// but before the operator gets the response. It then restarts the operator and waits until the object is ready.
func (f *fixture) crashAfter(endpoint string, create func() harness.GarageObject) {
	f.Helper()
	handled := make(chan struct{})
	killed := make(chan struct{})
	f.intercept.Store(new(func(called string) error {
		if called != endpoint {
			return nil
		}
		f.intercept.Store(nil)
		close(handled)
		<-killed
		return errors.New("the operator was killed")
	}))

	object := create()
	<-handled
	operator := cluster.Services["store"]
	operator.Kill()
	close(killed)

	testenv.Check(f.T, operator.Start())
	cluster.AwaitReady(f.T, object)
}

func TestACrashAfterACreateCallLeavesNoDuplicateInGarage(t *testing.T) {
	owner := newFixture(t).owner()

	owner.crashAfter("CreateBucket", func() harness.GarageObject { return owner.addBucket("files", "") })
	owner.expectCreated("ListBuckets", 1)

	owner.crashAfter("ImportKey", func() harness.GarageObject { return owner.addKey("app", readWriteFiles) })
	owner.expectCreated("ListKeys", 1)

	owner.crashAfter("CreateAdminToken", func() harness.GarageObject { return owner.addAdminToken("tool") })
	owner.expectCreated("ListAdminTokens", 1)

	// The credentials in the Secrets work.
	s3Client := harness.NewS3(cluster.Secret(t, owner.namespace, "app"), "")
	testenv.Check(t, s3Client.Put(t.Context(), "files", "a", nil))
	token := cluster.Secret(t, owner.namespace, "tool")["admin-token"]
	if code := owner.callAdminAPI(token, "ListBuckets", "", nil); code != http.StatusOK {
		t.Errorf("a call with the admin token returned %d, want 200", code)
	}
}

// awaitHealthChecks waits for four more health checks, and returns every call that the operator made meanwhile.
func (f *fixture) awaitHealthChecks() []adminCall {
	f.Helper()
	start := len(f.recordedCalls())

	var calls []adminCall
	testenv.Eventually(f.T, func() error {
		calls = f.recordedCalls()[start:]
		if countCalls(calls, "GetClusterHealth") < 4 {
			return fmt.Errorf("got the calls %v, want four health checks", calls)
		}
		return nil
	})
	return calls
}

func countCalls(calls []adminCall, endpoint string) int {
	count := 0
	for _, call := range calls {
		if call.endpoint == endpoint {
			count++
		}
	}
	return count
}

func TestARestartInASteadyStateWritesNothing(t *testing.T) {
	f := newFixture(t)
	owner := f.owner()
	guest := f.newGuest()
	grant := owner.addGrant("guests", "from: [{kind: GarageKey, namespace: "+guest.namespace+"}]")
	cluster.AwaitReady(t,
		owner.addBucket("files", "quotas: {maxSize: 1Gi}, keyPermissions: [{keyRef: {name: app}, owner: true}]"),
		owner.addKey("app", readWriteFiles+", expiresAt: '2099-01-01T00:00:00.25Z'"),
		owner.addAdminToken("tool"),
		guest.addKey("remote", ""))
	cluster.AwaitReason(t, guest.addBucket("refused", ""), notGranted, "")
	awaitUsers(t, grant, "GarageKey/remote")
	f.awaitHealthChecks()
	writesBefore := testenv.Must(cluster.ControlPlane.Writes())(t)

	// The four health checks are the one at startup and three polls.
	testenv.Check(t, cluster.Services["store"].Stop())
	testenv.Check(t, cluster.Services["store"].Start())
	calls := f.awaitHealthChecks()

	writesAfter := testenv.Must(cluster.ControlPlane.Writes())(t)
	if writes := writesAfter[len(writesBefore):]; len(writes) > 0 {
		t.Errorf("the operator wrote to the API server: %v", writes)
	}
	for _, call := range calls {
		if call.method == http.MethodPost {
			t.Errorf("the operator wrote to Garage with %s", call.endpoint)
		}
	}
	if countCalls(calls, "GetKeyInfo") == 0 {
		t.Errorf("the operator did not check the keys; its calls were %v", calls)
	}
}

func TestAClusterWithAnUnreachableAdminAPIIsNeverHealthy(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	garageCluster := owner.garageCluster
	bucket := owner.addBucket("files", "")
	cluster.AwaitReady(t, bucket)
	if garageCluster.Status.Health.Status != "healthy" {
		t.Errorf("the health is %+v, want healthy", garageCluster.Status.Health)
	}

	// During an outage the health is unknown, and a deletion waits.
	owner.intercept.Store(new(func(string) error { return errors.New("the network is down") }))
	cluster.AwaitCondition(t, garageCluster, v1beta2.ConditionClusterHealthy, "AdminAPIUnreachable", "does not answer")
	if garageCluster.Status.Health != nil {
		t.Errorf("the health is %+v, want none", garageCluster.Status.Health)
	}
	cluster.AwaitReason(t, bucket, "AdminAPIUnreachable", "")
	cluster.Remove(t, bucket)
	cluster.AwaitReason(t, bucket, "AdminAPIUnreachable", "")

	owner.intercept.Store(nil)
	cluster.AwaitReady(t, garageCluster)
	cluster.AwaitGone(t, bucket)

	patchSpec(t, garageCluster, "connectTo: {adminTokenSecretRef: {key: absent}}")
	cluster.AwaitReason(t, garageCluster, "SecretInvalid", "absent")

	patchSpec(t, garageCluster, "connectTo: {adminApiEndpoint: 'http://me:"+garage.AdminToken+"@127.0.0.1'}")
	cluster.AwaitReason(t, garageCluster, "InvalidSpec", "adminApiEndpoint")
	status := testenv.Must(json.Marshal(garageCluster.Status))(t)
	if bytes.Contains(status, []byte(garage.AdminToken)) {
		t.Errorf("the status reveals the password in the URL: %s", status)
	}
}
