package engine

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/cpe"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/format/syftjson"
	"github.com/anchore/syft/syft/linux"
	syftpkg "github.com/anchore/syft/syft/pkg"
	syftsbom "github.com/anchore/syft/syft/sbom"
	"github.com/anchore/syft/syft/source"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
)

const log4Shell = "GHSA-jfh8-c2jp-5v3q"

// ownRecords are made up, apart from Log4Shell.
var ownRecords = slices.Concat(grypedb.Log4Shell(), grypedb.Unrelated(), []grypedb.Record{
	grypedb.Debian{ID: "CVE-2030-1", Release: "12", Package: "openssl", Fixed: "3.0.13-1", Severity: "High"},
	grypedb.Debian{ID: "CVE-2030-2", Release: "12", Package: "linux"},
	grypedb.Debian{ID: "CVE-2030-3", Release: "12", Package: "six", Fixed: "1.16.0-4"},
	grypedb.Debian{ID: "CVE-2030-4", Release: "12", Package: "epochal", Fixed: "1:1.0-1"},
	grypedb.Debian{ID: "CVE-2030-1", Release: "8", Package: "openssl", Fixed: "1.0.1-1"},
	grypedb.EndOfLife{Distro: "debian", Release: "8", Date: time.Date(2018, 6, 17, 0, 0, 0, 0, time.UTC)},
	grypedb.EndOfLife{Distro: "debian", Release: "12", Date: time.Date(2999, 1, 1, 0, 0, 0, 0, time.UTC)},
	grypedb.Alpine{ID: "CVE-2030-1", Release: "3.18", Package: "openssl", Fixed: "3.1.4-r5"},
	grypedb.Alpine{ID: "CVE-2030-3", Release: "3.18", Package: "py3-six", Fixed: "1.16.0-r4"},
	grypedb.RedHat{ID: "CVE-2030-1", Release: "9", Package: "openssl", Fixed: "1:3.0.7-28.el9"},
	grypedb.RedHat{ID: "CVE-2030-2", Release: "9", Package: "kernel"},
	grypedb.RedHat{ID: "CVE-2030-4", Release: "9", Package: "epochal", Fixed: "1:1.0-1"},
	grypedb.NVD{
		ID: "CVE-2030-1", Description: "The NVD's words.", Vector: "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H",
		Product: "openssl:openssl", Fixed: "3.2.0",
	},
	grypedb.NVD{ID: "CVE-2030-5", Product: "busybox:busybox", Fixed: "1.37.0"},
	github("GHSA-six3", "python", "six", "1.17.0", "CVE-2030-3"),
	github("GHSA-six6", "python", "six", "1.17.0", "CVE-2030-6"),
	github("GHSA-babel", "npm", "@babel/core", "7.1.0"),
	github("GHSA-shop", "go", "example.com/shop", "2.0.0"),
	github(log4Shell, "java", "org.apache.logging.log4j:log4j-api", "2.15.0", "CVE-2021-44228"),
	grypedb.Go{
		ID: "GO-2030-1", Module: "golang.org/x/net", Fixed: "0.17.0",
		Symbols: map[string][]string{"golang.org/x/net/http2": {"Server.ServeConn"}},
	},
})

func github(id, ecosystem, name, fixed string, cves ...string) grypedb.GitHub {
	return grypedb.GitHub{
		ID: id, CVEs: cves, Ecosystem: ecosystem, Severity: "High",
		Affected: []grypedb.Affected{{Package: name, Range: "< " + fixed, Fixed: fixed}},
	}
}

func buildDatabase(t testing.TB, records ...grypedb.Record) (dir string) {
	dir = t.TempDir()
	testenv.Check(t, grypedb.Build(dir, time.Now(), records...))
	return dir
}

func open(t testing.TB, dir string) *Engine {
	e := testenv.Must(Open(dir))(t)
	t.Cleanup(func() { testenv.Check(t, e.Close()) })
	return e
}

