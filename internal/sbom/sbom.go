// Package sbom reads the packages of CycloneDX and SPDX documents and of scan records, and compares lists of packages.
package sbom

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/anchore/packageurl-go"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Formats lists the supported formats, for use in error messages.
const Formats = "cyclonedx-json, spdx-2.3-json or spdx-3-json"

// Extension returns a format's file extension, or "" for an unknown format.
func Extension(format kusari.ScanFormat) string {
	switch format {
	case kusari.FormatCycloneDX:
		return "cdx.json"
	case kusari.FormatSPDX23:
		return "spdx.json"
	case kusari.FormatSPDX3:
		return "spdx3.json"
	}
	return ""
}

// Package is one package of an SBOM, in the form that the catalog's API returns.
type Package = catalogapi.Package

// Document holds the parts of an SBOM that Stocktake uses.
type Document struct {
	// Packages leaves out the entries for the image itself, its operating system and plain files.
	Packages   []Package
	Unreadable []Unreadable
	// Distro is nil if the SBOM names no Linux distribution.
	Distro *catalogapi.Distro
	// Layers lists the diff IDs of the image's layers, base first. Only a scan record has them.
	Layers []string
}

// Compare orders packages by name, version, package URL, path and licences.
func Compare(a, b Package) int {
	return cmp.Or(
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.Version, b.Version),
		cmp.Compare(a.PURL, b.PURL),
		cmp.Compare(a.Path, b.Path),
		slices.Compare(a.Licenses, b.Licenses),
	)
}

// ParsePURL returns a package's URL, or the zero value if the URL is missing or invalid.
func ParsePURL(p Package) packageurl.PackageURL {
	parsed, err := packageurl.FromString(p.PURL)
	if err != nil {
		return packageurl.PackageURL{}
	}
	return parsed
}

// Read parses an SBOM with its packages' details, and returns an error unless r contains exactly one document of the
// given format. It decodes one JSON array element at a time, so the document never has to fit in memory. It fails with
// ErrOverLimit if the packages would not fit either.
func Read(r io.Reader, format kusari.ScanFormat) (*Document, error) {
	return newBuilder(true).read(newStream(r, maxElementValues), format)
}

func (b *builder) read(s stream, format kusari.ScanFormat) (*Document, error) {
	var err error
	switch format {
	case kusari.FormatCycloneDX:
		err = b.readCycloneDX(s)
	case kusari.FormatSPDX23:
		err = b.readSPDX2(s)
	case kusari.FormatSPDX3:
		err = b.readSPDX3(s)
	default:
		return nil, fmt.Errorf("the format %q is not %s", format, Formats)
	}
	return b.finish(), cmp.Or(b.limitErr, err)
}

// Packages returns the packages of an SBOM that is already in memory, without their details.
func Packages(data []byte, format kusari.ScanFormat) ([]Package, error) {
	document, err := newBuilder(false).read(newStream(bytes.NewReader(data), 0), format)
	if err != nil {
		return nil, err
	}
	return document.Packages, nil
}

// CountPackages returns the number of packages that Packages finds.
func CountPackages(data []byte, format kusari.ScanFormat) (int32, error) {
	packages, err := Packages(data, format)
	return int32(len(packages)), err
}

// isPackage reports whether a CycloneDX component type or an SPDX purpose describes a package.
func isPackage(purpose string) bool {
	return !strings.EqualFold(purpose, "container") && !strings.EqualFold(purpose, "file") && !isOperatingSystem(purpose)
}

func isOperatingSystem(purpose string) bool {
	return slices.Contains([]string{"operating-system", "operating_system", "operatingsystem"}, strings.ToLower(purpose))
}
