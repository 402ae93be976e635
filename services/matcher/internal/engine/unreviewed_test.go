package engine

import (
	"testing"
	"time"

	syftpkg "github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func TestARecentCVEWithNoAdvisoryAboutLibrariesIsAGapInThem(t *testing.T) {
	yesterday, longAgo := time.Now().AddDate(0, 0, -1), time.Now().AddDate(0, 0, -100)
	e := open(t, buildDatabase(t,
		grypedb.NVD{ID: "CVE-2030-1", Published: yesterday, Product: "apache:log4j", Fixed: "3"},
		grypedb.Debian{ID: "CVE-2030-2", Release: "12", Package: "apache-log4j2"},
		grypedb.NVD{ID: "CVE-2030-3", Published: yesterday},
		grypedb.Debian{ID: "CVE-2030-3", Release: "12", Package: "node-lodash"},
		grypedb.NVD{ID: "CVE-2030-4", Published: yesterday, Product: "psf:web_client", Fixed: "3"},
		grypedb.Debian{ID: "CVE-2030-5", Release: "12", Package: "golang-golang-x-net"},

		grypedb.NVD{ID: "CVE-2030-6", Published: longAgo, Product: "apache:log4j", Fixed: "3"},
		grypedb.Debian{ID: "CVE-2030-6", Release: "12", Package: "apache-log4j2"},
		grypedb.NVD{ID: "CVE-2030-7", Published: yesterday, Product: "apache:log4j", Fixed: "2"},
		github("GHSA-reviewed", "java", "org.apache.logging.log4j:log4j-core", "2", "CVE-2030-7"),
	))

	for name, c := range map[string]struct {
		p    syftpkg.Package
		want []string
	}{
		"by its project":           {log4j("log4j-core", "2.14.1"), []string{"CVE-2030-1", "CVE-2030-2"}},
		"by its name":              {newPackage(syftpkg.NpmPkg, "lodash", "4", nil), []string{"CVE-2030-3"}},
		"by a CPE":                 {newPackage(syftpkg.PythonPkg, "a", "1", nil, "b:web-client:1"), []string{"CVE-2030-4"}},
		"by its path":              {goModule("golang.org/x/net", "v0.1.0"), []string{"CVE-2030-5"}},
		"another library":          {python("six", "1"), nil},
		"a distribution's package": {deb("lodash", "1", ""), nil},
		"one that CPEs match":      {newPackage(syftpkg.BinaryPkg, "log4j", "4", nil, "apache:log4j:4"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			result := on("debian 12", c.p).matchWith(t, e)
			var got []string
			for _, gap := range result.Gaps {
				if gap.Kind == catalogapi.GapLibraryNotEvaluated {
					got = append(got, gap.Advisories...)
				}
			}
			expect(t, got, c.want)
			expect(t, result.Findings, nil)
		})
	}
}
