package engine

import (
	"fmt"
	"slices"

	syftpkg "github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// imprecision says what an SBOM does not tell about a package, and a scan record does. It is a gap only if the package
// has a hit, so it stays with the package when an image is split.
type imprecision struct {
	Symbols bool `json:"symbols"`
	Owners  bool `json:"owners"`
}

func imprecisionInSBOM(s subject, traits imageTraits) imprecision {
	return imprecision{
		Symbols: s.Type == syftpkg.GoModulePkg,
		Owners:  len(traits.DistroTypes) > 0 && !isDistroType(s.Type),
	}
}

// omissionsOfSBOM has a sentence for each thing that an SBOM lacks, and without which findings can be missed.
func omissionsOfSBOM(image *image) (omissions []string) {
	has := func(is func(*imagePackage) bool) bool { return slices.ContainsFunc(image.packages, is) }
	types := image.distroTypes()

	if len(types) == 0 && image.release.ID != "" && image.release.ID != "busybox" {
		omissions = append(omissions,
			fmt.Sprintf("The SBOM names the distribution %.60q, and none of its packages.", image.release.ID))
	}
	if has(canHaveSource) && !has(showsSource) {
		omissions = append(omissions,
			"The SBOM does not name source packages, by which distributions file their advisories.")
	}
	if slices.Contains(types, syftpkg.ApkPkg) && !has(isAPKWithCPE) {
		omissions = append(omissions,
			"The SBOM has no CPEs for apk packages, so only vulnerabilities that have a fix are found.")
	}
	return omissions
}

// addSBOMGaps says what a matched SBOM lacks that a scan record has.
func addSBOMGaps(found *gaps, f *fragment) {
	for _, omission := range f.traits.Omissions {
		found.add(catalogapi.GapSBOMIncomplete, "%s", omission)
	}

	const imprecise = catalogapi.GapSBOMImprecise
	if slices.ContainsFunc(f.packages, func(p *imagePackage) bool { return p.imprecision.Symbols && p.hasHits() }) {
		found.add(imprecise, "The SBOM does not say which Go functions are linked, so a finding may be in unused code.")
	}
	if slices.ContainsFunc(f.packages, func(p *imagePackage) bool { return p.imprecision.Owners && p.hasHits() }) {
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

func (p *imagePackage) hasHits() bool { return p.outcome != nil && len(p.outcome.hits) > 0 }
