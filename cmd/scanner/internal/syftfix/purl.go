package syftfix

import (
	"cmp"
	"maps"

	"github.com/anchore/packageurl-go"
	"github.com/anchore/syft/syft/pkg"
	"github.com/anchore/syft/syft/sbom"
)

// AddPackageURLs gives a package URL to each distribution package that lacks one, as all do in an image with no
// os-release file. Advisories name source packages, and only the package URL carries that name into the SBOM.
func AddPackageURLs(document *sbom.SBOM) {
	namespace := "unknown"
	if release := document.Artifacts.LinuxDistribution; release != nil {
		namespace = cmp.Or(release.ID, namespace)
	}

	packages := document.Artifacts.Packages
	for _, p := range packages.Sorted(pkg.DebPkg, pkg.ApkPkg, pkg.AlpmPkg, pkg.RpmPkg) {
		if p.PURL != "" {
			continue
		}
		qualifiers := nonEmptyQualifiers(map[string]string{pkg.PURLQualifierUpstream: sourcePackage(p)})
		p.PURL = packageurl.NewPackageURL(string(p.Type), namespace, p.Name, p.Version, qualifiers, "").ToString()
		packages.Delete(p.ID())
		packages.Add(p)
	}
}

func nonEmptyQualifiers(values map[string]string) packageurl.Qualifiers {
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return packageurl.QualifiersFromMap(values)
}

// sourcePackage returns the value of the "upstream" qualifier, in the form that Syft uses.
func sourcePackage(p pkg.Package) string {
	switch entry := p.Metadata.(type) {
	case pkg.DpkgDBEntry:
		if entry.Source != "" && entry.SourceVersion != "" {
			return entry.Source + "@" + entry.SourceVersion
		}
		return entry.Source
	case pkg.ApkDBEntry:
		return entry.OriginPackage
	case pkg.AlpmDBEntry:
		return entry.BasePackage
	case pkg.RpmDBEntry:
		return entry.SourceRpm
	}
	return ""
}
