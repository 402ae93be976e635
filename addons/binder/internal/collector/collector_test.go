package collector

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

var databases = meta.Resource{Group: "example.com", Version: "v1", Kind: "Database", Resource: "databases"}

// collectDatabase collects a Database with the given annotations. Its status refers to a ConfigMap.
func collectDatabase(t *testing.T, annotations map[string]string) (Service, error) {
	database := &unstructured.Unstructured{Object: map[string]any{
		"kind":   "Database",
		"status": map[string]any{"port": int64(5432), "config": "settings", "missing": "absent"},
	}}
	database.SetAnnotations(annotations)
	configMap := &unstructured.Unstructured{Object: map[string]any{
		"kind":       "ConfigMap",
		"data":       map[string]any{"user": "app"},
		"binaryData": map[string]any{"ca": "UEVN"},
	}}

	get := func(_ context.Context, resource meta.Resource, name string) (*unstructured.Unstructured, error) {
		switch {
		case resource == databases:
			return database, nil
		case resource == ConfigMaps && name == "settings":
			return configMap, nil
		default:
			return nil, apierrors.NewNotFound(apiresource.GroupResource(resource), name)
		}
	}
	return Collector{GetAsAuthor: get}.Collect(t.Context(), databases, "db")
}

func TestAnnotationsSelectValues(t *testing.T) {
	const fromConfigMap = "path={.status.config},objectType=ConfigMap"
	tests := []struct {
		name        string
		annotations map[string]string
		want        Values
	}{{
		name:        "a field",
		annotations: map[string]string{"service.binding/p": "path={.status.port}"},
		want:        Values{"p": "5432"},
	}, {
		name:        "without a key, the field names the value",
		annotations: map[string]string{"service.binding": "path={.status.port}"},
		want:        Values{"port": "5432"},
	}, {
		name:        "sourceKey selects one entry",
		annotations: map[string]string{"service.binding/name": fromConfigMap + ", sourceKey=user"},
		want:        Values{"name": "app"},
	}, {
		name:        "the key selects an entry of the same name",
		annotations: map[string]string{"service.binding/user": fromConfigMap},
		want:        Values{"user": "app"},
	}, {
		name:        "any other key prefixes all entries",
		annotations: map[string]string{"service.binding/db": fromConfigMap},
		want:        Values{"db_user": "app", "db_ca": "PEM"},
	}}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			service, err := collectDatabase(t, tc.annotations)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tc.want, service.Values); diff != "" {
				t.Errorf("values (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAServiceWithoutUsableDataIsRejected(t *testing.T) {
	tests := []struct {
		name       string
		annotation string
		wantCause  string
	}{
		{name: "no annotation", wantCause: "provides no values"},
		{name: "a missing field", annotation: "path={.status.gone}", wantCause: ".status.gone"},
		{name: "not a scalar", annotation: "path={.status}", wantCause: "no single value"},
		{name: "an unknown option", annotation: "path={.status.port},elementType=map", wantCause: "elementType"},
		{name: "sourceKey alone", annotation: "path={.status.port},sourceKey=k", wantCause: "requires objectType"},
		{name: "a missing object", annotation: "path={.status.missing},objectType=Secret", wantCause: "Secret absent"},
		{name: "a missing key", annotation: "path={.status.config},objectType=ConfigMap,sourceKey=k", wantCause: "no key k"},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			annotations := map[string]string{}
			if tc.annotation != "" {
				annotations["service.binding/a"] = tc.annotation
			}

			_, err := collectDatabase(t, annotations)
			if reasons.Of(err) != reasons.NoBindingData || !strings.Contains(err.Error(), tc.wantCause) {
				t.Errorf("got error %v, want reason NoBindingData and %q", err, tc.wantCause)
			}
		})
	}
}
