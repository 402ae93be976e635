package collector

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/addons/binder/internal/natscreds"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestATenantsScanOnTheBuiltInStoreNeedsNeitherAGrantNorASecret(t *testing.T) {
	scan := &unstructured.Unstructured{Object: map[string]any{
		"metadata": map[string]any{"namespace": "team", "name": "all"},
		"spec":     map[string]any{"target": map[string]any{"namespaces": []any{"team"}}},
	}}
	c := Collector{Binding: scan, Tenancy: Tenancy{Enabled: true}, NATS: &natscreds.Provider{}}

	values := testenv.Must(c.scanValues(t.Context(), scan))(t)
	if values["location"] != "catalog://sboms" || values["format"] != "cyclonedx-json" {
		t.Errorf("the values are %v", values)
	}
}
