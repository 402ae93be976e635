package sbom

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// element is a package, a relationship, or a licence or a combination of them.
type element struct {
	ID     string `json:"spdxId"`
	NodeID string `json:"@id"`
	Type   string `json:"type"`
	Name   string `json:"name"`

	Purpose     string `json:"software_primaryPurpose"`
	Version     string `json:"software_packageVersion"`
	PURL        string `json:"software_packageUrl"`
	SourceInfo  string `json:"software_sourceInfo"`
	Comment     string `json:"comment"`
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

// graph keeps the packages and the licences of an SPDX 3 document, which may come in any order.
type graph struct {
	Document
	elements int
	// ids are those of Packages.
	ids      []string
	licenses map[string]*element
	licensed map[string][]string
}

func readSPDX3(s stream) (*Document, error) {
	var context json.RawMessage
	g := graph{licenses: map[string]*element{}, licensed: map[string][]string{}}
	err := s.fields(func(key string) error {
		switch key {
		case "@context":
			return s.decode(&context)
		case "@graph":
			return each(s, g.add)
		}
		return s.skip()
	})
	if err == nil && (!strings.Contains(strings.ReplaceAll(string(context), `\/`, "/"), "spdx.org/rdf/3.") || g.elements == 0) {
		err = errors.New(`it lacks the "@context" of SPDX 3 or a "@graph"`)
	}
	for i, id := range g.ids {
		budget := maxLicenseElements
		g.Packages[i].Licenses = licensesOf(g.expressions(g.licensed[id], &budget)...)
	}
	return &g.Document, err
}

func (g *graph) add(e *element) {
	switch g.elements++; {
	case e.Relation == "hasDeclaredLicense" || e.Relation == "hasConcludedLicense":
		g.licensed[e.From] = append(g.licensed[e.From], e.To...)
	case strings.Contains(e.Type, "licensing_"):
		g.licenses[e.ID+e.NodeID] = e
	case e.Type != "software_Package":
	case !isPackage(e.Purpose):
		g.readComment(e.Comment)
	default:
		p := Package{Name: e.Name, Version: e.Version, PURL: e.PURL, Path: pathIn(e.SourceInfo)}
		for _, other := range e.Identifiers {
			if other.Type == "packageUrl" && p.PURL == "" {
				p.PURL = other.Identifier
			}
		}
		g.Packages, g.ids = append(g.Packages, p), append(g.ids, e.ID)
	}
}

// maxLicenseElements bounds the work for one package, since combinations can hold each other.
const maxLicenseElements = 256

func (g *graph) expressions(ids []string, budget *int) (texts []string) {
	for _, id := range ids {
		if *budget--; *budget < 0 {
			break
		}
		texts = append(texts, g.expression(id, budget))
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

func (g *graph) expression(id string, budget *int) string {
	join := func(operator string, ids ...string) string {
		operands := g.expressions(ids, budget)
		for i, operand := range operands {
			if strings.Contains(operand, " OR ") || strings.Contains(operand, " AND ") {
				operands[i] = "(" + operand + ")"
			}
		}
		return strings.Join(operands, operator)
	}
	switch e := cmp.Or(g.licenses[id], &element{}); {
	case strings.HasSuffix(id, "NoAssertionLicense") || strings.HasSuffix(id, "NoneLicense"):
		return ""
	case e.Expression != "":
		return e.Expression
	case e.Exception != "" && !strings.Contains(e.Exception, " "):
		return e.Exception
	case strings.HasSuffix(e.Type, "DisjunctiveLicenseSet"):
		return join(" OR ", e.Members...)
	case len(e.Members) > 0:
		return join(" AND ", e.Members...)
	case e.Extended != "":
		return join(" WITH ", e.Extended, e.Addition)
	case e.Subject != "":
		return join("", e.Subject) + "+"
	case e.Name != "" && !strings.Contains(id, "spdx.org/licenses/"):
		return e.Name
	}
	return id[strings.LastIndexAny(id, "/#")+1:] // a listed licence is known by its address
}
