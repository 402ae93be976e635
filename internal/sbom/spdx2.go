package sbom

import (
	"errors"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// syftSourceInfo starts each sourceInfo field that Syft writes.
const syftSourceInfo = "acquired package info from"

type spdx2Package struct {
	ID               string `json:"SPDXID"`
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
	Annotations []struct {
		Comment string `json:"comment"`
	} `json:"annotations"`
	Attributions []string `json:"attributionTexts"`
}

type spdx2File struct {
	ID      string `json:"SPDXID"`
	Name    string `json:"fileName"`
	Comment string `json:"comment"`
}

type spdx2Relationship struct {
	From string `json:"spdxElementId"`
	Type string `json:"relationshipType"`
	To   string `json:"relatedSpdxElement"`
}

func (b *builder) readSPDX2(s stream) error {
	var version, id string
	err := s.forEachField(func(key string) error {
		switch key {
		case "spdxVersion":
			return s.decode(&version)
		case "SPDXID":
			return s.decode(&id)
		case "packages":
			return forEachElement(s, b.addSPDX2Package)
		case "files":
			return forEachDetail(s, b, b.addSPDX2File)
		case "relationships":
			return forEachDetail(s, b, b.addSPDX2Relationship)
		}
		return s.skipValue()
	})
	if err == nil && (version != "SPDX-2.3" || id == "") {
		err = errors.New(`it lacks "spdxVersion": "SPDX-2.3" or "SPDXID"`)
	}
	return err
}

func (b *builder) addSPDX2Package(entry *spdx2Package) {
	if isOperatingSystem(entry.Purpose) {
		b.setDistro(catalogapi.Distro{ID: entry.Name, Version: entry.Version})
	}
	if !isPackage(entry.Purpose) {
		b.addUnreadableFromComment(entry.Comment)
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
	b.addPackage(entry.ID, p, entry.details)
}

func (p *spdx2Package) details() Details {
	details := detailsFromSourceInfo(p.SourceInfo)
	for _, reference := range p.References {
		if reference.Type == "cpe23Type" || reference.Type == "cpe22Type" {
			details.CPEs = append(details.CPEs, reference.Locator)
		}
	}
	annotations := p.Attributions
	for _, annotation := range p.Annotations {
		annotations = append(annotations, annotation.Comment)
	}
	details.Layer = trivyLayer(annotations)
	return details
}

func (b *builder) addSPDX2File(f *spdx2File) {
	b.layers.add(f.Name, f.Comment)
	// Syft's files have a comment, and its packages name their own paths.
	if f.Comment == "" {
		b.trivyFiles.add(f.ID, f.Name)
	}
}

func (b *builder) addSPDX2Relationship(r *spdx2Relationship) {
	switch {
	case r.Type == "DEPENDS_ON":
		b.addDependency(r.From, r.To)
	case r.Type == "CONTAINS":
		b.addTrivyPath(r.From, r.To)
	// This includes the kinds of dependency, such as RUNTIME_DEPENDENCY_OF.
	case strings.HasSuffix(r.Type, "DEPENDENCY_OF"):
		b.addDependency(r.To, r.From)
	}
}

// detailsFromSourceInfo reads the paths that Syft and Trivy write in a sourceInfo field, or Trivy's source package.
func detailsFromSourceInfo(sourceInfo string) Details {
	var details Details
	switch label, value, _ := strings.Cut(sourceInfo, ": "); {
	case strings.HasPrefix(label, syftSourceInfo):
		details.Paths = strings.SplitN(value, ", ", maxListLength+1)
	case label == "package found in":
		details.Paths = []string{value}
	case label == "built package from":
		details.SourceName, details.SourceVersion, _ = strings.Cut(value, " ")
	}
	return details
}

// pathFromSourceInfo returns the first path in a sourceInfo field that Syft wrote, such as
// "acquired package info from DPKG DB: /var/lib/dpkg/status, /usr/share/doc/bash/copyright".
func pathFromSourceInfo(sourceInfo string) string {
	if !strings.HasPrefix(sourceInfo, syftSourceInfo) {
		return ""
	}
	_, paths, _ := strings.Cut(sourceInfo, ": ")
	first, _, _ := strings.Cut(paths, ", ")
	// The copy lets the garbage collector free the rest of the field.
	return strings.Clone(first)
}
