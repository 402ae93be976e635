package store

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestACrashAfterGarageHasActedMakesNoSecondOne(t *testing.T) {
	s, operator := newSite(t).home(), cluster.Services["store"]
	crash := func(after, list string, add func() harness.GarageObject) {
		acted, killed := make(chan struct{}), make(chan struct{})
		s.intercept.Store(new(func(call string) error {
			if call != after {
				return nil
			}
			s.intercept.Store(nil)
			close(acted)
			<-killed
			return errors.New("the caller has died")
		}))
		object := add()
		<-acted
		operator.Kill()
		close(killed)
		testenv.Check(t, operator.Start())
		if cluster.AwaitReady(t, object); s.count(list) != 1 {
			t.Errorf("after %s there are %d", after, s.count(list))
		}
	}
	crash("CreateBucket", "ListBuckets", func() harness.GarageObject { return s.bucket("files", "") })
	crash("ImportKey", "ListKeys", func() harness.GarageObject { return s.key("app", readWrite) })
	crash("CreateAdminToken", "ListAdminTokens", func() harness.GarageObject { return s.token("tool") })
	testenv.Check(t, harness.NewS3(cluster.Secret(t, s.namespace, "app"), "").Put(t.Context(), "files", "a", nil))
	if status := s.ask(cluster.Secret(t, s.namespace, "tool")["admin-token"], "ListBuckets", "", nil); status != http.StatusOK {
		t.Errorf("the token gets %d", status)
	}
}

func TestSteadyStateWritesNothing(t *testing.T) {
	site := newSite(t)
	s, guest := site.home(), site.guest()
	grant := s.grant("guests", "from: [{kind: GarageKey, namespace: "+guest.namespace+"}]")
	cluster.AwaitReady(t, s.bucket("files", "quotas: {maxSize: 1Gi}, keyPermissions: [{keyRef: {name: app}, owner: true}]"),
		s.key("app", readWrite+", expiresAt: '2099-01-01T00:00:00.25Z'"), s.token("tool"), guest.key("far", ""))
	cluster.AwaitReason(t, guest.bucket("refused", ""), notGranted, "")
	awaitUsers(t, grant, "GarageKey/far ")

	// A restart, and then three more looks at the cluster.
	looked := func() (calls []string) {
		site.mu.Lock()
		site.calls = nil
		site.mu.Unlock()
		testenv.Eventually(t, func() error {
			site.mu.Lock()
			defer site.mu.Unlock()
			if calls = slices.Clone(site.calls); strings.Count(fmt.Sprint(calls), "GetClusterHealth") < 4 {
				return fmt.Errorf("the calls are %v", calls)
			}
			return nil
		})
		return calls
	}
	looked()
	before := testenv.Must(cluster.ControlPlane.Writes())(t)
	testenv.Check(t, errors.Join(cluster.Services["store"].Stop(), cluster.Services["store"].Start()))
	calls := fmt.Sprint(looked())
	if writes := testenv.Must(cluster.ControlPlane.Writes())(t)[len(before):]; len(writes) > 0 || strings.Contains(calls, "POST") || !strings.Contains(calls, "GetKeyInfo") {
		t.Errorf("it wrote %v, and called %v", writes, calls)
	}
}

func TestAnAdminAPIThatIsAwayIsNeverHealthy(t *testing.T) {
	t.Parallel()
	s := newSite(t).home()
	bucket := s.bucket("files", "")
	if cluster.AwaitReady(t, bucket); s.cluster.Status.Health.Status != "healthy" {
		t.Errorf("the health is %+v", s.cluster.Status.Health)
	}
	s.intercept.Store(new(func(string) error { return errors.New("cut") }))
	cluster.AwaitCondition(t, s.cluster, v1beta2.ConditionClusterHealthy, "AdminAPIUnreachable", "does not answer")
	if s.cluster.Status.Health != nil {
		t.Errorf("the health is %+v", s.cluster.Status.Health)
	}
	cluster.AwaitReason(t, bucket, "AdminAPIUnreachable", "")
	cluster.Remove(t, bucket)
	cluster.AwaitReason(t, bucket, "AdminAPIUnreachable", "")

	s.intercept.Store(nil)
	cluster.AwaitReady(t, s.cluster)
	cluster.AwaitGone(t, bucket)

	testenv.Check(t, cluster.Merge(t, s.cluster, "connectTo: {adminTokenSecretRef: {key: absent}}"))
	cluster.AwaitReason(t, s.cluster, "SecretInvalid", "absent")
	testenv.Check(t, cluster.Merge(t, s.cluster, "connectTo: {adminApiEndpoint: 'http://me:"+garage.AdminToken+"@127.0.0.1'}"))
	if cluster.AwaitReason(t, s.cluster, "InvalidSpec", "adminApiEndpoint"); strings.Contains(fmt.Sprint(s.cluster.Status), garage.AdminToken) {
		t.Errorf("the status is %+v", s.cluster.Status)
	}
}
