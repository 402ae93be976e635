package engine

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
)

// cycloneDX is another scanner's SBOM, with nothing but a distribution and package URLs.
func cycloneDX(distro string, purls ...string) string {
	var components []string
	if name, version, _ := strings.Cut(distro, " "); name != "" {
		components = append(components, fmt.Sprintf(`{"type":"operating-system","name":%q,"version":%q}`, name, version))
	}
	for _, purl := range purls {
		name, _, _ := strings.Cut(path.Base(purl), "@")
		components = append(components, fmt.Sprintf(`{"type":"library","name":%q,"purl":%q}`, name, purl))
	}
	return `{"version":1,"components":[` + strings.Join(components, ",") + `],"bomFormat":"CycloneDX","specVersion":"1.6"}`
}

func TestAnSBOMIsMatchedAndSaysWhatItLacks(t *testing.T) {
	e := open(t, buildDatabase(t, ownRecords...))
	const libssl = "pkg:deb/debian/libssl3@3.0.11-1"
	const debiansSix = "pkg:deb/debian/python3-six@1.16.0-4?upstream=six"
	for name, c := range map[string]struct {
		sbom string
		want []string
	}{
		"libraries": {
			cycloneDX("", "pkg:npm/%40babel/core@7.0.0", "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1"),
			[]string{"core GHSA-babel", "log4j-core " + log4Shell},
		},
		"a distribution that only a package URL names": {
			cycloneDX("", libssl+"?upstream=openssl&distro=debian-12"), []string{"libssl3 CVE-2030-1"},
		},
		"Trivy's name for Red Hat": {
			cycloneDX("redhat 9.2", "pkg:rpm/redhat/openssl-libs@3.0.7-27.el9?epoch=1&upstream=openssl-3.0.7-27.el9.src.rpm"),
			[]string{"openssl-libs CVE-2030-1"},
		},
		"no source packages": {cycloneDX("debian 12", libssl), []string{
			"SBOMIncomplete: The SBOM does not name source packages, by which distributions file their advisories.",
		}},
		"none of the distribution's packages": {cycloneDX("debian 12"), []string{
			`SBOMIncomplete: The SBOM names the distribution "debian", and none of its packages.`,
		}},
		"no CPEs in Alpine": {cycloneDX("alpine 3.18.4", "pkg:apk/alpine/libssl3@3.1.4-r4?upstream=openssl"), []string{
			"libssl3 CVE-2030-1",
			"SBOMIncomplete: The SBOM has no CPEs for apk packages, so only vulnerabilities that have a fix are found.",
		}},
		"no Maven group": {cycloneDX("", "pkg:maven/log4j-core@2.14.1"), []string{
			`SBOMIncomplete: The package "log4j-core" has no package URL or CPE by which to look it up.`,
		}},
		"no Go functions": {cycloneDX("", "pkg:golang/golang.org/x/net@v0.16.0"), []string{
			"net GO-2030-1",
			"SBOMImprecise: The SBOM does not say which Go functions are linked, so a finding may be in unused code.",
		}},
		"no owners": {cycloneDX("debian 12", debiansSix, "pkg:pypi/six@1.16.0"), []string{
			"six GHSA-six3", "six GHSA-six6", "SBOMImprecise: The SBOM does not say which libraries the distribution " +
				"installed, so a finding may be one that it has patched.",
		}},
	} {
		t.Run(name, func(t *testing.T) { expect(t, summary(matchBothWays(t, e, []byte(c.sbom))), c.want) })
	}
}

func TestTrivysSourcePackagesAreMatched(t *testing.T) {
	e := open(t, buildDatabase(t, append(grypedb.Unrelated(),
		grypedb.Debian{ID: "CVE-2030-1", Release: "12", Package: "util-linux"})...))
	for _, name := range []string{"trivy.cdx.json", "trivy.spdx.json"} {
		document := testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "internal", "sbom", "testdata", name)))(t)
		expect(t, summary(matchBothWays(t, e, document)), []string{"bsdutils CVE-2030-1"})
	}
}
