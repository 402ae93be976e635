package engine

import (
	"slices"

	syftpkg "github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// addSBOMGaps says what a matched SBOM lacks that a scan record has.
func addSBOMGaps(found *gaps, image *image) {
	const incomplete, imprecise = catalogapi.GapSBOMIncomplete, catalogapi.GapSBOMImprecise
	has := func(is func(*imagePackage) bool) bool { return slices.ContainsFunc(image.packages, is) }
	types := image.distroTypes()

	if len(types) == 0 && image.release.ID != "" && image.release.ID != "busybox" {
		found.add(incomplete, "The SBOM names the distribution %.60q, and none of its packages.", image.release.ID)
	}
	if has(canHaveSource) && !has(showsSource) {
		found.add(incomplete, "The SBOM does not name source packages, by which distributions file their advisories.")
	}
	if slices.Contains(types, syftpkg.ApkPkg) && !has(isAPKWithCPE) {
		found.add(incomplete, "The SBOM has no CPEs for apk packages, so only vulnerabilities that have a fix are found.")
	}

	if has(isAffectedGoModule) {
		found.add(imprecise, "The SBOM does not say which Go functions are linked, so a finding may be in unused code.")
	}
	if len(types) > 0 && has(isAffectedLibrary) {
		found.add(imprecise,
			"The SBOM does not say which libraries the distribution installed, so a finding may be one that it has patched.")
	}
}

func canHaveSource(p *imagePackage) bool {
	return p.subject.Type == syftpkg.DebPkg || p.subject.Type == syftpkg.RpmPkg || p.subject.Type == syftpkg.ApkPkg
}

// showsSource reports whether a package is evidence that its scanner names source packages. One may have its source's
// name, but only Syft and Trivy give a layer, and both name them.
func showsSource(p *imagePackage) bool {
	switch metadata := p.subject.Metadata.(type) {
	case syftpkg.DpkgDBEntry:
		return metadata.Source != "" || p.layer != ""
	case syftpkg.RpmDBEntry:
		return metadata.SourceRpm != "" || p.layer != ""
	case syftpkg.ApkDBEntry:
		return metadata.OriginPackage != "" || p.layer != ""
	}
	return false
}

func isAPKWithCPE(p *imagePackage) bool {
	return p.subject.Type == syftpkg.ApkPkg && len(p.subject.CPEs) > 0
}

func isAffectedLibrary(p *imagePackage) bool {
	return p.outcome != nil && len(p.outcome.hits) > 0 && !isDistroType(p.subject.Type)
}

func isAffectedGoModule(p *imagePackage) bool {
	return isAffectedLibrary(p) && p.subject.Type == syftpkg.GoModulePkg
}
