package engine

import (
	"fmt"
	"slices"

	"github.com/anchore/grype/grype/distro"
	syftpkg "github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// storedPackage is a package in a storedFragment.
type storedPackage struct {
	Type     syftpkg.Type     `json:"type"`
	Language syftpkg.Language `json:"language"`
	Name     string           `json:"name"`
	Version  string           `json:"version"`
	PURL     string           `json:"purl"`
	Path     string           `json:"path"`
	// Reported is nil if the catalog lists the package under the name, version and package URL above.
	Reported *catalogapi.Package `json:"reported"`
	CPEs     []string            `json:"cpes"`
	Metadata storedMetadata      `json:"metadata"`
	// InDistro is true if the subject has the fragment's distribution.
	InDistro    bool        `json:"inDistro"`
	Products    []string    `json:"products,omitempty"`
	Imprecision imprecision `json:"lacks"`
	// Owners holds indexes into the fragment's packages.
	Owners []int `json:"owners"`
}

// storedMetadata has at most one of its fields.
type storedMetadata struct {
	Dpkg *syftpkg.DpkgDBEntry                `json:"dpkg"`
	RPM  *syftpkg.RpmDBEntry                 `json:"rpm"`
	APK  *syftpkg.ApkDBEntry                 `json:"apk"`
	Go   *syftpkg.GolangBinaryBuildinfoEntry `json:"go"`
	Jar  *syftpkg.JavaArchive                `json:"jar"`
	JVM  *syftpkg.JavaVMInstallation         `json:"jvm"`
}

func storePackage(p *imagePackage, indexOf map[*imagePackage]int) (stored storedPackage, err error) {
	s := p.subject
	stored = storedPackage{
		Type: s.Type, Language: s.Language, Name: s.Name, Version: s.Version, PURL: s.PURL, Path: p.reported.Path,
		CPEs: s.CPEs, InDistro: s.Distro != nil, Products: p.products, Imprecision: p.imprecision,
	}
	if r := p.reported; r.Name != s.Name || r.Version != s.Version || r.PURL != s.PURL {
		stored.Reported = &catalogapi.Package{Name: r.Name, Version: r.Version, PURL: r.PURL}
	}
	for _, owner := range p.owners {
		if !owner.superseded {
			stored.Owners = append(stored.Owners, indexOf[owner])
		}
	}
	slices.Sort(stored.Owners)
	stored.Owners = slices.Compact(stored.Owners)
	stored.Metadata, err = storeMetadata(s.Metadata)
	return stored, err
}

// restore leaves out the owners.
func (s storedPackage) restore(release *distro.Distro) *imagePackage {
	p := &imagePackage{
		subject: subject{
			Type: s.Type, Language: s.Language, Name: s.Name, Version: s.Version, PURL: s.PURL, CPEs: s.CPEs,
			Metadata: s.Metadata.restore(),
		},
		reported: catalogapi.Package{Name: s.Name, Version: s.Version, PURL: s.PURL},
		products: s.Products, imprecision: s.Imprecision,
	}
	if s.InDistro {
		p.subject.Distro = release
	}
	if s.Reported != nil {
		p.reported = *s.Reported
	}
	p.reported.Path = s.Path
	return p
}

func storeMetadata(metadata any) (stored storedMetadata, err error) {
	switch m := metadata.(type) {
	case nil:
	case syftpkg.DpkgDBEntry:
		stored.Dpkg = &m
	case syftpkg.RpmDBEntry:
		stored.RPM = &m
	case syftpkg.ApkDBEntry:
		stored.APK = &m
	case syftpkg.GolangBinaryBuildinfoEntry:
		stored.Go = &m
	case syftpkg.JavaArchive:
		stored.Jar = &m
	case syftpkg.JavaVMInstallation:
		stored.JVM = &m
	default:
		err = fmt.Errorf("a fragment cannot hold metadata of the type %T", m)
	}
	return stored, err
}

func (s storedMetadata) restore() any {
	switch {
	case s.Dpkg != nil:
		return *s.Dpkg
	case s.RPM != nil:
		return *s.RPM
	case s.APK != nil:
		return *s.APK
	case s.Go != nil:
		return *s.Go
	case s.Jar != nil:
		return *s.Jar
	case s.JVM != nil:
		return *s.JVM
	}
	return nil
}
