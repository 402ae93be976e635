// Package store tests the store add-on against a real API server, and a real Garage that it reaches through
// spec.connectTo. No pods run here. A stand-in runs a cluster with one node, and the end-to-end tests cover the rest.
package store

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// cluster is shared by all tests. A test that restarts the operator must not call t.Parallel.
var cluster *rig.Rig

func TestMain(m *testing.M) {
	rig.Main(m, &cluster, func() error {
		// COSI's CRDs are missing until the first test of the driver installs them.
		return cluster.StartWebhookAddon(harness.ReleaseNamespace, "store", []string{"--poll=1s", "--retry=200ms"},
			"--set", "store.cosi.enabled=true")
	})
}

// fixture is a running Garage, and a namespace with a GarageCluster named "garage" that connects to it.
// The operator reaches the admin API through a proxy, which records calls and can inject failures.
type fixture struct {
	*testing.T
	namespace     string
	garageCluster *v1beta2.GarageCluster
	// adminURL reaches the admin API without the proxy.
	adminURL string
	webURL   string

	// intercept, if set, runs after Garage has handled a call. If it returns an error, the proxy drops the response.
	intercept atomic.Pointer[func(endpoint string) error]
	mu        sync.Mutex
	calls     []adminCall
}

// adminCall is a call that the operator made to Garage's admin API.
type adminCall struct{ method, endpoint string }

func newFixture(t *testing.T) *fixture {
	s3URL, adminURL, webURL := garage.StartWithWeb(t, "127.0.0.1")
	f := &fixture{T: t, namespace: cluster.Namespace(t), adminURL: adminURL, webURL: webURL}
	proxyURL := f.startProxy()

	cluster.Add(t, newSecret(f.namespace, "admin", map[string]string{"admin-token": garage.AdminToken + "\n"}))
	spec := fmt.Sprintf(
		"s3Api: {region: %s}, connectTo: {adminApiEndpoint: '%s/', s3Endpoint: '%s', adminTokenSecretRef: {name: admin}}",
		garage.Region, proxyURL, s3URL)
	f.garageCluster = addGarageCluster(t, f.namespace, "garage", spec)
	cluster.AwaitReady(t, f.garageCluster)
	return f
}

func (f *fixture) startProxy() string {
	proxy := httputil.NewSingleHostReverseProxy(testenv.Must(url.Parse(f.adminURL))(f.T))
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy.ModifyResponse = func(response *http.Response) error {
		endpoint := path.Base(response.Request.URL.Path)
		f.recordCall(adminCall{method: response.Request.Method, endpoint: endpoint})
		if intercept := f.intercept.Load(); intercept != nil {
			return (*intercept)(endpoint)
		}
		return nil
	}

	server := httptest.NewServer(proxy)
	f.Cleanup(server.Close)
	return server.URL
}

func (f *fixture) recordCall(call adminCall) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, call)
}

func (f *fixture) recordedCalls() []adminCall {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.calls)
}

// tenant creates objects in one namespace. The objects refer to the fixture's GarageCluster.
// Its methods take a spec as the inside of a YAML flow mapping, such as "globalAlias: files".
type tenant struct {
	*fixture
	namespace string
}

// owner returns the tenant in the namespace of the GarageCluster.
func (f *fixture) owner() tenant { return tenant{fixture: f, namespace: f.namespace} }

// newGuest returns a tenant in a new namespace.
func (f *fixture) newGuest() tenant { return tenant{fixture: f, namespace: cluster.Namespace(f.T)} }

func (t tenant) withClusterRef(spec string) string {
	return fmt.Sprintf("clusterRef: {name: garage, namespace: %s}, %s", t.fixture.namespace, spec)
}

func (t tenant) addBucket(name, spec string) *v1beta1.GarageBucket {
	return harness.Garage[v1beta1.GarageBucket](t.T, cluster.Cluster, t.namespace, name, t.withClusterRef(spec))
}

func (t tenant) addKey(name, spec string) *v1beta1.GarageKey {
	return harness.Garage[v1beta1.GarageKey](t.T, cluster.Cluster, t.namespace, name, t.withClusterRef(spec))
}

func (t tenant) addAdminToken(name string) *v1beta1.GarageAdminToken {
	return harness.Garage[v1beta1.GarageAdminToken](t.T, cluster.Cluster, t.namespace, name, t.withClusterRef(""))
}

func (t tenant) addNode(name string) *v1beta1.GarageNode {
	spec := t.withClusterRef("zone: a, capacity: 1Gi")
	return harness.Garage[v1beta1.GarageNode](t.T, cluster.Cluster, t.namespace, name, spec)
}

func (t tenant) addGrant(name, spec string) *v1beta1.GarageReferenceGrant {
	return harness.Garage[v1beta1.GarageReferenceGrant](t.T, cluster.Cluster, t.namespace, name, spec)
}

func addGarageCluster(t *testing.T, namespace, name, spec string) *v1beta2.GarageCluster {
	return harness.Garage[v1beta2.GarageCluster](t, cluster.Cluster, namespace, name, spec)
}

// s3Client waits until a key is ready, and returns a client that is configured from the key's Secret alone.
func (f *fixture) s3Client(key *v1beta1.GarageKey) harness.S3 {
	f.Helper()
	cluster.AwaitReady(f.T, key)
	return harness.NewS3(cluster.Secret(f.T, key.Namespace, key.Status.SecretRef.Name), "")
}

// callAdminAPI calls Garage directly and returns the status code. It sends a POST if there is a body,
// and decodes the response into result unless result is nil.
func (f *fixture) callAdminAPI(token, endpoint, body string, result any) int {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request := testenv.Must(http.NewRequest(method, f.adminURL+"/v2/"+endpoint, strings.NewReader(body)))(f.T)
	request.Header.Set("Authorization", "Bearer "+token)

	response, err := http.DefaultClient.Do(request)
	testenv.Check(f.T, err)
	defer response.Body.Close()

	if result != nil {
		testenv.Check(f.T, json.NewDecoder(response.Body).Decode(result))
	}
	return response.StatusCode
}

// expectCreated checks the length of a list in Garage, without the bucket, key or token that Garage starts with.
func (f *fixture) expectCreated(listEndpoint string, want int) {
	f.Helper()
	var list []struct{}
	f.callAdminAPI(garage.AdminToken, listEndpoint, "", &list)
	if got := len(list) - 1; got != want {
		f.Errorf("%s returned %d created entries, want %d", listEndpoint, got, want)
	}
}

func newSecret(namespace, name string, data map[string]string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, StringData: data}
}

// deleteAndAwaitRestore deletes a Secret, and returns it once the operator has created it again.
func deleteAndAwaitRestore(t *testing.T, namespace, name string) *corev1.Secret {
	t.Helper()
	secret := newSecret(namespace, name, nil)
	cluster.Remove(t, secret)
	testenv.Eventually(t, func() error { return cluster.Get(t.Context(), client.ObjectKeyFromObject(secret), secret) })
	return secret
}

func deleteAndWait(t *testing.T, object client.Object) {
	t.Helper()
	cluster.Remove(t, object)
	cluster.AwaitGone(t, object)
}

func patchSpec(t *testing.T, object client.Object, spec string) {
	t.Helper()
	testenv.Check(t, cluster.Merge(t, object, spec))
}

// expectError checks that the message of err contains want.
func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one that contains %q", err, want)
	}
}
