package correct

import (
	"cmp"
	"maps"

	"github.com/anchore/packageurl-go"
	"github.com/anchore/syft/syft/pkg"
	"github.com/anchore/syft/syft/sbom"
)

// AddPackageURLs gives one to each distribution package that has none, as in an image with no
// os-release. Only the URL carries the source package, which is what advisories name.
func AddPackageURLs(document *sbom.SBOM) {
	namespace := "unknown"
	if release := document.Artifacts.LinuxDistribution; release != nil {
		namespace = cmp.Or(release.ID, namespace)
	}
	for _, p := range document.Artifacts.Packages.Sorted(pkg.DebPkg, pkg.ApkPkg, pkg.AlpmPkg, pkg.RpmPkg) {
		if p.PURL != "" {
			continue
		}
		qualifiers := qualifiersOf(map[string]string{pkg.PURLQualifierUpstream: sourceOf(p)})
		p.PURL = packageurl.NewPackageURL(string(p.Type), namespace, p.Name, p.Version, qualifiers, "").ToString()
		document.Artifacts.Packages.Delete(p.ID())
		document.Artifacts.Packages.Add(p)
	}
}

func qualifiersOf(values map[string]string) packageurl.Qualifiers {
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return packageurl.QualifiersFromMap(values)
}

func sourceOf(p pkg.Package) string {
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
