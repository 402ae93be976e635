package sbom

import (
	"errors"
	"strings"
)

type spdx2Package struct {
	Purpose    string `json:"primaryPackagePurpose"`
	Name       string `json:"name"`
	Version    string `json:"versionInfo"`
	Declared   string `json:"licenseDeclared"`
	Concluded  string `json:"licenseConcluded"`
	SourceInfo string `json:"sourceInfo"`
	Comment    string `json:"comment"`
	References []struct {
		Type    string `json:"referenceType"`
		Locator string `json:"referenceLocator"`
	} `json:"externalRefs"`
}

func readSPDX2(s stream) (*Document, error) {
	var (
		document    Document
		version, id string
	)
	err := s.fields(func(key string) error {
		switch key {
		case "spdxVersion":
			return s.decode(&version)
		case "SPDXID":
			return s.decode(&id)
		case "packages":
			return each(s, document.addSPDX2Package)
		}
		return s.skip()
	})
	if err == nil && (version != "SPDX-2.3" || id == "") {
		err = errors.New(`it lacks "spdxVersion": "SPDX-2.3" or "SPDXID"`)
	}
	return &document, err
}

func (d *Document) addSPDX2Package(listed *spdx2Package) {
	if !isPackage(listed.Purpose) {
		d.readComment(listed.Comment)
		return
	}
	p := Package{Name: listed.Name, Version: listed.Version, Path: pathIn(listed.SourceInfo), Licenses: licensesOf(listed.Declared, listed.Concluded)}
	for _, reference := range listed.References {
		if reference.Type == "purl" && p.PURL == "" {
			p.PURL = reference.Locator
		}
	}
	d.Packages = append(d.Packages, p)
}

// pathIn reads the first path of Syft's sourceInfo.
func pathIn(sourceInfo string) string {
	if !strings.HasPrefix(sourceInfo, "acquired package info from") {
		return ""
	}
	_, paths, _ := strings.Cut(sourceInfo, ": ")
	first, _, _ := strings.Cut(paths, ", ")
	return strings.Clone(first)
}
