package openvex

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// ImportOptions supplies what a document does not say.
type ImportOptions struct {
	// Namespace is where the exceptions go.
	Namespace string
	// ExpiresAt is required. A statement that Export wrote keeps its own expiry, if that is earlier.
	ExpiresAt time.Time
	// AcceptRisk imports the statuses affected and under_investigation too. They are left out by default, because a
	// vendor's warning must not hide the finding that it warns of.
	AcceptRisk bool
}

// Imported is the outcome of an import.
type Imported struct {
	// Exceptions are named after their advisory, package and image, so that a second import updates them.
	Exceptions []*stocktake.VulnerabilityException
	// Skipped lists what was not imported, except for the statements that a later one replaces.
	Skipped []Skipped

	retractions retractions
}

// Import makes an exception for each product, or subcomponent of a product, in a JSON document. The latest statement
// about it wins.
func Import(data []byte, options ImportOptions) (*Imported, error) {
	if options.ExpiresAt.IsZero() {
		return nil, errors.New("imported exceptions need an expiry")
	}
	document, err := parseDocument(data)
	if err != nil {
		return nil, err
	}
	assertions, err := readAssertions(document, options.ExpiresAt)
	if err != nil {
		return nil, err
	}

	result := Imported{retractions: newRetractions(options)}
	later := laterAssertions{replaced: sets.New[assertionKey](), objections: map[string][]*assertion{}}
	for _, a := range slices.Backward(assertions) {
		reason, isReplaced := later.reasonToSkip(a, options), later.replaces(a)
		switch {
		case isReplaced:
		case reason != "":
			result.Skipped = append(result.Skipped, Skipped{What: a.String(), Reason: reason})
		default:
			result.Exceptions = append(result.Exceptions, newException(options.Namespace, a))
		}
		result.retractions.add(a, isReplaced)
		later.add(a, options)
	}

	slices.Reverse(result.Exceptions)
	slices.Reverse(result.Skipped)
	for _, kept := range result.Exceptions {
		result.retractions.kept.Insert(kept.Name)
	}
	return &result, nil
}

func (a *assertion) String() string {
	subject := strings.Fields(a.spec.Advisory + " " + a.spec.Package + " " + a.spec.Image)
	return fmt.Sprintf("statement %d (%.300s)", a.number, strings.Join(subject, " "))
}

// isObjection reports whether the assertion says that its findings should stay visible.
func (a *assertion) isObjection(options ImportOptions) bool {
	return !clears(a.spec.Status) && (!options.AcceptRisk || a.err != nil)
}

func clears(status stocktake.VEXStatus) bool {
	return status == stocktake.VEXNotAffected || status == stocktake.VEXFixed
}

type assertionKey struct{ name, pkg, image string }

// laterAssertions indexes the assertions that come after the one in question.
type laterAssertions struct {
	replaced sets.Set[assertionKey]
	// objections is keyed by each name of the vulnerability.
	objections map[string][]*assertion
}

func (l laterAssertions) add(a *assertion, options ImportOptions) {
	for _, name := range a.names {
		if a.err == nil {
			l.replaced.Insert(assertionKey{name, a.spec.Package, a.spec.Image})
		}
		if a.isObjection(options) {
			l.objections[name] = append(l.objections[name], a)
		}
	}
}

func (l laterAssertions) replaces(a *assertion) bool {
	return slices.ContainsFunc(a.names, func(name string) bool {
		return l.replaced.Has(assertionKey{name, a.spec.Package, a.spec.Image})
	})
}

func (l laterAssertions) reasonToSkip(a *assertion, options ImportOptions) string {
	if a.err != nil {
		return a.err.Error()
	}
	if a.isObjection(options) {
		return fmt.Sprintf("its status is %s, so its findings stay", a.spec.Status)
	}
	for _, name := range a.names {
		for _, objection := range l.objections[name] {
			if objection.mayOverlap(&a.target) {
				return fmt.Sprintf("the later statement %d gives some of it the status %.50q", objection.number,
					objection.spec.Status)
			}
		}
	}
	return ""
}

func objectName(spec *stocktake.VulnerabilityExceptionSpec) string {
	advisory := strings.ToLower(spec.Advisory)
	words := strings.FieldsFunc(advisory, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	prefix := strings.TrimSuffix(fmt.Sprintf("vex-%.40s", strings.Join(words, "-")), "-")
	return prefix + "-" + names.Hash(advisory, spec.Package, spec.Image)
}

func newException(namespace string, a *assertion) *stocktake.VulnerabilityException {
	valid := slices.DeleteFunc(slices.Clone(a.names), func(name string) bool { return !match.IsValidAdvisoryID(name) })
	annotations := map[string]string{NamesAnnotation: strings.Join(valid, ",")}
	return &stocktake.VulnerabilityException{
		TypeMeta:   metav1.TypeMeta{APIVersion: stocktake.GroupVersion.String(), Kind: "VulnerabilityException"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: objectName(&a.spec), Annotations: annotations},
		Spec:       a.spec,
	}
}
