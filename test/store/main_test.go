// Package store tests the store add-on against a real API server and a real Garage, which it is
// given by connectTo. The clusters that it runs itself are tested on the real node, in e2e.
package store

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// cluster is shared. A test that disturbs it does not call t.Parallel, and so has it to itself.
var cluster *rig.Rig

func TestMain(m *testing.M) {
	rig.Main(m, &cluster, func() error {
		return cluster.StartWebhookAddon(harness.ReleaseNamespace, "store", []string{"--poll=1s", "--retry=200ms"})
	})
}

// site is a namespace with a GarageCluster "garage", whose admin API is behind a stand-in for a network that fails.
type site struct {
	*testing.T
	namespace, admin string
	cluster          *v1beta2.GarageCluster

	// intercept, if set, gets each of Garage's answers, and drops it by returning an error.
	intercept atomic.Pointer[func(call string) error]
	mu        sync.Mutex
	calls     []string
}

func newSite(t *testing.T) *site {
	s := &site{T: t, namespace: cluster.Namespace(t)}
	var endpoint string
	endpoint, s.admin = garage.StartWithAdmin(t, "127.0.0.1")
	proxy := httputil.NewSingleHostReverseProxy(testenv.Must(url.Parse(s.admin))(t))
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy.ModifyResponse = func(answer *http.Response) error {
		call := path.Base(answer.Request.URL.Path)
		s.mu.Lock()
		s.calls = append(s.calls, answer.Request.Method+" "+call)
		s.mu.Unlock()
		if intercept := s.intercept.Load(); intercept != nil {
			return (*intercept)(call)
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	cluster.Add(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "admin"}, StringData: map[string]string{"admin-token": garage.AdminToken + "\n"}})
	s.cluster = harness.Garage[v1beta2.GarageCluster](t, cluster.Cluster, s.namespace, "garage", fmt.Sprintf(
		"s3Api: {region: %s}, connectTo: {adminApiEndpoint: '%s/', s3Endpoint: '%s', adminTokenSecretRef: {name: admin}}", garage.Region, server.URL, endpoint))
	cluster.AwaitReady(t, s.cluster)
	return s
}

// tenant is a namespace whose objects refer to a site's cluster.
type tenant struct {
	*site
	namespace string
}

func (s *site) home() tenant  { return tenant{s, s.namespace} }
func (s *site) guest() tenant { return tenant{s, cluster.Namespace(s.T)} }

func (t tenant) spec(rest string) string {
	return fmt.Sprintf("clusterRef: {name: garage, namespace: %s}, %s", t.site.namespace, rest)
}

func (t tenant) bucket(name, spec string) *v1beta1.GarageBucket {
	return harness.Garage[v1beta1.GarageBucket](t.T, cluster.Cluster, t.namespace, name, t.spec(spec))
}

func (t tenant) key(name, spec string) *v1beta1.GarageKey {
	return harness.Garage[v1beta1.GarageKey](t.T, cluster.Cluster, t.namespace, name, t.spec(spec))
}

func (t tenant) token(name string) *v1beta1.GarageAdminToken {
	return harness.Garage[v1beta1.GarageAdminToken](t.T, cluster.Cluster, t.namespace, name, t.spec(""))
}

func (t tenant) grant(name, spec string) *v1beta1.GarageReferenceGrant {
	return harness.Garage[v1beta1.GarageReferenceGrant](t.T, cluster.Cluster, t.namespace, name, spec)
}

// s3 waits for a key, and returns a client that has only its Secret.
func (s *site) s3(key *v1beta1.GarageKey) harness.S3 {
	s.Helper()
	cluster.AwaitReady(s.T, key)
	return harness.NewS3(cluster.Secret(s.T, key.Namespace, key.Status.SecretRef.Name), "")
}

// ask calls Garage itself, with a body for a POST, and returns the status.
func (s *site) ask(token, call, body string, answer any) int {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request := testenv.Must(http.NewRequest(method, s.admin+"/v2/"+call, strings.NewReader(body)))(s.T)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	testenv.Check(s.T, err)
	defer response.Body.Close()
	if answer != nil {
		testenv.Check(s.T, json.NewDecoder(response.Body).Decode(answer))
	}
	return response.StatusCode
}

// count returns the length of one of Garage's lists, without the one entry that each starts with.
func (s *site) count(call string) int {
	var list []struct{}
	s.ask(garage.AdminToken, call, "", &list)
	return len(list) - 1
}

// refused checks that S3 said no, with a part of its answer.
func refused(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want %s", err, part)
	}
}
