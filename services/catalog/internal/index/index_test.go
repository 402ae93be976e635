package index

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

var (
	log4j = sbom.Package{Name: "log4j-core", Version: "2.14.1", PURL: "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1", Licenses: []string{"Apache-2.0"}}
	yaml  = sbom.Package{Name: "Ruamel.YAML", Version: "0.18", Licenses: []string{"MIT"}}
	odd   = sbom.Package{Name: `'; DROP TABLE packages; --[a]?%`}
)

func names(t *testing.T, x *Index, name, license string) string {
	var found []string
	for _, entry := range testenv.Must(x.Search(t.Context(), name, license))(t) {
		found = append(found, entry.Name)
	}
	return fmt.Sprint(slices.Sorted(slices.Values(found)))
}

func TestSearch(t *testing.T) {
	x := testenv.Must(Open(t.Context(), t.TempDir()+"/a ?#%"))(t)
	testenv.Check(t, x.Add(t.Context(), "one", []sbom.Package{log4j, yaml, odd, log4j}))
	for query, want := range map[[2]string]string{
		{"LOG4J-core"}: "[log4j-core]", {"org.apache.logging.log4j:log4j-core"}: "[log4j-core]", {"log4j"}: "[]", {"log4j*"}: "[log4j-core]", {"*yaml"}: "[Ruamel.YAML]",
		{"ruamel_yaml"}: "[Ruamel.YAML]", {"", "mit"}: "[Ruamel.YAML]", {"*", "Apache*"}: "[log4j-core]", {"log4j-core", "MIT"}: "[]",
		{odd.Name}: "[" + odd.Name + "]", {"*[a]?%"}: "[" + odd.Name + "]", {"%"}: "[]", {"log4j?cor*"}: "[]",
	} {
		if got := names(t, x, query[0], query[1]); got != want {
			t.Errorf("%q: got %s, want %s", query, got, want)
		}
	}
}

func TestItOutlastsARestartAndLosesOnlyWhatIsPruned(t *testing.T) {
	dir := t.TempDir()
	x := testenv.Must(Open(t.Context(), dir))(t)
	testenv.Check(t, x.Add(t.Context(), "old", []sbom.Package{log4j, yaml}))
	testenv.Check(t, x.Add(t.Context(), "new", []sbom.Package{yaml}))
	testenv.Check(t, x.Add(t.Context(), "empty", nil))
	testenv.Check(t, x.Prune(t.Context(), func() (sets.Set[string], error) { return sets.New("new", "empty"), nil }))
	testenv.Check(t, x.db.Close())

	x = testenv.Must(Open(t.Context(), dir))(t)
	document, _ := x.Document("new")
	if got := testenv.Must(x.Packages(t.Context(), document))(t); len(x.documents) != 2 || fmt.Sprint(got) != fmt.Sprint([]sbom.Package{yaml}) || names(t, x, "*", "") != "[Ruamel.YAML]" {
		t.Errorf("got %v of %v, and %s", got, x.documents, names(t, x, "*", ""))
	}
	testenv.Check(t, x.db.Close())

	testenv.Check(t, os.WriteFile(dir+"/index.db", []byte("this is no database, though it is long enough"), 0o600))
	if x = testenv.Must(Open(t.Context(), dir))(t); len(x.documents) > 0 || x.Add(t.Context(), "new", []sbom.Package{yaml}) != nil {
		t.Error("a damaged index was not replaced")
	}
}