// scan is what a scanner found in an image.
type scan struct {
	// distro is such as "debian 12".
	distro   string
	packages []syftpkg.Package
	// firstOwns makes the first package the owner of the second.
	firstOwns bool
}

func on(distro string, packages ...syftpkg.Package) scan {
	return scan{distro: distro, packages: packages}
}

func (s scan) owning() scan {
	s.firstOwns = true
	return s
}

// record encodes the scan with Syft's own encoder.
func (s scan) record(t testing.TB) []byte {
	packages := slices.Clone(s.packages)
	for i := range packages {
		packages[i].SetID()
	}
	layers := []source.LayerMetadata{{Digest: "sha256:base"}, {Digest: "sha256:app"}}
	document := syftsbom.SBOM{
		Artifacts: syftsbom.Artifacts{Packages: syftpkg.NewCollection(packages...)},
		Source:    source.Description{Metadata: source.ImageMetadata{Layers: layers}},
	}
	if id, version, _ := strings.Cut(s.distro, " "); id != "" {
		document.Artifacts.LinuxDistribution = &linux.Release{ID: id, VersionID: version}
	}
	if s.firstOwns {
		document.Relationships = []artifact.Relationship{
			{From: packages[0], To: packages[1], Type: artifact.OwnershipByFileOverlapRelationship},
		}
	}
	var encoded bytes.Buffer
	testenv.Check(t, syftjson.NewFormatEncoder().Encode(&encoded, document))
	return encoded.Bytes()
}

func (s scan) matchWith(t testing.TB, e *Engine) *vuln.Result {
	return matchBothWays(t, e, s.record(t))
}

func newPackage(packageType syftpkg.Type, name, version string, metadata any, cpes ...string) syftpkg.Package {
	p := syftpkg.Package{Type: packageType, Name: name, Version: version, Metadata: metadata}
	for _, product := range cpes {
		p.CPEs = append(p.CPEs, cpe.Must("cpe:2.3:a:"+product+":*:*:*:*:*:*:*", cpe.GeneratedSource))
	}
	return at("/"+name, p)
}

func at(path string, p syftpkg.Package) syftpkg.Package {
	p.Locations = file.NewLocationSet(file.NewLocationFromCoordinates(file.NewCoordinates(path, "sha256:app")))
	return p
}

func deb(name, version, source string) syftpkg.Package {
	return newPackage(syftpkg.DebPkg, name, version, syftpkg.DpkgDBEntry{Source: source})
}

func apk(name, version, origin string, cpes ...string) syftpkg.Package {
	return newPackage(syftpkg.ApkPkg, name, version, syftpkg.ApkDBEntry{OriginPackage: origin}, cpes...)
}

func rpmPackage(name, version, source string) syftpkg.Package {
	return newPackage(syftpkg.RpmPkg, name, version, syftpkg.RpmDBEntry{SourceRpm: source, Arch: "x86_64"})
}

func python(name, version string) syftpkg.Package {
	return newPackage(syftpkg.PythonPkg, name, version, nil)
}

func log4j(name, version string) syftpkg.Package {
	pom := &syftpkg.JavaPomProperties{GroupID: "org.apache.logging.log4j", ArtifactID: name}
	return newPackage(syftpkg.JavaPkg, name, version, syftpkg.JavaArchive{PomProperties: pom})
}

func goModule(name, version string, functions ...string) syftpkg.Package {
	metadata := syftpkg.GolangBinaryBuildinfoEntry{MainModule: "example.com/shop"}
	if len(functions) > 0 {
		metadata.Symbols = map[string][]string{name + "/http2": functions}
	}
	return newPackage(syftpkg.GoModulePkg, name, version, metadata)
}

// summary has a line for each finding, and then one for each gap.
func summary(result *vuln.Result) (lines []string) {
	for _, f := range result.Findings {
		lines = append(lines, f.Package.Name+" "+f.Advisory.ID)
	}
	for _, gap := range result.Gaps {
		lines = append(lines, fmt.Sprintf("%s: %s", gap.Kind, gap.Message))
	}
	return lines
}

func expect[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
