package jarscan

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// If this fails after an upgrade, make isMetadata accept what the cataloger now searches for.
func TestSyftSearchesAnArchiveOnlyForWhatAnExcerptKeeps(t *testing.T) {
	searches := regexp.MustCompile(`(?:\.glob|\.globFold|\.GlobMatch)\([^)]*\)|\w+Glob += ".*"|glob := range .*\}`)
	pattern := layertest.ModuleDir(t, "github.com/anchore/syft") + "/syft/pkg/cataloger/java/*.go"
	var got []string
	for _, path := range testenv.Must(filepath.Glob(pattern))(t) {
		if !strings.HasSuffix(path, "_test.go") {
			for _, search := range searches.FindAllString(string(testenv.Must(os.ReadFile(path))(t)), -1) {
				got = append(got, strings.Join(strings.Fields(search), " "))
			}
		}
	}

	want := []string{
		`.GlobMatch(false, archiveFormatGlobs...)`,
		`.GlobMatch(false, patterns...)`,
		`.GlobMatch(true, patterns...)`,
		`.glob(manifestGlob)`,
		`.glob(pomPropertiesGlob)`,
		`.glob(pomXMLGlob)`,
		`.globFold("**/*.jar", "**/*.war")`,
		`.globFold("/version.properties")`,
		`.globFold(glob)`,
		`glob := range []string{"/META-INF/*", "/*"}`,
		`manifestGlob = "/META-INF/MANIFEST.MF"`,
		`pomPropertiesGlob = "**/*pom.properties"`,
		`pomXMLGlob = "**/*pom.xml"`,
	}
	slices.Sort(got)
	if diff := cmp.Diff(want, slices.Compact(got)); diff != "" {
		t.Errorf("the cataloger's searches (-want +got):\n%s", diff)
	}
}
