package sbom

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

var (
	// sourceRPMFile matches the file name of a source RPM. Example: "openssl-3.0.7-27.el9.src.rpm".
	sourceRPMFile = regexp.MustCompile(`^(.+)-([^-]+-[^-]+)\.(?:no)?src\.rpm$`)
	// distroQualifier matches a distribution's ID and optional version. Example: "opensuse-leap-15.5".
	distroQualifier = regexp.MustCompile(`^([a-z].*?)(?:-(\d.*))?$`)
)

// maxDistroBytes limits the text of a distribution's names.
const maxDistroBytes = 4 << 10

// ParseUpstream returns the source package that a package URL's "upstream" qualifier names. The qualifier is a name,
// name@version, or the file name of a source RPM. The source's version defaults to packageVersion.
func ParseUpstream(upstream, packageVersion string) (name, version string) {
	groups := sourceRPMFile.FindStringSubmatch(upstream)
	if groups == nil {
		name, version, _ = strings.Cut(upstream, "@")
		if version == "" {
			return name, packageVersion
		}
		return name, version
	}

	// The file name leaves out the epoch.
	if epoch, _, hasEpoch := strings.Cut(packageVersion, ":"); hasEpoch {
		return groups[1], epoch + ":" + groups[2]
	}
	return groups[1], groups[2]
}

// newDistro returns nil if the distribution has no ID.
func newDistro(distro catalogapi.Distro) *catalogapi.Distro {
	remaining := budget(maxDistroBytes)
	kept := catalogapi.Distro{
		ID:       remaining.keep(distro.ID),
		Version:  remaining.keep(distro.Version),
		Codename: remaining.keep(distro.Codename),
		IDLike:   remaining.keepAll(distro.IDLike),
	}
	if kept.ID == "" {
		return nil
	}
	return &kept
}

// setDistro keeps the first distribution that a document names.
func (b *builder) setDistro(distro catalogapi.Distro) {
	if b.wantsDetails && b.Distro == nil {
		b.Distro = newDistro(distro)
	}
}

// distroFromURLs reads the "distro" qualifier of a distribution's package. Syft's SPDX names it nowhere else.
func distroFromURLs(packages []Package) *catalogapi.Distro {
	for _, p := range packages {
		if !strings.Contains(p.PURL, "distro=") {
			continue
		}
		purl := ParsePURL(p)
		groups := distroQualifier.FindStringSubmatch(purl.Qualifiers.Map()["distro"])
		if groups != nil && slices.Contains(distributionTypes, purl.Type) {
			return newDistro(catalogapi.Distro{ID: groups[1], Version: groups[2]})
		}
	}
	return nil
}
