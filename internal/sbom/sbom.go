// Package sbom recognises SBOM documents, and reads their packages.
package sbom

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Formats lists the formats for an error message.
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

// Document is what is read of an SBOM. The image itself, its operating system and plain files are not packages.
type Document struct {
	Packages   []Package
	Unreadable []Unreadable
}

// Compare orders by name, version, URL and path.
func Compare(a, b Package) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version), cmp.Compare(a.PURL, b.PURL), cmp.Compare(a.Path, b.Path), slices.Compare(a.Licenses, b.Licenses))
}

// Read checks that r holds one document of the format. It keeps one element in memory at a time.
func Read(r io.Reader, format kusari.ScanFormat) (document *Document, err error) {
	switch s := newStream(r); format {
	case kusari.FormatCycloneDX:
		return readCycloneDX(s)
	case kusari.FormatSPDX23:
		return readSPDX2(s)
	case kusari.FormatSPDX3:
		return readSPDX3(s)
	}
	return nil, fmt.Errorf("the format %q is not %s", format, Formats)
}

// Packages is Read for an SBOM that is in memory.
func Packages(data []byte, format kusari.ScanFormat) ([]Package, error) {
	document, err := Read(bytes.NewReader(data), format)
	if err != nil {
		return nil, err
	}
	return document.Packages, nil
}

// CountPackages counts what Packages returns.
func CountPackages(data []byte, format kusari.ScanFormat) (int32, error) {
	packages, err := Packages(data, format)
	return int32(len(packages)), err
}

// isPackage takes a CycloneDX component type or an SPDX purpose.
func isPackage(purpose string) bool {
	switch strings.ToLower(purpose) {
	case "container", "file", "operating-system", "operating_system", "operatingsystem":
		return false
	}
	return true
}
