package openvex

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/openvex/go-vex/pkg/vex"

	"github.com/stocktake-k8s/stocktake/internal/vuln/exception"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// ExportOptions supplies what the exceptions do not say.
type ExportOptions struct {
	// Author is the document's author.
	Author string
	// Now is the document's time. An exception that has expired by then is skipped.
	Now time.Time
	// Findings is an answer that lists the excepted findings. It may be nil. OpenVEX has no wildcards and no bare
	// package names, so an exception with those is written as the images and packages that it covers there.
	Findings *catalogapi.FindingsResult
}

// Export writes a JSON document with one statement for each exception. It returns an error, and what it skipped, if no
// statement is left, because OpenVEX requires one.
func Export(exceptions []catalogapi.Exception, options ExportOptions) (_ []byte, skipped []Skipped, _ error) {
	document := vex.VEX{Metadata: vex.Metadata{
		Context:   vex.ContextLocator(),
		Author:    cmp.Or(options.Author, vex.DefaultAuthor),
		Timestamp: &options.Now,
		Version:   1,
		Tooling:   "Stocktake",
	}}
	covered := coverageByID(exceptions, options.Findings)
	for i := range exceptions {
		e := &exceptions[i]
		statement, err := statementOf(e, cmp.Or(covered[e.ID], &coverage{}), options.Now)
		if err != nil {
			skipped = append(skipped, Skipped{What: "exception " + e.ID, Reason: err.Error()})
			continue
		}
		document.Statements = append(document.Statements, statement)
	}
	if len(document.Statements) == 0 {
		return nil, skipped, errors.New("there is no exception to export")
	}

	if _, err := document.GenerateCanonicalID(); err != nil {
		return nil, skipped, err
	}
	var out bytes.Buffer
	err := document.ToJSON(&out)
	return out.Bytes(), skipped, err
}

func statementOf(e *catalogapi.Exception, covered *coverage, now time.Time) (vex.Statement, error) {
	if !now.Before(e.ExpiresAt.Time) {
		return vex.Statement{}, fmt.Errorf("it expired at %s", e.ExpiresAt.UTC().Format(time.RFC3339))
	}
	if err := exception.Validate(&e.VulnerabilityExceptionSpec); err != nil {
		return vex.Statement{}, err
	}
	products := productsOf(&e.VulnerabilityExceptionSpec)
	if products == nil {
		products = covered.products()
	}
	if products == nil {
		return vex.Statement{}, errors.New(
			"OpenVEX needs one image or a package URL, and it covers no finding from which to take them")
	}

	statement := vex.Statement{
		Vulnerability: covered.vulnerability(e.Advisory),
		Products:      products,
		Status:        vex.Status(e.Status),
		Justification: vex.Justification(e.Justification),
	}
	switch e.Status {
	case stocktake.VEXNotAffected:
		statement.ImpactStatement = e.Statement
	case stocktake.VEXAffected:
		statement.ActionStatement = e.Statement
	default:
		statement.StatusNotes = e.Statement
	}
	statement.StatusNotes = joinNotes(statement.StatusNotes, e.ID, e.ExpiresAt.Time)
	return statement, statement.Validate()
}

// productsOf returns nil if OpenVEX cannot express the spec's package and image.
func productsOf(spec *stocktake.VulnerabilityExceptionSpec) []vex.Product {
	var packages []string
	if spec.Package != "" {
		purl, err := exception.ParsePURL(spec.Package)
		if err != nil {
			return nil
		}
		packages = []string{purl.String()}
	}
	if spec.Image == "" && packages != nil {
		return []vex.Product{newProduct(packages[0], nil)}
	}
	if parsed, ok := imageOfPattern(spec.Image); ok {
		return []vex.Product{newProduct(parsed.purl(), packages)}
	}
	return nil
}

func newProduct(id string, subcomponents []string) vex.Product {
	product := vex.Product{Component: vex.Component{ID: id}}
	for _, id := range subcomponents {
		product.Subcomponents = append(product.Subcomponents, vex.Subcomponent{Component: vex.Component{ID: id}})
	}
	return product
}
