package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestTheAPIServerRefusesAnExceptionThatCouldNotWork(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	text := testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "examples/exception.yaml")))(t)
	example := testenv.Must(harness.Decode(text))(t)[0]
	example.SetNamespace(cluster.Namespace(t))

	tests := []struct{ field, value, wantErr string }{
		{"package", "@babel/core", ""},
		{"package", "pkg:npm/lodash@4.17.20", ""},
		{"package", "lodash@4.17.20", "or a package URL"},
		{"package", "log4j-*", "no wildcards"},
		{"image", "reg.test:5000/shop/*", ""},
		{"image", "*@sha256:" + strings.Repeat("a", 64), ""},
		{"image", "web@sha256:abc", "whole digest"},
		{"advisory", "log4shell", "spec.advisory"},
		{"status", "fixed", "justification is only for not_affected"},
		{"expiresAt", "2030-01-01T00:00:00.5+02:00", ""},
		{"expiresAt", "2030-02-30T00:00:00Z", "spec.expiresAt"},
		// The format date-time accepts these, but the catalog could not decode them.
		{"expiresAt", "2030-01-01t00:00:00z", "spec.expiresAt"},
		{"expiresAt", "2030-01-01T00:00:00+99:00", "spec.expiresAt"},
	}
	for _, tt := range tests {
		object := example.DeepCopy()
		testenv.Check(t, unstructured.SetNestedField(object.Object, tt.value, "spec", tt.field))
		err := cluster.Create(t.Context(), object, client.DryRunAll)
		if (err == nil) != (tt.wantErr == "") || (err != nil && !strings.Contains(err.Error(), tt.wantErr)) {
			t.Errorf("%s: %s: got %v, want %q", tt.field, tt.value, err, tt.wantErr)
		}
	}
}
