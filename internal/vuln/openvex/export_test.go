package openvex

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/openvex/go-vex/pkg/vex"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

type spec = stocktake.VulnerabilityExceptionSpec

// listOf returns an exception for CVE-2026-1 that expires in a day.
func listOf(s spec) []catalogapi.Exception {
	s.Advisory, s.ExpiresAt = "CVE-2026-1", metav1.NewTime(now.AddDate(0, 0, 1))
	return []catalogapi.Exception{{ID: "shop/a", VulnerabilityExceptionSpec: s}}
}

func TestAnExportedExceptionIsImportedUnchanged(t *testing.T) {
	for _, s := range []spec{
		{Status: "not_affected", Justification: "component_not_present", Package: log4j},
		{Status: "not_affected", Statement: "Not called.", Package: log4j, Image: "reg.test:5000/shop/web"},
		{Status: "affected", Statement: "An upgrade is planned.", Image: "reg.test/web:1@" + digest},
		{Status: "fixed", Statement: "Patched.\nSee the build.", Image: "*/web:1"},
		{Status: "under_investigation", Image: "docker.io/library/nginx"},
	} {
		exceptions := listOf(s)
		data, _, err := Export(exceptions, ExportOptions{Now: now})
		if err != nil {
			t.Fatalf("%+v: %v", s, err)
		}
		options := options
		options.AcceptRisk = true
		imported, _ := mustImport(t, data, options)
		if len(imported.Exceptions) != 1 {
			t.Fatalf("got %+v from %s", imported, data)
		}
		if diff := cmp.Diff(exceptions[0].VulnerabilityExceptionSpec, imported.Exceptions[0].Spec); diff != "" {
			t.Errorf("spec (-want +got):\n%s", diff)
		}
	}
}

func TestAPatternIsExportedAsWhatItCovers(t *testing.T) {
	const ghsa = "GHSA-aaaa-bbbb-cccc"
	exceptions := listOf(spec{Status: "fixed", Package: "log4j-core", Image: "reg.test/shop/*"})
	findings := &catalogapi.FindingsResult{
		Exceptions: exceptions,
		Advisories: []catalogapi.Advisory{{ID: ghsa, Aliases: []string{"CVE-2026-1"}}},
		Images: []catalogapi.Image{
			{Refs: []string{"reg.test/shop/web:1"}, Digest: digest},
			{Refs: []string{"reg.test/bank/api:1"}, Digest: digest},
		},
		Findings: []catalogapi.Finding{{
			Package: catalogapi.Package{PURL: log4j},
			In:      []catalogapi.Occurrence{{Image: 0, ExceptedIn: map[string]int{"shop": 0}}, {Image: 1}},
		}},
	}
	data, _, err := Export(exceptions, ExportOptions{Now: now, Findings: findings})
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := vex.Parse(data)
	if err != nil {
		t.Fatal(err)
	}

	// Grype asks go-vex in this way, with the database's name for the advisory.
	web := "pkg:oci/web@" + digest + "?repository_url=reg.test/shop/web"
	for _, tt := range []struct {
		product, pkg string
		want         int
	}{
		{web, log4j, 1},
		{web, "pkg:npm/lodash@4.17.20", 0},
		{"pkg:oci/api@" + digest + "?repository_url=reg.test/bank/api", log4j, 0},
	} {
		if got := len(parsed.Matches(ghsa, tt.product, []string{tt.pkg})); got != tt.want {
			t.Errorf("%d statements match %s in %s:\n%s", got, tt.pkg, tt.product, data)
		}
	}
}

func TestAnExceptionThatOpenVEXCannotExpressIsSkipped(t *testing.T) {
	for _, s := range []spec{
		{},
		{Package: "log4j-core", Image: "reg.test/web"},
		{Package: log4j, Image: "reg.test/*"},
		{Package: log4j, Image: "reg.test"},
		{Package: log4j, Image: "*/shop/web"},
	} {
		s.Status = "fixed"
		data, skipped, err := Export(listOf(s), ExportOptions{Now: now})
		if err == nil || !strings.Contains(fmt.Sprint(skipped), "shop/a: OpenVEX needs") {
			t.Errorf("%+v: skipped %v, and wrote %s", s, skipped, data)
		}
	}

	expired := ExportOptions{Now: now.AddDate(0, 0, 1)}
	data, skipped, _ := Export(listOf(spec{Status: "fixed", Package: log4j}), expired)
	if !strings.Contains(fmt.Sprint(skipped), "it expired at 2026-03-02") {
		t.Errorf("skipped %v, and wrote %s", skipped, data)
	}
}

func TestAnExceptionByGHSAGetsItsOnlyCVEAsAnAlias(t *testing.T) {
	const ghsa = "GHSA-aaaa-bbbb-cccc"
	exceptions := listOf(spec{Status: "fixed", Package: log4j})
	exceptions[0].Advisory = ghsa
	for _, tc := range []struct {
		aliases []string
		want    string
	}{
		{aliases: []string{"CVE-2026-1"}, want: "[CVE-2026-1]"},
		{aliases: []string{"CVE-2026-1", "CVE-2026-2"}, want: "[]"},
	} {
		findings := &catalogapi.FindingsResult{Advisories: []catalogapi.Advisory{{ID: ghsa, Aliases: tc.aliases}}}
		got := coverageByID(exceptions, findings)[exceptions[0].ID].vulnerability(ghsa)
		if got.Name != ghsa || fmt.Sprint(got.Aliases) != tc.want {
			t.Errorf("got %+v, want the aliases %s", got, tc.want)
		}
	}
}
