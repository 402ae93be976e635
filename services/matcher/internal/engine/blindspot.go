package engine

import (
	"slices"
	"strings"

	grypepkg "github.com/anchore/grype/grype/pkg"
	"github.com/anchore/grype/grype/search"
	"github.com/anchore/grype/grype/version"
	"github.com/anchore/grype/grype/vulnerability"
	"github.com/anchore/syft/syft/cpe"
	syftpkg "github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// blindSpot is a reason for which Grype would report nothing about a package, even if it were vulnerable.
type blindSpot uint8

const (
	noBlindSpot blindSpot = iota
	unusableVersion
	unknownEcosystem
	unidentified
)

func (b blindSpot) addTo(found *gaps, s subject) {
	const kind = catalogapi.GapSBOMIncomplete
	switch b {
	case noBlindSpot:
	case unusableVersion:
		found.add(kind, "The package %.100q has advisories, and no version that can be compared with them.", s.Name)
	case unknownEcosystem:
		found.add(kind, "The database has no advisories for packages of the type %.40q.", s.Type)
	case unidentified:
		found.add(kind, "The package %.100q has no package URL or CPE by which to look it up.", s.Name)
	}
}

// blindSpotOf leaves it to distroGaps to say whether a distribution's packages are covered.
func (e *Engine) blindSpotOf(s subject, p grypepkg.Package, provider vulnerability.Provider) blindSpot {
	byCPE := e.matchers.useCPEs(p.Type) && len(p.CPEs) > 0 && len(e.database.products) > 0
	switch {
	case len(p.CPEs) == 0 && (p.Type == syftpkg.BinaryPkg || p.Type == syftpkg.UnknownPkg):
		return unidentified
	case p.Type == syftpkg.JavaPkg && !slices.ContainsFunc(provider.PackageSearchNames(p), hasMavenGroup):
		return unidentified
	case !byCPE && !isDistroType(p.Type) && !e.database.ecosystems.has(string(p.Type)):
		return unknownEcosystem
	case !hasUsableVersion(s, p) && e.hasAdvisories(p, provider):
		return unusableVersion
	}
	return noBlindSpot
}

func hasMavenGroup(name string) bool { return strings.Index(name, ":") > 0 }

func hasUsableVersion(s subject, p grypepkg.Package) bool {
	if s.lacksVersion() || strings.EqualFold(p.Version, "unknown") || strings.HasPrefix(p.Version, "(devel)") {
		return false
	}
	// Grype skips a Go program's own module if it was not built from a tag.
	if program, _ := p.Metadata.(grypepkg.GolangBinMetadata); program.MainModule == p.Name {
		if strings.HasPrefix(p.Version, "v0.0.0-") {
			return false
		}
	}
	return version.New(p.Version, grypepkg.VersionFormat(p)).Validate() == nil
}

// hasAdvisories reports whether any version of a package is affected by something. Many images have a package without a
// version, such as their own program, and that alone must not make every answer uncertain.
func (e *Engine) hasAdvisories(p grypepkg.Package, provider vulnerability.Provider) bool {
	if isDistroType(p.Type) {
		isListed := func(source grypepkg.UpstreamPackage) bool { return e.database.packages.has(source.Name) }
		return e.database.packages.has(p.Name) || slices.ContainsFunc(p.Upstreams, isListed)
	}
	// The provider keeps its errors.
	exists := func(by ...vulnerability.Criteria) bool {
		found, _ := provider.FindVulnerabilities(by...)
		return len(found) > 0
	}
	byName := func(name string) bool {
		return exists(search.ByEcosystem(p.Language, p.Type), search.ByPackageName(name))
	}
	byCPE := func(name cpe.CPE) bool { return exists(search.ByCPE(name)) }
	return slices.ContainsFunc(provider.PackageSearchNames(p), byName) || slices.ContainsFunc(p.CPEs, byCPE)
}
