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

// maxTrivyFileBytes limits trivyFiles. It is apart from maxDetailBytes, so that a list of files displaces no details.
const maxTrivyFileBytes = 8 << 20

// trivyFiles holds the files of an SPDX document. Trivy gives a package's path only as a file that it contains.
type trivyFiles struct {
	pathByID map[string]string
	budget   budget
}

func (f *trivyFiles) add(id, path string) {
	if cost := costOf(id, path); cost <= f.budget {
		f.budget -= cost
		f.pathByID[id] = path
	}
}

// addTrivyPath gives a path to a package that has none. It relies on Trivy writing the relationships last.
func (b *builder) addTrivyPath(packageID, fileID string) {
	index, isPackage := b.indexByID[packageID]
	if isPackage && len(b.Packages[index].Details.Paths) == 0 {
		b.Packages[index].Details.Paths = b.budget.keepAll([]string{b.trivyFiles.pathByID[fileID]})
	}
}
