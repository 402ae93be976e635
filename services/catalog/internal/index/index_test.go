package index

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

var (
	log4j = sbom.Package{Name: "log4j-core", Version: "2.14.1", PURL: "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1", Licenses: []string{"Apache-2.0"}}
	yaml  = sbom.Package{Name: "Ruamel.YAML", Version: "0.18", Licenses: []string{"MIT"}}
	odd   = sbom.Package{Name: `'; DROP TABLE packages; --[a]?%`}
)

func names(t *testing.T, x *Index, name, license string) string {
	q := testenv.Must(match.Parse(name, "", []string{license}))(t)
	kind, terms := ByName, q.Keys(x.Terms(ByName))
	if name == "" {
		kind, terms = ByLicense, q.Licenses(x.Terms(ByLicense))
	}
	var found []string
	for _, entry := range testenv.Must(x.Search(t.Context(), kind, terms))(t) {
		found = append(found, entry.Name)
	}
	return fmt.Sprint(slices.Sorted(slices.Values(found)))
}

func of(packages ...sbom.Package) *sbom.Document { return &sbom.Document{Packages: packages} }

func TestSearch(t *testing.T) {
	x := testenv.Must(Open(t.Context(), t.TempDir()+"/a ?#%"))(t)
	testenv.Check(t, x.Add(t.Context(), "one", of(log4j, yaml, odd, log4j)))
	for query, want := range map[[2]string]string{
		{"LOG4J-core"}: "[log4j-core]", {"org.apache.logging.log4j:log4j-core"}: "[log4j-core]", {"log4j"}: "[]", {"log4j*"}: "[log4j-core]", {"*yaml"}: "[Ruamel.YAML]",
		{"ruamel_yaml"}: "[Ruamel.YAML]", {"", "mit"}: "[Ruamel.YAML]", {"", "Apache*"}: "[log4j-core]", {"", "none"}: "[]",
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
	testenv.Check(t, x.Add(t.Context(), "old", of(log4j, yaml)))
	testenv.Check(t, x.Add(t.Context(), "new", &sbom.Document{Packages: []sbom.Package{yaml}, Unreadable: []sbom.Unreadable{{Path: "/db"}}}))
	testenv.Check(t, x.Add(t.Context(), "empty", of()))
	testenv.Check(t, x.Prune(t.Context(), func() (sets.Set[string], error) { return sets.New("new", "empty"), nil }))
	testenv.Check(t, x.db.Close())

	x = testenv.Must(Open(t.Context(), dir))(t)
	document, _ := x.Document("new")
	if got := testenv.Must(x.Packages(t.Context(), document))(t); len(x.documents) != 2 || len(document.Unreadable) != 1 || fmt.Sprint(got) != fmt.Sprint([]sbom.Package{yaml}) || names(t, x, "*", "") != "[Ruamel.YAML]" {
		t.Errorf("got %v of %v, and %s", got, x.documents, names(t, x, "*", ""))
	}
	testenv.Check(t, x.db.Close())

	testenv.Check(t, os.WriteFile(dir+"/index.db", []byte("this is no database, though it is long enough"), 0o600))
	if x = testenv.Must(Open(t.Context(), dir))(t); len(x.documents) > 0 || x.Add(t.Context(), "new", of(yaml)) != nil {
		t.Error("a damaged index was not replaced")
	}
}
