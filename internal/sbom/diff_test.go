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

func TestDiffComparesTheLicencesOfAPackageThatBothListsHave(t *testing.T) {
	under := func(name, version string, licenses ...string) Package {
		return Package{Name: name, Version: version, Licenses: licenses}
	}
	from := []Package{
		under("gone", "1", "MIT"), under("kept", "1", "MIT"), under("moved", "1", "MPL-2.0"), under("named", "1"),
		under("same", "1", "MIT"), under("same", "1", "ISC", "MIT"), under("sold", "1", "MIT"),
	}
	to := []Package{
		under("kept", "2", "MIT"), under("moved", "2", "BUSL-1.1"), under("named", "1", "MIT"),
		under("same", "1", "ISC", "MIT"), under("sold", "1", "SSPL-1.0"), under("sold", "1", "SSPL-1.0"),
	}

	one, two := []string{"1"}, []string{"2"}
	licenses := func(to string, from ...string) *catalogapi.LicenseChange {
		return &catalogapi.LicenseChange{From: append([]string{}, from...), To: []string{to}}
	}
	want := []catalogapi.Change{
		{Change: catalogapi.Removed, Name: "gone", From: one},
		{Change: catalogapi.Changed, Name: "kept", From: one, To: two},
		{Change: catalogapi.Changed, Name: "moved", From: one, To: two, Licenses: licenses("BUSL-1.1", "MPL-2.0")},
		{Change: catalogapi.Relicensed, Name: "named", Version: one, Licenses: licenses("MIT")},
		{Change: catalogapi.Relicensed, Name: "sold", Version: one, Licenses: licenses("SSPL-1.0", "MIT")},
	}
	if diff := cmp.Diff(want, Diff(from, to), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("Diff (-want +got):\n%s", diff)
	}
}
