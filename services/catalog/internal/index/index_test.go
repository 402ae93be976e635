package index

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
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

func openDatabase(t *testing.T, dir string) *sqlite.DB {
	t.Helper()
	db := testenv.Must(sqlite.Open(t.Context(), dir))(t)
	t.Cleanup(func() { testenv.Check(t, db.Close()) })
	return db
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
	x := testenv.Must(Load(t.Context(), openDatabase(t, t.TempDir()+"/a ?#%")))(t)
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
	db := openDatabase(t, t.TempDir())
	unreadable := []sbom.Unreadable{{Path: "/db"}}
	x := testenv.Must(Load(t.Context(), db))(t)
	testenv.Check(t, x.Add(t.Context(), "old", documentWith(log4j, ruamel)))
	testenv.Check(t, x.Add(t.Context(), "new", &sbom.Document{Packages: []sbom.Package{ruamel}, Unreadable: unreadable}))
	testenv.Check(t, x.Add(t.Context(), "empty", documentWith()))
	testenv.Check(t, errors.Join(prune(t, x, "new", "empty"), prune(t, x, "new", "empty")))

	x = testenv.Must(Load(t.Context(), db))(t)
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

func TestEachSBOMKeepsItsOwnDetailsOfASharedPackage(t *testing.T) {
	db := openDatabase(t, t.TempDir())
	x := testenv.Must(Load(t.Context(), db))(t)
	documents := map[string]*sbom.Document{}
	for _, name := range []string{"debian", "alpine"} {
		p := log4j
		p.Details = &catalogapi.PackageDetails{Layer: name, CPEs: []string{"cpe:2.3:a:apache:log4j"}}
		documents[name] = &sbom.Document{Packages: []sbom.Package{p}, Distro: &catalogapi.Distro{ID: name}}
		testenv.Check(t, x.Add(t.Context(), name, documents[name]))
	}

	x = testenv.Must(Load(t.Context(), db))(t)
	for name, want := range documents {
		document, _ := x.Document(name)
		got := &sbom.Document{Packages: testenv.Must(x.Packages(t.Context(), document))(t), Distro: document.Distro}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	found := testenv.Must(x.Search(t.Context(), ByLicense, log4j.Licenses))(t)
	if len(found) != 1 || found[0].Details != nil {
		t.Errorf("found %+v, want one package without details", found)
	}
}

func TestAPrunedPackageIsFoundOnceItIsAddedAgain(t *testing.T) {
	x := testenv.Must(Load(t.Context(), openDatabase(t, t.TempDir())))(t)
	testenv.Check(t, x.Add(t.Context(), "old", documentWith(log4j)))
	testenv.Check(t, errors.Join(prune(t, x), prune(t, x)))
	testenv.Check(t, x.Add(t.Context(), "new", documentWith(log4j)))

	if diff := cmp.Diff([]string{log4j.Name}, searchNames(t, x, "log4j*", "")); diff != "" {
		t.Errorf("names (-want +got):\n%s", diff)
	}
}
