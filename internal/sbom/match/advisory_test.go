package match_test

import (
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
)

func TestPastedAdvisoriesAreRecognised(t *testing.T) {
	const cve, ghsa = "CVE-2021-44228", "GHSA-jfh8-c2jp-5v3q"
	for text, want := range map[string]string{
		" “CVE\u20132021\u201344228”. ": cve,
		"CVE 2021-44228":                cve,
		"cve-2021-44228":                "cve-2021-44228",
		"RHSA-2024:1234":                "RHSA-2024:1234",
		"DSA-5020-1":                    "DSA-5020-1",
		"https://nvd.test/vuln/detail/" + cve + "#top":        cve,
		"https://www.cve.test/CVERecord?id=" + cve:            cve,
		"osv.test/vulnerability/GO-2023-2102/":                "GO-2023-2102",
		"https://github.com/a/b/security/advisories/" + ghsa:  ghsa,
		"github.com/advisories/" + ghsa + "?source=some-page": ghsa,
	} {
		if got, err := match.ParseAdvisory(text); got != want || !match.IsAdvisory(text) {
			t.Errorf("%q: got %q, %v and IsAdvisory %t, want %q", text, got, err, match.IsAdvisory(text), want)
		}
	}
}

func TestPackagesAndListsAreNotOneAdvisory(t *testing.T) {
	for _, text := range []string{
		"", "log4j-core", "log4j-core-2.14.1", "go-1.22", "CWE-79", "CVE-2021-44228 lodash", "CVE-2021-44228,CVE-2021-45046",
		"https://nvd.test/CVE-2021-44228/CVE-2021-45046", "https://nvd.test/CVE-2021-44228, lodash", "pkg:npm/cve-2021-44228",
		"github.com/someone/CVE-2021-44228", "go.test/someone/CVE-2021-44228@v1.0.0", "CVE-2021-" + strings.Repeat("1", 200),
	} {
		if match.IsAdvisory(text) {
			t.Errorf("%q is taken for an advisory", text)
		}
	}
	// A user who says that it is an advisory can name one of any source.
	if _, err := match.ParseAdvisory("BIT-nginx-2024-7347"); err != nil {
		t.Error(err)
	}
}
