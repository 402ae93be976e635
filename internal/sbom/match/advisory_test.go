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
		"CVE_2021_44228":                cve,
		"CVE 2021 44228":                cve,
		"CVE.2021.44228":                cve,
		"CVE202144228":                  cve,
		"CVE\u20142021\u201444228":      cve,
		"GHSA_jfh8_c2jp_5v3q":           ghsa,
		"GHSAjfh8c2jp5v3q":              ghsa,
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
	if _, err := match.ParseAdvisory("ACME-7"); err != nil {
		t.Error(err)
	}
}

func TestTheIDOfAnySourceIsNeverSearchedForAsAPackage(t *testing.T) {
	for id := range strings.FieldsSeq(`
		BIT-nginx-2024-7347 BIT-node-min-2024-22019 openSUSE-SU-2024:1234-1 SUSE-RU-2024:1234-1 RHBA-2024:1234
		EUVD-2021-34768 GSD-2021-1002352 UBUNTU-CVE-2024-0727 ROOT-OS-DEBIAN-12-CVE-2024-0727 CGA-2222-3333-4444
		MINI-2c3f-4g5h-6j7m ECHO-7db2-03aa-5591 ASB-A-123456789 ELA-1234-1 PHSA-2024-4.0-0581 DRUPAL-CORE-2024-001
		ALAS2023-2024-512 ALAS2KERNEL-5.10-2024-050 FreeBSD-SA-24:04.openssh CLEANSTART-2026-AB12345 HSEC-2023-0001
		RLSA-2024:1234 ALSA-2024:1234 SNYK-JS-LODASH-567746 TEMP-0841856-B18BAF`) {
		if !match.IsAdvisory(id) || !match.IsAdvisory("https://osv.test/vulnerability/"+id) {
			t.Errorf("%s is not taken for an advisory", id)
		}
		if _, err := match.Parse("lodash, "+id, "", nil); err == nil || !strings.Contains(err.Error(), id) {
			t.Errorf("%s in a list: got %v, want an error that names it", id, err)
		}
	}
}

func TestAPackageMayStartLikeAnAdvisory(t *testing.T) {
	for name := range strings.FieldsSeq(`
		bit-buffer bit-vec-0.6.3 curl-8.5.0 dsa-0.6.3 ubuntu-keyring-2023.11.28.1 mini-html-page-test v8-compile-cache`) {
		if _, err := match.Parse(name, "", nil); err != nil || match.IsAdvisory(name) {
			t.Errorf("%s is taken for an advisory: %v", name, err)
		}
	}
}

func TestAnIDNeedsNoPrefixWhereItCannotBeAPackage(t *testing.T) {
	for text, want := range map[string]string{"2021-44228": "CVE-2021-44228", "jfh8-c2jp-5v3q": "GHSA-jfh8-c2jp-5v3q"} {
		if got, err := match.ParseAdvisory(text); got != want || match.IsAdvisory(text) {
			t.Errorf("%q: got %q, %v and IsAdvisory %t, want %q", text, got, err, match.IsAdvisory(text), want)
		}
	}
}
