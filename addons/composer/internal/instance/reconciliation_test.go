package instance

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/cluster"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// versionReader finds every object, with one resource version.
type versionReader struct {
	client.Reader
	resourceVersion string
}

func (r versionReader) Get(_ context.Context, _ client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	object.SetResourceVersion(r.resourceVersion)
	return nil
}

func TestANewInstanceIsNotInstalledFromAStaleDefinition(t *testing.T) {
	cached := &v1alpha1.CompositionDefinition{
		ObjectMeta: metav1.ObjectMeta{ResourceVersion: "1"},
		Status:     v1alpha1.DefinitionStatus{APIVersion: "composition.krateo.io/v1-0-0", Resource: "webapps"},
	}

	for _, tc := range []struct {
		name          string
		status        string
		latestVersion string
		wantReconcile bool
	}{
		{name: "a new instance and a current cache", latestVersion: "1", wantReconcile: true},
		{name: "a new instance and a stale cache", latestVersion: "2"},
		{name: "an installed instance", status: "helmChartVersion: 1.0.0", latestVersion: "2", wantReconcile: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			instance := &unstructured.Unstructured{Object: composertest.Map(t, `{
  apiVersion: composition.krateo.io/v1-0-0, kind: WebApp,
  metadata: {namespace: team, name: shop}, status: {`+tc.status+`}}`)}
			instances := fake.NewSimpleDynamicClient(runtime.NewScheme(), instance)
			r := &Reconciler{
				Cluster:  &cluster.Cluster{Client: cluster.Client{Interface: instances, Config: &rest.Config{}}},
				uncached: versionReader{resourceVersion: tc.latestVersion},
				watches:  &watches{instanceKinds: map[string]instanceWatch{"webapps": {definition: cached}}},
			}

			rc := testenv.Must(r.load(t.Context(), Key{Resource: "webapps", Namespace: "team", Name: "shop"}))(t)
			if got := rc != nil; got != tc.wantReconcile {
				t.Errorf("load started a reconciliation: %t, want %t", got, tc.wantReconcile)
			}
		})
	}
}
