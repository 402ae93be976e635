package index

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

var (
	log4j = sbom.Package{
		Name:     "log4j-core",
		Version:  "2.14.1",
		PURL:     "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1",
		Licenses: []string{"Apache-2.0"},
	}
	ruamel       = sbom.Package{Name: "Ruamel.YAML", Version: "0.18", Licenses: []string{"MIT"}}
	sqlInjection = sbom.Package{Name: `'; DROP TABLE packages; --[a]?%`}
)

func openIndex(t *testing.T, dir string) *Index {
	t.Helper()
	x := testenv.Must(Open(t.Context(), dir))(t)
	t.Cleanup(func() { testenv.Check(t, x.Close()) })
	return x
}

func documentWith(packages ...sbom.Package) *sbom.Document { return &sbom.Document{Packages: packages} }

// searchNames searches by name or, if name is empty, by licence. It returns the sorted names of the packages.
func searchNames(t *testing.T, x *Index, name, license string) []string {
	t.Helper()
	query := testenv.Must(match.Parse(name, "", []string{license}))(t)
	kind := ByName
	terms := query.Keys(x.Terms(ByName))
	if name == "" {
		kind = ByLicense
		terms = query.Licenses(x.Terms(ByLicense))
	}

	var names []string
	for _, entry := range testenv.Must(x.Search(t.Context(), kind, terms))(t) {
		names = append(names, entry.Name)
	}
	slices.Sort(names)
	return names
}

func TestSearchFindsPackagesByNameOrLicense(t *testing.T) {
	// The directory's name has characters that are special in a URL.
	x := openIndex(t, t.TempDir()+"/a ?#%")
	testenv.Check(t, x.Add(t.Context(), "one", documentWith(log4j, ruamel, sqlInjection, log4j)))

	tests := []struct {
		name, license string
		want          []string
	}{
		{name: "LOG4J-core", want: []string{log4j.Name}},
		{name: "org.apache.logging.log4j:log4j-core", want: []string{log4j.Name}},
		{name: "log4j"},
		{name: "log4j*", want: []string{log4j.Name}},
		{name: "*yaml", want: []string{ruamel.Name}},
		{name: "ruamel_yaml", want: []string{ruamel.Name}},
		{license: "mit", want: []string{ruamel.Name}},
		{license: "Apache*", want: []string{log4j.Name}},
		{license: "none"},
		{name: sqlInjection.Name, want: []string{sqlInjection.Name}},
		{name: "*[a]?%", want: []string{sqlInjection.Name}},
		{name: "%"},
		{name: "log4j?cor*"},
	}
	for _, tc := range tests {
		t.Run(tc.name+tc.license, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, searchNames(t, x, tc.name, tc.license)); diff != "" {
				t.Errorf("names (-want +got):\n%s", diff)
			}
		})
	}
}

func TestARestartKeepsEverythingThatWasNotPruned(t *testing.T) {
	dir := t.TempDir()
	unreadable := []sbom.Unreadable{{Path: "/db"}}
	x := openIndex(t, dir)
	testenv.Check(t, x.Add(t.Context(), "old", documentWith(log4j, ruamel)))
	testenv.Check(t, x.Add(t.Context(), "new", &sbom.Document{Packages: []sbom.Package{ruamel}, Unreadable: unreadable}))
	testenv.Check(t, x.Add(t.Context(), "empty", documentWith()))
	testenv.Check(t, x.Prune(t.Context(), func() (sets.Set[string], error) { return sets.New("new", "empty"), nil }))
	testenv.Check(t, x.Close())

	x = openIndex(t, dir)
	if diff := cmp.Diff([]string{"empty", "new"}, slices.Sorted(maps.Keys(x.documents))); diff != "" {
		t.Fatalf("documents (-want +got):\n%s", diff)
	}
	document, _ := x.Document("new")
	if diff := cmp.Diff([]sbom.Package{ruamel}, testenv.Must(x.Packages(t.Context(), document))(t)); diff != "" {
		t.Errorf("packages (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(unreadable, document.Unreadable); diff != "" {
		t.Errorf("unreadable files (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]string{ruamel.Name}, searchNames(t, x, "*", "")); diff != "" {
		t.Errorf("searchable names (-want +got):\n%s", diff)
	}
}

func TestOpenReplacesADamagedIndex(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(t, os.WriteFile(dir+"/index.db", []byte("this is no database, though it is long enough"), 0o600))

	x := openIndex(t, dir)
	if len(x.documents) > 0 {
		t.Errorf("got the documents %v, want none", x.documents)
	}
	testenv.Check(t, x.Add(t.Context(), "new", documentWith(ruamel)))
}
