package jarscan

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zip"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/glob"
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

var jars = glob.NewSet("**/*.jar")

// readableMetadata lists the metadata entries that can be read whole, with their content.
func readableMetadata(archive *zip.Reader) (entries []string) {
	for _, entry := range archive.File {
		if !isMetadata(entry.Name) || strings.HasSuffix(entry.Name, "/") || jars.Match("/"+entry.Name) {
			continue
		}
		if content := readEntry(entry); content != nil {
			entries = append(entries, entry.Name+"="+string(content))
		}
	}
	return entries
}

func FuzzExcerpt(f *testing.F) {
	inner := layertest.Zip(f, zip.Store, "META-INF/MANIFEST.MF=Main-Class: a.Main\n", "a/Main.class=1")
	f.Add(inner)
	f.Add(layertest.Zip(f, zip.Store, "lib/a.jar="+string(inner), "b/pom.properties=version=1", "LICENSE=MIT"))

	f.Fuzz(func(t *testing.T, data []byte) {
		archive, _ := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		if archive == nil {
			return
		}
		var out bytes.Buffer
		resolver := excerptResolver{archives: func() *glob.Set { return jars }}
		testenv.Check(t, resolver.writeExcerpt(&out, archive, bytes.NewReader(data)))

		excerpt, err := zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
		if excerpt == nil {
			t.Fatalf("the excerpt cannot be opened: %v", err)
		}
		kept := readableMetadata(excerpt)
		for _, entry := range readableMetadata(archive) {
			if !slices.Contains(kept, entry) {
				t.Errorf("the excerpt lacks %q", entry)
			}
		}
	})
}
