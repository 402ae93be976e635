package cli

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

func TestEachFormatReadsBackAsTheSamePackages(t *testing.T) {
	files := []string{
		`a/package.json={"name":"@team/a","version":"1.0.0",` +
			`"license":"(Apache-2.0 OR MIT) AND GPL-2.0-only WITH Classpath-exception-2.0"}`,
		`b/package.json={"name":"b","version":"2.0.0","license":"Proprietary"}`,
		`c/package.json={"name":"c","version":"3.0.0"}`,
		`d/package.json={"name":"d","version":"4.0.0","license":"GPL-3.0-or-later OR MIT"}`,
		"var/lib/dpkg/status=Package: e\nStatus: install ok installed\nVersion: 5\n\n",
		"usr/share/doc/e/copyright=Terms that no scanner knows.\n",
		"etc/os-release=ID=debian\n",
	}
	want := []sbom.Package{
		{
			Name:     "@team/a",
			Version:  "1.0.0",
			PURL:     "pkg:npm/%40team/a@1.0.0",
			Path:     "/a/package.json",
			Licenses: []string{"Apache-2.0 OR MIT", "GPL-2.0-only WITH Classpath-exception-2.0"},
		},
		{
			Name:     "b",
			Version:  "2.0.0",
			PURL:     "pkg:npm/b@2.0.0",
			Path:     "/b/package.json",
			Licenses: []string{"Proprietary"},
		},
		{Name: "c", Version: "3.0.0", PURL: "pkg:npm/c@3.0.0", Path: "/c/package.json"},
		{
			Name:     "d",
			Version:  "4.0.0",
			PURL:     "pkg:npm/d@4.0.0",
			Path:     "/d/package.json",
			Licenses: []string{"GPL-3.0-or-later OR MIT"},
		},
		{Name: "e", Version: "5", PURL: "pkg:deb/debian/e@5?distro=debian", Path: "/var/lib/dpkg/status"},
	}

	forEachFormat(t, files, func(t *testing.T, got sbomFile) {
		slices.SortFunc(got.Packages, sbom.Compare)
		if diff := cmp.Diff(want, got.Packages, cmpopts.IgnoreFields(sbom.Package{}, "Details")); diff != "" {
			t.Errorf("packages (-want +got):\n%s", diff)
		}
	})
}
