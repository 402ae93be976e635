package engine

import (
	"cmp"
	"io"
	"strconv"
	"strings"

	"github.com/anchore/packageurl-go"
	"github.com/anchore/syft/syft/format/syftjson/model"
	syftpkg "github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// osReleaseIDs translates the names that Trivy gives to distributions.
var osReleaseIDs = map[string]string{
	"redhat": "rhel", "amazon": "amzn", "oracle": "ol", "alma": "almalinux", "cbl-mariner": "mariner",
}

// readSBOM uses the catalog's reader and not Grype's. It streams, it finds the source packages in Trivy's documents,
// and it gives each package as the catalog lists it.
func readSBOM(r io.Reader, format kusari.ScanFormat) (*image, error) {
	document, err := sbom.Read(r, format)
	if err != nil {
		return nil, err
	}
	result := &image{fromSBOM: true}
	if d := document.Distro; d != nil {
		// Trivy adds a codename to some versions, as in "2 (Karoo)".
		version, _, _ := strings.Cut(d.Version, " ")
		result.release = model.LinuxRelease{
			ID: cmp.Or(osReleaseIDs[d.ID], d.ID), VersionID: version, VersionCodename: d.Codename, IDLike: d.IDLike,
		}
	}
	for _, p := range document.Packages {
		// Trivy lists lock files and programs like this, as the parents of their packages.
		if p.PURL == "" && p.Version == "" && len(p.Details.CPEs) == 0 {
			continue
		}
		result.packages = append(result.packages, &imagePackage{
			subject:  subjectInSBOM(p),
			reported: catalogapi.Package{Name: p.Name, Version: p.Version, PURL: p.PURL, Path: p.Path},
			layer:    p.Details.Layer,
		})
	}
	return result, nil
}

func subjectInSBOM(p sbom.Package) subject {
	purl, source := sbom.ParsePURL(p), p.Details
	s := subject{
		Type: syftpkg.TypeByName(purl.Type), Language: syftpkg.LanguageByName(purl.Type),
		Name: purl.Name, Version: cmp.Or(p.Version, purl.Version), PURL: p.PURL, CPEs: source.CPEs,
	}
	switch s.Type {
	case syftpkg.UnknownPkg:
		s.Name = p.Name
		if purl.Type == "" || purl.Type == packageurl.TypeGeneric {
			s.Type = syftpkg.BinaryPkg
		}
	case syftpkg.NpmPkg, syftpkg.PhpComposerPkg, syftpkg.GithubActionPkg:
		s.Name = joinPath(purl.Namespace, purl.Name)
	case syftpkg.GoModulePkg:
		s.Name = joinPath(joinPath(purl.Namespace, purl.Name), purl.Subpath)
	case syftpkg.DebPkg:
		s.Metadata = syftpkg.DpkgDBEntry{Source: source.SourceName, SourceVersion: source.SourceVersion}
	case syftpkg.ApkPkg:
		s.Metadata = syftpkg.ApkDBEntry{OriginPackage: source.SourceName, Architecture: purl.Qualifiers.Map()["arch"]}
	case syftpkg.RpmPkg:
		s.Metadata = rpmMetadata(purl.Qualifiers.Map(), source)
	default:
	}
	return s
}

func joinPath(first, second string) string { return strings.Trim(first+"/"+second, "/") }

func rpmMetadata(qualifiers map[string]string, source *sbom.Details) syftpkg.RpmDBEntry {
	metadata := syftpkg.RpmDBEntry{Arch: qualifiers["arch"]}
	if epoch, err := strconv.Atoi(qualifiers["epoch"]); err == nil {
		metadata.Epoch = &epoch
	}
	if module := cmp.Or(qualifiers["rpmmod"], qualifiers["modularitylabel"]); module != "" {
		metadata.ModularityLabel = &module
	}
	if source.SourceName != "" {
		withoutEpoch := source.SourceVersion[strings.Index(source.SourceVersion, ":")+1:]
		metadata.SourceRpm = source.SourceName + "-" + withoutEpoch + ".src.rpm"
	}
	return metadata
}
