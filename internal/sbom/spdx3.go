package sbom

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxLicenseElements limits the work for one package, because licence sets can refer to each other in a cycle.
const maxLicenseElements = 256

// spdx3Element is a node of the graph: a package, a file, a relationship, a licence or a set of licences.
type spdx3Element struct {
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

	RelationshipType string   `json:"relationshipType"`
	From             string   `json:"from"`
	To               []string `json:"to"`

	Expression string   `json:"simplelicensing_licenseExpression"`
	Members    []string `json:"expandedlicensing_member"`
	// OrLaterLicense is the operand of a "+" operator.
	OrLaterLicense string `json:"expandedlicensing_subjectLicense"`
	// ExtendedLicense and Addition are the operands of a WITH operator.
	ExtendedLicense string `json:"expandedlicensing_subjectExtendableLicense"`
	Addition        string `json:"expandedlicensing_subjectAddition"`
	// AdditionText is a licence exception's identifier in Syft's documents, and its full text in other documents.
	AdditionText string `json:"expandedlicensing_additionText"`
}

// spdx3Graph collects packages and licences. Elements can come in any order, so licences are resolved at the end.
type spdx3Graph struct {
	*builder
	elementCount, licenseLinkCount int
	// packageIDs holds the ID of each entry in Packages.
	packageIDs          []string
	licensesByID        map[string]*spdx3Element
	licenseIDsByPackage map[string][]string
}

func (b *builder) readSPDX3(s stream) error {
	var context json.RawMessage
	graph := spdx3Graph{builder: b, licensesByID: map[string]*spdx3Element{}, licenseIDsByPackage: map[string][]string{}}
	err := s.forEachField(func(key string) error {
		switch key {
		case "@context":
			return s.decode(&context)
		case "@graph":
			return forEachElement(s, graph.add)
		}
		return s.skipValue()
	})
	if err == nil && (!isSPDX3Context(context) || graph.elementCount == 0) {
		err = errors.New(`it lacks the "@context" of SPDX 3 or a "@graph"`)
	}

	for i, id := range graph.packageIDs {
		if b.limitErr != nil {
			break
		}
		resolver := licenseResolver{licensesByID: graph.licensesByID, remaining: maxLicenseElements}
		graph.Packages[i].Licenses = normalizeLicenses(resolver.expressions(graph.licenseIDsByPackage[id])...)
		b.keepLicenses(graph.Packages[i].Licenses)
	}
	return err
}

// isSPDX3Context searches the raw JSON, because a JSON-LD context can be a string, an array or an object.
func isSPDX3Context(context json.RawMessage) bool {
	unescaped := strings.ReplaceAll(string(context), `\/`, "/")
	return strings.Contains(unescaped, "spdx.org/rdf/3.")
}

func (g *spdx3Graph) add(e *spdx3Element) {
	g.elementCount++
	switch {
	case e.RelationshipType == "hasDeclaredLicense" || e.RelationshipType == "hasConcludedLicense":
		if g.licenseLinksFit(e) {
			g.licenseIDsByPackage[e.From] = append(g.licenseIDsByPackage[e.From], e.To...)
		}
	case strings.Contains(e.Type, "licensing_"):
		if g.licenseLinksFit(e) && g.fits(len(g.licensesByID)+1, maxPackages, "licences") {
			// An element has only one of the two IDs.
			g.licensesByID[e.ID+e.NodeID] = e
		}
	case e.Type == "software_Package":
		g.addPackageElement(e)
	case e.Type == "software_File" && g.wantsDetails:
		g.layers.add(e.Name, e.Comment)
	case e.RelationshipType == "dependsOn":
		for _, needed := range e.To {
			g.addDependency(e.From, needed)
		}
	}
}

// licenseLinksFit counts the list entries of an element that is about to be kept.
func (g *spdx3Graph) licenseLinksFit(e *spdx3Element) bool {
	g.licenseLinkCount += max(len(e.To)+len(e.Members)+len(e.Identifiers), 1)
	return g.fits(g.licenseLinkCount, maxLicenseLinks, "references to licences")
}

func (g *spdx3Graph) addPackageElement(e *spdx3Element) {
	if isOperatingSystem(e.Purpose) {
		g.setDistro(catalogapi.Distro{ID: e.Name, Version: e.Version})
	}
	if !isPackage(e.Purpose) {
		g.addUnreadableFromComment(e.Comment)
		return
	}

	p := Package{Name: e.Name, Version: e.Version, PURL: e.PURL, Path: pathFromSourceInfo(e.SourceInfo)}
	for _, identifier := range e.Identifiers {
		if identifier.Type == "packageUrl" && p.PURL == "" {
			p.PURL = identifier.Identifier
		}
	}
	g.addPackage(e.ID, p, e.details)
	if g.limitErr == nil {
		g.packageIDs = append(g.packageIDs, e.ID)
	}
}

func (e *spdx3Element) details() Details {
	details := detailsFromSourceInfo(e.SourceInfo)
	for _, identifier := range e.Identifiers {
		if identifier.Type == "cpe23" || identifier.Type == "cpe22" {
			details.CPEs = append(details.CPEs, identifier.Identifier)
		}
	}
	return details
}

// licenseResolver turns the licence elements of one package into SPDX expressions.
type licenseResolver struct {
	licensesByID map[string]*spdx3Element
	// remaining is the number of elements that may still be visited.
	remaining int
}

func (r *licenseResolver) expressions(ids []string) []string {
	var expressions []string
	for _, id := range ids {
		if r.remaining == 0 {
			break
		}
		r.remaining--

		if expression := r.expression(id); expression != "" {
			expressions = append(expressions, expression[:min(len(expression), maxExpressionBytes)])
		}
	}
	return expressions
}

func (r *licenseResolver) expression(id string) string {
	e := cmp.Or(r.licensesByID[id], &spdx3Element{})
	switch {
	case strings.HasSuffix(id, "NoAssertionLicense") || strings.HasSuffix(id, "NoneLicense"):
		return ""
	case e.Expression != "":
		return e.Expression
	case e.AdditionText != "" && !strings.Contains(e.AdditionText, " "):
		return e.AdditionText
	case strings.HasSuffix(e.Type, "DisjunctiveLicenseSet"):
		return r.join(" OR ", e.Members...)
	case len(e.Members) > 0:
		return r.join(" AND ", e.Members...)
	case e.ExtendedLicense != "":
		return r.join(" WITH ", e.ExtendedLicense, e.Addition)
	case e.OrLaterLicense != "":
		return r.join("", e.OrLaterLicense) + "+"
	case e.Name != "" && !strings.Contains(id, "spdx.org/licenses/"):
		return e.Name
	}
	// The ID of a licence on the SPDX list is a URL that ends with the licence's identifier.
	return id[strings.LastIndexAny(id, "/#")+1:]
}

// join combines licences with an operator, and puts compound operands in parentheses.
func (r *licenseResolver) join(operator string, ids ...string) string {
	operands := r.expressions(ids)
	for i, operand := range operands {
		if strings.Contains(operand, " OR ") || strings.Contains(operand, " AND ") {
			operands[i] = "(" + operand + ")"
		}
	}
	return strings.Join(operands, operator)
}
