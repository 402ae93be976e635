// Package sbom recognises SBOM documents, and reads their packages.
package sbom

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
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

// Package is what the three formats agree on. Its texts are the SBOM's, and may hold anything.
type Package struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	PURL    string `json:"purl,omitempty"`
	// Licenses are the identifiers and names in its licence expressions, sorted.
	Licenses []string `json:"licenses,omitempty"`
}

// Compare orders by name, version and URL.
func Compare(a, b Package) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version), cmp.Compare(a.PURL, b.PURL), slices.Compare(a.Licenses, b.Licenses))
}

// Packages checks that data is one document of the format, and returns its packages. The image
// itself, its operating system and plain files are none.
func Packages(data []byte, format kusari.ScanFormat) ([]Package, error) {
	var document interface{ packages() ([]Package, error) }
	switch format {
	case kusari.FormatCycloneDX:
		document = &cycloneDX{}
	case kusari.FormatSPDX23:
		document = &spdx2{}
	case kusari.FormatSPDX3:
		document = &spdx3{}
	default:
		return nil, fmt.Errorf("the format %q is not %s", format, Formats)
	}
	err := json.Unmarshal(data, document)
	// A detail of an unexpected shape is left empty, and the rest is still read.
	if shape, ok := errors.AsType[*json.UnmarshalTypeError](err); err != nil && (!ok || !strings.Contains(shape.Field, ".")) {
		return nil, err
	}
	packages, err := document.packages()
	for i, p := range packages {
		slices.Sort(p.Licenses)
		packages[i].Licenses = slices.Compact(p.Licenses)
	}
	return packages, err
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

// identifiers returns those in an SPDX licence expression.
func identifiers(expression string) (ids []string) {
	for word := range strings.FieldsFuncSeq(expression, func(r rune) bool { return r == ' ' || r == '(' || r == ')' }) {
		if !slices.Contains([]string{"AND", "OR", "WITH", "NOASSERTION", "NONE"}, strings.ToUpper(word)) {
			ids = append(ids, strings.TrimPrefix(word, "LicenseRef-"))
		}
	}
	return ids
}
