package openvex

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/vuln/exception"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// NamesAnnotation marks an imported exception. It lists the names that its statement gave the vulnerability, with
// commas, because a later document may use any of them.
const NamesAnnotation = "stocktake.dev/openvex-names"

// retractions is what a document takes back of earlier imports.
type retractions struct {
	options ImportOptions
	// mentioned holds the names of the exceptions that the document's statements amount to, and kept those that it makes.
	mentioned, kept sets.Set[string]
	// warnings holds the standing assertions that do not clear their target, by each name of the vulnerability.
	warnings map[string][]*assertion
}

func newRetractions(options ImportOptions) retractions {
	return retractions{
		options: options, mentioned: sets.New[string](), kept: sets.New[string](), warnings: map[string][]*assertion{},
	}
}

func (r *retractions) add(a *assertion, isReplaced bool) {
	if a.err == nil || a.isObjection(r.options) {
		r.mentioned.Insert(objectName(&a.spec))
	}
	if !isReplaced && !clears(a.spec.Status) {
		for _, name := range a.names {
			r.warnings[name] = append(r.warnings[name], a)
		}
	}
}

// MayTakeBack reports whether the document has a statement that could take an earlier import back, and that does not
// become an exception itself.
func (i *Imported) MayTakeBack() bool { return !i.retractions.kept.IsSuperset(i.retractions.mentioned) }

// TakesBack reports whether an existing exception has to be deleted: an import made it, this one does not, and the
// document withdraws it or says that some of what it covers is affected or under investigation.
func (i *Imported) TakesBack(existing *stocktake.VulnerabilityException) bool {
	r := &i.retractions
	names, isImported := existing.Annotations[NamesAnnotation]
	if !isImported || r.kept.Has(existing.Name) {
		return false
	}

	covered := targetOfSpec(&existing.Spec)
	contradicts := func(a *assertion) bool {
		// One accepted risk does not contradict another.
		return (a.isObjection(r.options) || clears(existing.Spec.Status)) && a.mayOverlap(&covered)
	}
	for name := range strings.SplitSeq(strings.ToUpper(existing.Spec.Advisory+","+names), ",") {
		if slices.ContainsFunc(r.warnings[name], contradicts) {
			return true
		}
	}
	return r.mentioned.Has(existing.Name)
}

// targetOfSpec returns a target that includes all that an exception covers.
func targetOfSpec(spec *stocktake.VulnerabilityExceptionSpec) (t target) {
	if parsed, ok := imageOfPattern(spec.Image); ok {
		t.image = parsed
	}
	if purl, err := exception.ParsePURL(spec.Package); err == nil {
		t.pkg = purl
	}
	return t
}
