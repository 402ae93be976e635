package license

import (
	"bytes"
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
		m.compiled = 0
		if diff := cmp.Diff(licensecheck.Scan(text), m.Scan(text)); diff != "" {
			t.Errorf("%s: %s", file, diff)
		}
		if m.compiled > maxCompiled/2 {
			t.Errorf("%s needed most licences", file)
		}
	}
}

func TestSavedAnswersNeedNoCompilingUnlessTheyAreDamaged(t *testing.T) {
	text := []byte("http://www.apache.org/licenses/LICENSE-2.0")
	var first Matcher
	var saved bytes.Buffer
	want := first.Scan(text)
	testenv.Check(t, first.Save(&saved))
	for data, intact := range map[string]bool{saved.String(): true, strings.Replace(saved.String(), "Apache", "Apachy", 1): false} {
		var m Matcher
		if err := m.Load(strings.NewReader(data)); (err == nil) != intact || !cmp.Equal(m.Scan(text), want) || (m.compiled == 0) != intact || m.Unsaved() == intact {
			t.Errorf("intact %t: got %v and %+v", intact, err, m.Scan(text))
		}
	}
}
