package sbom

import (
	"cmp"
	"strings"
)

// trivyProperties holds Trivy's facts about a package, by name. They are properties in CycloneDX, and annotations or
// attribution texts in SPDX.
type trivyProperties map[string]string

// trivyPrefix starts the name of each of Trivy's CycloneDX properties.
const trivyPrefix = "aquasecurity:trivy:"

// source returns the source package's name, and its version as [epoch:]version[-release].
func (p trivyProperties) source() (name, version string) {
	version = p["SrcVersion"]
	if epoch := cmp.Or(p["SrcEpoch"], "0"); epoch != "0" {
		version = epoch + ":" + version
	}
	if release := p["SrcRelease"]; release != "" {
		version += "-" + release
	}
	return p["SrcName"], version
}

// trivyLayer finds a package's layer among its SPDX annotations.
func trivyLayer(annotations []string) string {
	for _, annotation := range annotations {
		if layer, found := strings.CutPrefix(annotation, "LayerDiffID: "); found {
			return layer
		}
	}
	return ""
}
