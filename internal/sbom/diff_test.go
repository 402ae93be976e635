package sbom

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func TestDiffComparesVersionsByNameAndType(t *testing.T) {
	npm := func(name, version string) Package {
		return Package{Name: name, Version: version, PURL: "pkg:npm/" + name + "@" + version}
	}
	from := []Package{
		npm("gone", "1"),
		npm("same", "1"),
		npm("two", "1"),
		npm("two", "2"),
		{Name: "zlib", Version: "1", PURL: "pkg:deb/debian/zlib@1"},
	}
	to := []Package{
		npm("same", "1"),
		npm("same", "1"),
		npm("two", "2"),
		npm("two", "3"),
		npm("zlib", "9"),
		{Name: "zlib", Version: "2", PURL: "pkg:deb/ubuntu/zlib@2"},
	}

	want := []catalogapi.Change{
		{Change: catalogapi.Removed, Name: "gone", Type: "npm", From: []string{"1"}},
		{Change: catalogapi.Changed, Name: "two", Type: "npm", From: []string{"1"}, To: []string{"3"}},
		{Change: catalogapi.Changed, Name: "zlib", Type: "deb", From: []string{"1"}, To: []string{"2"}},
		{Change: catalogapi.Added, Name: "zlib", Type: "npm", To: []string{"9"}},
	}
	if diff := cmp.Diff(want, Diff(from, to), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("Diff (-want +got):\n%s", diff)
	}
}
