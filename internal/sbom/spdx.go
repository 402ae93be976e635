package sbom

import (
	"encoding/json"
	"errors"
	"strings"
)

type spdx2 struct {
	Version  string `json:"spdxVersion"`
	ID       string `json:"SPDXID"`
	Packages []struct {
		Purpose    string `json:"primaryPackagePurpose"`
		Name       string `json:"name"`
		Version    string `json:"versionInfo"`
		Declared   string `json:"licenseDeclared"`
		Concluded  string `json:"licenseConcluded"`
		References []struct {
			Type    string `json:"referenceType"`
			Locator string `json:"referenceLocator"`
		} `json:"externalRefs"`
	} `json:"packages"`
}

func (d *spdx2) packages() (packages []Package, err error) {
	if d.Version != "SPDX-2.3" || d.ID == "" {
		return nil, errors.New(`it lacks "spdxVersion": "SPDX-2.3" or "SPDXID"`)
	}
	for _, listed := range d.Packages {
		p := Package{Name: listed.Name, Version: listed.Version, Licenses: identifiers(listed.Declared + " " + listed.Concluded)}
		for _, reference := range listed.References {
			if reference.Type == "purl" && p.PURL == "" {
				p.PURL = reference.Locator
			}
		}
		if isPackage(listed.Purpose) {
			packages = append(packages, p)
		}
	}
	return packages, nil
}

type spdx3 struct {
	Context json.RawMessage `json:"@context"`
	Graph   []element       `json:"@graph"`
}

// element is a package, a relationship, or a licence or a combination of them.
type element struct {
	ID     string `json:"spdxId"`
	NodeID string `json:"@id"`
	Type   string `json:"type"`
	Name   string `json:"name"`

	Purpose     string `json:"software_primaryPurpose"`
	Version     string `json:"software_packageVersion"`
	PURL        string `json:"software_packageUrl"`
	Identifiers []struct {
		Type       string `json:"externalIdentifierType"`
		Identifier string `json:"identifier"`
	} `json:"externalIdentifier"`

	Relation string   `json:"relationshipType"`
	From     string   `json:"from"`
	To       []string `json:"to"`

	Expression string   `json:"simplelicensing_licenseExpression"`
	Members    []string `json:"expandedlicensing_member"`
	Subject    string   `json:"expandedlicensing_subjectLicense"`
	Extended   string   `json:"expandedlicensing_subjectExtendableLicense"`
	Addition   string   `json:"expandedlicensing_subjectAddition"`
	// Exception is its identifier in Syft's documents, and its whole text in others.
	Exception string `json:"expandedlicensing_additionText"`
}

func (d *spdx3) packages() (packages []Package, err error) {
	if !strings.Contains(strings.ReplaceAll(string(d.Context), `\/`, "/"), "spdx.org/rdf/3.") || len(d.Graph) == 0 {
		return nil, errors.New(`it lacks the "@context" of SPDX 3 or a "@graph"`)
	}
	byID, licensed := map[string]*element{}, map[string][]string{}
	for i, e := range d.Graph {
		byID[e.ID+e.NodeID] = &d.Graph[i]
		if e.Relation == "hasDeclaredLicense" || e.Relation == "hasConcludedLicense" {
			licensed[e.From] = append(licensed[e.From], e.To...)
		}
	}
	for _, e := range d.Graph {
		if e.Type != "software_Package" || !isPackage(e.Purpose) {
			continue
		}
		p := Package{Name: e.Name, Version: e.Version, PURL: e.PURL, Licenses: licensesOf(licensed[e.ID], byID)}
		for _, other := range e.Identifiers {
			if other.Type == "packageUrl" && p.PURL == "" {
				p.PURL = other.Identifier
			}
		}
		packages = append(packages, p)
	}
	return packages, nil
}

// maxLicenseElements bounds the work for one package, since combinations can hold each other.
const maxLicenseElements = 256

func licensesOf(ids []string, byID map[string]*element) (licenses []string) {
	ids = append([]string(nil), ids[:min(len(ids), maxLicenseElements)]...)
	for i := 0; i < min(len(ids), maxLicenseElements); i++ {
		switch e := byID[ids[i]]; {
		case ids[i] == "" || strings.HasSuffix(ids[i], "NoAssertionLicense") || strings.HasSuffix(ids[i], "NoneLicense"):
		case e != nil && e.Expression != "":
			licenses = append(licenses, identifiers(e.Expression)...)
		case e != nil && e.Exception != "" && !strings.Contains(e.Exception, " "):
			licenses = append(licenses, e.Exception)
		case e != nil && (len(e.Members) > 0 || e.Subject+e.Extended != ""):
			ids = append(append(ids, e.Subject, e.Extended, e.Addition), e.Members[:min(len(e.Members), maxLicenseElements)]...)
		case e != nil && e.Name != "" && !strings.Contains(ids[i], "spdx.org/licenses/"):
			licenses = append(licenses, strings.TrimPrefix(e.Name, "LicenseRef-"))
		default: // a listed licence is known by its address
			licenses = append(licenses, identifiers(ids[i][strings.LastIndexAny(ids[i], "/#")+1:])...)
		}
	}
	return licenses
}
