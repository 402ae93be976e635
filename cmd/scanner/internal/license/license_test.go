package license

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/licensecheck"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// The texts are licensecheck's own tests: each licence, and variants that were found in real projects.
func TestAShortlistMatchesAsAllLicencesDo(t *testing.T) {
	files := testenv.Must(filepath.Glob(layertest.Module(t, "github.com/google/licensecheck") + "/testdata/*.t*"))(t)
	if len(files) < 500 {
		t.Fatalf("there are %d texts", len(files))
	}
	if more := os.Getenv("LICENSE_TEXTS"); more != "" {
		files = strings.Fields(string(testenv.Must(os.ReadFile(more))(t)))
	}
	var m Matcher
	for _, file := range files {
		text := testenv.Must(os.ReadFile(file))(t)
		m.compiled.Store(0)
		if diff := cmp.Diff(licensecheck.Scan(text), m.Scan(text)); diff != "" {
			t.Errorf("%s: %s", file, diff)
		}
		if m.compiled.Load() > compileBudget {
			t.Errorf("%s needed most licences", file)
		}
	}
}
