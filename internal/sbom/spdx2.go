package sbom

import (
	"errors"
	"strings"
)

type spdx2Package struct {
	Purpose          string `json:"primaryPackagePurpose"`
	Name             string `json:"name"`
	Version          string `json:"versionInfo"`
	LicenseDeclared  string `json:"licenseDeclared"`
	LicenseConcluded string `json:"licenseConcluded"`
	SourceInfo       string `json:"sourceInfo"`
	Comment          string `json:"comment"`
	References       []struct {
		Type    string `json:"referenceType"`
		Locator string `json:"referenceLocator"`
	} `json:"externalRefs"`
}

func readSPDX2(s stream) (*Document, error) {
	var (
		document    Document
		version, id string
	)
	err := s.forEachField(func(key string) error {
		switch key {
		case "spdxVersion":
			return s.decode(&version)
		case "SPDXID":
			return s.decode(&id)
		case "packages":
			return forEachElement(s, document.addSPDX2Package)
		}
		return s.skipValue()
	})
	if err == nil && (version != "SPDX-2.3" || id == "") {
		err = errors.New(`it lacks "spdxVersion": "SPDX-2.3" or "SPDXID"`)
	}
	return &document, err
}

func (d *Document) addSPDX2Package(entry *spdx2Package) {
	if !isPackage(entry.Purpose) {
		d.addUnreadableFromComment(entry.Comment)
		return
	}

	p := Package{
		Name:     entry.Name,
		Version:  entry.Version,
		Path:     pathFromSourceInfo(entry.SourceInfo),
		Licenses: normalizeLicenses(entry.LicenseDeclared, entry.LicenseConcluded),
	}
	for _, reference := range entry.References {
		if reference.Type == "purl" && p.PURL == "" {
			p.PURL = reference.Locator
		}
	}
	d.Packages = append(d.Packages, p)
}

// pathFromSourceInfo returns the first path in a sourceInfo field that Syft wrote, such as
// "acquired package info from DPKG DB: /var/lib/dpkg/status, /usr/share/doc/bash/copyright".
func pathFromSourceInfo(sourceInfo string) string {
	if !strings.HasPrefix(sourceInfo, "acquired package info from") {
		return ""
	}
	_, paths, _ := strings.Cut(sourceInfo, ": ")
	first, _, _ := strings.Cut(paths, ", ")
	// The copy lets the garbage collector free the rest of the field.
	return strings.Clone(first)
}
