package engine

import (
	"errors"
	"slices"
	"testing"

	syftpkg "github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
)

var relatedRecords = []grypedb.Record{
	grypedb.Debian{ID: "CVE-2030-1", Release: "12", Package: "one"},
	grypedb.Debian{ID: "DSA-BUNDLE", CVEs: []string{"CVE-2030-1", "CVE-2030-2"}, Release: "12", Package: "both"},
	grypedb.RedHat{ID: "RHSA-ONE", CVEs: []string{"CVE-2030-1"}, Release: "9", Package: "one"},
	github("GHSA-one", "npm", "one", "2.0.0", "CVE-2030-1"),
	github("GHSA-two", "npm", "two", "2.0.0", "CVE-2030-2"),
	github("GHSA-bundle", "npm", "bundle", "2.0.0", "CVE-2030-1", "CVE-2030-3"),
	github("GHSA-bare", "npm", "bare", "2.0.0"),
	grypedb.Go{ID: "GO-2030-1", Aliases: []string{"GHSA-one"}, Module: "example.com/one", Fixed: "2.0.0"},
	grypedb.Go{ID: "GO-2030-2", Aliases: []string{"GHSA-bare"}, Module: "example.com/bare", Fixed: "2.0.0"},

	grypedb.RedHat{ID: "RHSA-TWO", CVEs: []string{"CVE-2030-1", "GHSA-only-an-alias"}, Release: "9", Package: "two"},
	grypedb.Alpine{ID: "GHSA-only-a-fix", Release: "3.18", Package: "one", Fixed: "2-r0"},
	grypedb.NVD{ID: "CVE-2030-4", Product: "a:b", Fixed: "2"},
	grypedb.NVD{ID: "CVE-2030-5"},
	grypedb.KEV{CVE: "CVE-2030-6"},
	grypedb.GitHub{
		ID: "GHSA-withdrawn", CVEs: []string{"CVE-2030-7"}, Withdrawn: true, Ecosystem: "npm",
		Affected: []grypedb.Affected{{Package: "one", Range: "< 2.0.0"}},
	},
}

func TestAliasesGoBothWaysAndNotThroughBundles(t *testing.T) {
	npm := func(name string) syftpkg.Package { return newPackage(syftpkg.NpmPkg, name, "1.0.0", nil) }
	image := on("debian 12", deb("one", "1", ""), deb("both", "1", ""), npm("one"), npm("two"), npm("bundle"), npm("bare"),
		goModule("example.com/one", "v1.0.0"))

	got := map[string][]string{}
	for _, f := range image.matchWith(t, open(t, buildDatabase(t, relatedRecords...))).Findings {
		got[f.Advisory.ID] = f.Advisory.Aliases
	}

	expect(t, got, map[string][]string{
		"CVE-2030-1":  {"GHSA-one", "GO-2030-1"},
		"GHSA-one":    {"CVE-2030-1", "GO-2030-1"},
		"GO-2030-1":   {"CVE-2030-1", "GHSA-one"},
		"GHSA-two":    {"CVE-2030-2"},
		"GHSA-bare":   {"GO-2030-2"},
		"DSA-BUNDLE":  {"CVE-2030-1", "CVE-2030-2", "GHSA-one", "GHSA-two", "GO-2030-1"},
		"GHSA-bundle": {"CVE-2030-1", "CVE-2030-3", "GHSA-one", "GO-2030-1"},
	})
}

func TestAnAdvisoryIsKnownOnlyIfItAffectsSomething(t *testing.T) {
	e := open(t, buildDatabase(t, relatedRecords...))
	var got []string
	testenv.Check(t, e.KnownAdvisories(t.Context(), func(name string) error {
		got = append(got, name)
		return nil
	}))
	slices.Sort(got)
	expect(t, got, []string{
		"CVE-2030-1", "CVE-2030-2", "CVE-2030-3", "CVE-2030-4", "DSA-BUNDLE", "GHSA-bare", "GHSA-bundle", "GHSA-one",
		"GHSA-two", "GO-2030-1", "GO-2030-2", "RHSA-ONE", "RHSA-TWO",
	})

	errFull := errors.New("full")
	if err := e.KnownAdvisories(t.Context(), func(string) error { return errFull }); !errors.Is(err, errFull) {
		t.Errorf("got %v, want the error of yield", err)
	}
}
