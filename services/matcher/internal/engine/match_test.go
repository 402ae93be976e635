package engine

import (
	"testing"

	"github.com/anchore/grype/grype/match"
	"github.com/anchore/syft/syft/file"
	syftpkg "github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

type matchCase struct {
	name string
	scan scan
	want []string
}

// findingCases are also given to the grype program. They run in order on one engine, so a case that follows a similar
// one shows that the cache tells them apart.
var findingCases = []matchCase{
	{"an affected library", on("", log4j("log4j-core", "2.14.1")), []string{"log4j-core " + log4Shell}},
	{"its fixed version", on("", log4j("log4j-core", "2.15.0")), nil},
	{"one of Grype's known false positives", on("", log4j("log4j-api", "2.14.1")), nil},
	{"a name in another letter case", on("", python("Six", "1.16.0")), []string{"Six GHSA-six3", "Six GHSA-six6"}},

	{"through a source package", on("debian 12", deb("libssl3", "3.0.11-1", "openssl")), []string{"libssl3 CVE-2030-1"}},
	{"the same package on another release", on("debian 13", deb("libssl3", "3.0.11-1", "openssl")), nil},
	{"the same package from another source", on("debian 12", deb("libssl3", "3.0.11-1", "libressl")), nil},
	{
		"through an origin, without the NVD's copy",
		on("alpine 3.18.4", apk("libssl3", "3.1.4-r4", "openssl", "libssl3:libssl3:3.1.4-r4")),
		[]string{"libssl3 CVE-2030-1"},
	},
	{
		"an apk package that only the NVD has",
		on("alpine 3.18.4", apk("busybox", "1.36.1-r2", "busybox", "busybox:busybox:1.36.1-r2")),
		[]string{"busybox CVE-2030-5"},
	},
	{
		"a rebuild of Red Hat",
		on("rocky 9.2", rpmPackage("openssl-libs", "1:3.0.7-27.el9", "openssl-3.0.7-27.el9.src.rpm")),
		[]string{"openssl-libs CVE-2030-1"},
	},
	{"a missing epoch is zero in Debian", on("debian 12", deb("epochal", "2.0-1", "")), []string{"epochal CVE-2030-4"}},
	{
		"kernel headers in Debian",
		on("debian 12", deb("linux-libc-dev", "6.1", "linux"), deb("linux-headers-6", "6.1", "linux"),
			deb("linux-kbuild-6", "6.1", "linux"), deb("linux-image", "6.1", "linux")),
		[]string{"linux-image CVE-2030-2"},
	},
	{
		"kernel headers in Red Hat",
		on("rhel 9.2", rpmPackage("kernel-headers", "5.14-1", "kernel-5.14-1.src.rpm"),
			rpmPackage("kernel-core", "5.14-1", "kernel-5.14-1.src.rpm")),
		[]string{"kernel-core CVE-2030-2"},
	},
	{
		"a program by its CPE",
		on("", newPackage(syftpkg.BinaryPkg, "busybox", "1.36.1", nil, "busybox:busybox:1.36.1")),
		[]string{"busybox CVE-2030-5"},
	},
	{
		"not a library by its CPE",
		on("", newPackage(syftpkg.NpmPkg, "busybox", "1.36.1", nil, "busybox:busybox:1.36.1")), nil,
	},

	{
		"a library beside Debian's package",
		on("debian 12", deb("python3-six", "1.16.0-4", "six"), python("six", "1.16.0")),
		[]string{"six GHSA-six3", "six GHSA-six6"},
	},
	{
		"a library that Debian installed",
		on("debian 12", deb("python3-six", "1.16.0-4", "six"), python("six", "1.16.0")).owning(), nil,
	},
	{
		"a library that Alpine installed loses only what Alpine fixed, and only in that copy",
		on("alpine 3.18", apk("py3-six", "1.16.0-r4", "", "a:b:1"), python("six", "1.16.0"),
			at("/venv", python("six", "1.16.0"))).owning(),
		[]string{"six GHSA-six6", "six GHSA-six3", "six GHSA-six6"},
	},
	{
		"an owner that is known only by its files",
		on("debian 12", python("six", "1.16.0"), newPackage(syftpkg.DebPkg, "python3-six", "1.16.0-4",
			syftpkg.DpkgDBEntry{Files: []syftpkg.DpkgFileRecord{{Path: "/six"}}})),
		nil,
	},

	{
		"a linked Go function", on("", goModule("golang.org/x/net", "v0.16.0", "(*Server).ServeConn")),
		[]string{"golang.org/x/net GO-2030-1"},
	},
	{"one that is not linked", on("", goModule("golang.org/x/net", "v0.16.0", "(*Transport).RoundTrip")), nil},
	{"unknown functions", on("", goModule("golang.org/x/net", "v0.16.0")), []string{"golang.org/x/net GO-2030-1"}},
}

const unusable = " has advisories, and no version that can be compared with them."

var gapCases = []matchCase{
	{"no packages", on("debian 8"), nil},
	{
		"no distribution", on("", deb("bash", "5", "")),
		[]string{"DistroNotCovered: The image has deb packages, and does not say which distribution they are from."},
	},
	{
		"an unknown distribution", on("plan9 4", deb("bash", "5", "")),
		[]string{`DistroNotCovered: The database has no advisories for the distribution "plan9".`},
	},
	{
		"a release without advisories", on("debian 99", deb("bash", "5", "")),
		[]string{"DistroNotCovered: The database has no advisories for debian 99."},
	},
	{
		"a release that only has older siblings", on("alpine 3.30.1", apk("musl", "1.2-r0", "")),
		[]string{"DistroNotCovered: The database has no advisories for alpine 3.30.1."},
	},
	{
		"another distribution's packages", on("debian 12", apk("musl", "1.2-r0", "")),
		[]string{"DistroNotCovered: The advisories for debian 12 do not cover apk packages."},
	},
	{
		"the end of life", on("debian 8", deb("bash", "5", "")),
		[]string{"DistroEndOfLife: debian 8 is past its end of life."},
	},
	{
		"a point release's end of life", on("debian 8.11", deb("bash", "5", "")),
		[]string{"DistroEndOfLife: debian 8.11 is past its end of life."},
	},
	{"no version", on("", python("six", "UNKNOWN")), []string{`SBOMIncomplete: The package "six"` + unusable}},
	{"no version and no advisories", on("", python("shop", "UNKNOWN")), nil},
	{"an invalid version", on("", python("six", "latest")), []string{`SBOMIncomplete: The package "six"` + unusable}},
	{
		"a Go program that was not built from a tag",
		on("", goModule("example.com/shop", "v0.0.0-20240101000000-abcdefabcdef")),
		[]string{`SBOMIncomplete: The package "example.com/shop"` + unusable},
	},
	{
		"an ecosystem without advisories", on("", newPackage(syftpkg.DartPubPkg, "http", "1.0.0", nil)),
		[]string{`SBOMIncomplete: The database has no advisories for packages of the type "dart-pub".`},
	},
	{
		"a program without a CPE", on("", newPackage(syftpkg.BinaryPkg, "tool\x1b", "1", nil)),
		[]string{`SBOMIncomplete: The package "tool\x1b" has no package URL or CPE by which to look it up.`},
	},
}

func TestFindingsAndGaps(t *testing.T) {
	e := open(t, buildDatabase(t, ownRecords...))
	for _, cache := range []string{"cold", "warm"} {
		for _, c := range append(findingCases, gapCases...) {
			t.Run(cache+"/"+c.name, func(t *testing.T) { expect(t, summary(c.scan.matchWith(t, e)), c.want) })
		}
	}
}

// A vendor can publish that its build is not affected. The filter stands in for the one that Grype then makes.
func TestAnUnaffectedPackageClearsOnlyItsNamesakes(t *testing.T) {
	affected := &outcome{hits: []hit{{advisory: &catalogapi.Advisory{ID: "GHSA-a"}, names: []string{"CVE-1", "GHSA-a"}}}}
	copyOf := func(version string, result *outcome) *imagePackage {
		s := subject{Type: syftpkg.NpmPkg, Name: "a", Version: version}
		return &imagePackage{subject: s, reported: catalogapi.Package{Name: "a@" + version}, outcome: result}
	}
	vendors := copyOf("1", &outcome{})
	testenv.Check(t, vendors.outcome.addFilters(vendors.subject.forGrype(), []match.IgnoreFilter{match.IgnoreRule{
		Vulnerability: "CVE-1", IncludeAliases: true, Package: match.IgnoreRulePackage{Type: "npm", Name: "a", Version: "1"},
	}}))

	findings := findingsOf([]*imagePackage{copyOf("1", affected), copyOf("2", affected), vendors})

	expect(t, summary(&vuln.Result{Findings: findings}), []string{"a@2 GHSA-a"})
}

func TestAFindingSaysWhatWhereAndHowUrgent(t *testing.T) {
	nested := log4j("log4j-core", "2.14.1")
	nested.PURL = "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1"
	nested.Metadata = syftpkg.JavaArchive{VirtualPath: "/app.jar:lib/log4j.jar"}
	inBase := deb("libssl3", "3.0.11-1", "openssl")
	inBase.Locations = file.NewLocationSet(
		file.NewLocationFromCoordinates(file.NewCoordinates("/var/lib/dpkg/status", "sha256:app")).
			WithAnnotation(sbom.InstalledLayerAnnotation, "sha256:base"),
	)

	got := on("debian 12", nested, inBase).matchWith(t, open(t, buildDatabase(t, ownRecords...)))

	expect(t, got, &vuln.Result{Layers: []string{"sha256:base", "sha256:app"}, Findings: []vuln.Finding{{
		Advisory: &catalogapi.Advisory{
			ID: "CVE-2030-1", Source: "debian:distro:debian:12", Description: "The NVD's words.",
			URL: "https://security-tracker.debian.org/tracker/CVE-2030-1", Severity: catalogapi.SeverityHigh, CVSS: 7.5,
		},
		Package: catalogapi.Package{Name: "libssl3", Version: "3.0.11-1", Path: "/var/lib/dpkg/status"},
		Fix:     catalogapi.Fix{State: catalogapi.FixAvailable, Versions: []string{"3.0.13-1"}},
		Layer:   "sha256:base",
	}, {
		Advisory: &catalogapi.Advisory{
			ID: log4Shell, Source: "github:language:java", Aliases: []string{"CVE-2021-44228"},
			Description: "Log4Shell: a logged string can make Log4j load and run remote code.",
			URL:         "https://github.com/advisories/" + log4Shell, Severity: catalogapi.SeverityCritical,
			CVSS: 10, EPSS: 0.99999, KnownExploited: true, Risk: 99.75,
		},
		Package: catalogapi.Package{Name: "log4j-core", Version: "2.14.1", PURL: nested.PURL, Path: "/app.jar:lib/log4j.jar"},
		Fix:     catalogapi.Fix{State: catalogapi.FixAvailable, Versions: []string{"2.15.0"}},
		Layer:   "sha256:app",
	}}})
}
