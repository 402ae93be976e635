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

// licenseTexts returns licensecheck's test data, which has each licence and variants from real projects.
// To test other texts, set LICENSE_TEXTS to a file that lists their paths.
func licenseTexts(t *testing.T) []string {
	if list := os.Getenv("LICENSE_TEXTS"); list != "" {
		return strings.Fields(string(testenv.Must(os.ReadFile(list))(t)))
	}

	module := layertest.ModuleDir(t, "github.com/google/licensecheck")
	files := testenv.Must(filepath.Glob(module + "/testdata/*.t*"))(t)
	if len(files) < 500 {
		t.Fatalf("found only %d texts", len(files))
	}
	return files
}

func TestShortlistGivesTheSameResultAsAllLicenses(t *testing.T) {
	var matcher Matcher
	for _, file := range licenseTexts(t) {
		text := testenv.Must(os.ReadFile(file))(t)
		// Reset the budget, so that the matcher never falls back to all licences.
		matcher.compiledBytes = 0

		if diff := cmp.Diff(licensecheck.Scan(text), matcher.Scan(text)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", file, diff)
		}
		if matcher.compiledBytes > maxCompiledBytes/2 {
			t.Errorf("%s needed %d bytes of patterns", file, matcher.compiledBytes)
		}
	}
}

func TestSavedResultsAreReusedUnlessDamaged(t *testing.T) {
	text := []byte("http://www.apache.org/licenses/LICENSE-2.0")
	var original Matcher
	want := original.Scan(text)
	var saved bytes.Buffer
	testenv.Check(t, original.Save(&saved))

	tests := []struct {
		name    string
		data    string
		damaged bool
	}{
		{name: "intact", data: saved.String()},
		{name: "damaged", data: strings.Replace(saved.String(), "Apache", "Apachy", 1), damaged: true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var matcher Matcher
			if err := matcher.Load(strings.NewReader(tt.data)); (err != nil) != tt.damaged {
				t.Errorf("Load returned %v", err)
			}
			if diff := cmp.Diff(want, matcher.Scan(text)); diff != "" {
				t.Errorf("Scan (-want +got):\n%s", diff)
			}
			if compiled := matcher.compiledBytes > 0; compiled != tt.damaged {
				t.Errorf("compiled patterns: %t, want %t", compiled, tt.damaged)
			}
			if matcher.Unsaved() != tt.damaged {
				t.Errorf("Unsaved() = %t, want %t", matcher.Unsaved(), tt.damaged)
			}
		})
	}
}
