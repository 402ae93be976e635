package openvex

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/openvex/go-vex/pkg/vex"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/vuln/exception"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	// MaxSize is the size of the largest document that Import reads, in bytes.
	MaxSize = 8 << 20
	// maxAssertions limits the products and subcomponents of a document, each of which can become an object in etcd.
	maxAssertions = 5000
	// maxAliases limits the names of one statement's vulnerability.
	maxAliases = 100
	// maxStatementLength is the CRD's limit, in characters.
	maxStatementLength = 4096
)

// assertion is what a statement says about one of its targets.
type assertion struct {
	target
	// number is the statement's position in the document, from 1.
	number int
	issued time.Time
	// names holds the vulnerability's name and aliases, in upper case.
	names []string
	spec  stocktake.VulnerabilityExceptionSpec
}

func parseDocument(data []byte) (*vex.VEX, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the OpenVEX document is larger than %d MiB", MaxSize>>20)
	}
	// The context comes first, because another version or format fails to parse for a misleading reason.
	var header struct {
		Context string `json:"@context"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, fmt.Errorf("not an OpenVEX document: %w", err)
	}
	if !strings.HasPrefix(header.Context, vex.Context) {
		return nil, fmt.Errorf("not an OpenVEX document: its @context is not %s", vex.ContextLocator())
	}

	document, err := vex.Parse(data)
	switch {
	case err != nil && header.Context != vex.ContextLocator():
		return nil, fmt.Errorf("the document's @context is %.200q, and only OpenVEX %s is supported",
			header.Context, vex.SpecVersion)
	case err != nil:
		return nil, fmt.Errorf("invalid OpenVEX document: %w", errors.Unwrap(err))
	case len(document.Statements) == 0:
		return nil, errors.New("the OpenVEX document has no statements")
	}
	return document, nil
}

// readAssertions returns the document's assertions, from the earliest to the latest.
func readAssertions(document *vex.VEX, expiresAt time.Time) (assertions []*assertion, _ error) {
	for i := range document.Statements {
		statement := &document.Statements[i]
		if len(statement.Vulnerability.Aliases) > maxAliases {
			return nil, fmt.Errorf("statement %d has more than %d aliases", i+1, maxAliases)
		}
		shared := assertion{
			number: i + 1,
			issued: *cmp.Or(statement.Timestamp, document.Timestamp, &time.Time{}),
			names:  namesOf(statement.Vulnerability),
			spec:   specOf(statement, expiresAt),
		}
		invalid := statement.Validate()
		for _, t := range targetsOf(statement) {
			if len(assertions) == maxAssertions {
				return nil, fmt.Errorf("the statements name more than %d products and subcomponents", maxAssertions)
			}
			a := shared
			a.target, a.spec.Image, a.spec.Package = t, t.image.pattern(), t.packageText()
			a.err = cmp.Or(a.err, exception.Validate(&a.spec), invalid)
			assertions = append(assertions, &a)
		}
	}
	slices.SortStableFunc(assertions, func(a, b *assertion) int { return a.issued.Compare(b.issued) })
	return assertions, nil
}

func namesOf(vulnerability vex.Vulnerability) []string {
	names := []string{strings.ToUpper(string(vulnerability.Name))}
	for _, alias := range vulnerability.Aliases {
		names = append(names, strings.ToUpper(string(alias)))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// specOf returns a spec without its package and image.
func specOf(statement *vex.Statement, expiresAt time.Time) stocktake.VulnerabilityExceptionSpec {
	notes, ownExpiry := splitNotes(statement.StatusNotes)
	if !ownExpiry.IsZero() && ownExpiry.Before(expiresAt) {
		expiresAt = ownExpiry
	}
	reason := cmp.Or(statement.ImpactStatement, statement.ActionStatement, notes)
	return stocktake.VulnerabilityExceptionSpec{
		Advisory:      string(statement.Vulnerability.Name),
		Status:        stocktake.VEXStatus(statement.Status),
		Justification: string(statement.Justification),
		Statement:     fmt.Sprintf("%.*s", maxStatementLength, reason),
		ExpiresAt:     metav1.NewTime(expiresAt.UTC().Truncate(time.Second)),
	}
}
