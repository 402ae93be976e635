// Package sbom recognises SBOM documents.
package sbom

import (
	"encoding/json"
	"errors"
	"fmt"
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

// CountPackages checks that data is one document of the format, and counts its packages. The
// image itself, its operating system and plain files do not count.
func CountPackages(data []byte, format kusari.ScanFormat) (int32, error) {
	var document interface{ count() (int32, error) }
	switch format {
	case kusari.FormatCycloneDX:
		document = &cycloneDX{}
	case kusari.FormatSPDX23:
		document = &spdx2{}
	case kusari.FormatSPDX3:
		document = &spdx3{}
	default:
		return 0, fmt.Errorf("the format %q is not %s", format, Formats)
	}
	if err := json.Unmarshal(data, document); err != nil {
		return 0, err
	}
	return document.count()
}

type cycloneDX struct {
	BOMFormat   string     `json:"bomFormat"`
	SpecVersion string     `json:"specVersion"`
	Components  components `json:"components"`
}

type components []struct {
	Type       string     `json:"type"`
	Components components `json:"components"`
}

func (d *cycloneDX) count() (int32, error) {
	if d.BOMFormat != "CycloneDX" || d.SpecVersion == "" {
		return 0, errors.New(`it lacks "bomFormat": "CycloneDX" or "specVersion"`)
	}
	return d.Components.count(), nil
}

func (c components) count() (n int32) {
	for _, component := range c {
		if isPackage(component.Type) {
			n++
		}
		n += component.Components.count()
	}
	return n
}

type spdx2 struct {
	Version  string `json:"spdxVersion"`
	ID       string `json:"SPDXID"`
	Packages []struct {
		Purpose string `json:"primaryPackagePurpose"`
	} `json:"packages"`
}

func (d *spdx2) count() (n int32, err error) {
	if d.Version != "SPDX-2.3" || d.ID == "" {
		return 0, errors.New(`it lacks "spdxVersion": "SPDX-2.3" or "SPDXID"`)
	}
	for _, p := range d.Packages {
		if isPackage(p.Purpose) {
			n++
		}
	}
	return n, nil
}

type spdx3 struct {
	Context json.RawMessage `json:"@context"`
	Graph   []struct {
		Type    string `json:"type"`
		Purpose string `json:"software_primaryPurpose"`
	} `json:"@graph"`
}

func (d *spdx3) count() (n int32, err error) {
	if !strings.Contains(strings.ReplaceAll(string(d.Context), `\/`, "/"), "spdx.org/rdf/3.") || len(d.Graph) == 0 {
		return 0, errors.New(`it lacks the "@context" of SPDX 3 or a "@graph"`)
	}
	for _, element := range d.Graph {
		if element.Type == "software_Package" && isPackage(element.Purpose) {
			n++
		}
	}
	return n, nil
}

// isPackage takes a CycloneDX component type or an SPDX purpose.
func isPackage(purpose string) bool {
	switch strings.ToLower(purpose) {
	case "container", "file", "operating-system", "operating_system", "operatingsystem":
		return false
	}
	return true
}
