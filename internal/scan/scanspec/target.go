package scanspec

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// everyKind is the wildcard in spec.target.kinds.
const everyKind = "*"

// Target is a valid spec.target.
type Target struct {
	// AllNamespaces is set when every namespace is searched. Namespaces and NamespaceSelector are then nil.
	AllNamespaces bool
	// Namespaces is sorted.
	Namespaces []string
	// NamespaceSelector selects more namespaces. It may be nil.
	NamespaceSelector labels.Selector
	// Selector selects pods and workloads by their labels.
	Selector labels.Selector
	Exclude  imageref.Patterns
	// kinds is spec.target.kinds, not yet validated. Only the watcher knows which kinds are configured.
	kinds []string
}

// String describes the target for a status message.
func (t Target) String() string {
	text := t.describeNamespaces()
	if !t.Selector.Empty() {
		text += fmt.Sprintf(" with labels %.200q", t.Selector.String())
	}
	if len(t.kinds) > 0 && !t.EveryKind() {
		text += fmt.Sprintf(", among the kinds %.200q", strings.Join(t.kinds, ", "))
	}
	if len(t.Exclude) > 0 {
		text += ", apart from excludeImages"
	}
	return text
}

func (t Target) describeNamespaces() string {
	const maxShown = 5
	var parts []string
	switch {
	case t.AllNamespaces:
		parts = append(parts, "any namespace")
	case len(t.Namespaces) > maxShown:
		shown := strings.Join(t.Namespaces[:maxShown], ", ")
		parts = append(parts, fmt.Sprintf("%s or %d more namespaces", shown, len(t.Namespaces)-maxShown))
	case len(t.Namespaces) > 0:
		parts = append(parts, "namespace "+strings.Join(t.Namespaces, " or "))
	}
	if t.NamespaceSelector != nil {
		parts = append(parts, fmt.Sprintf("a namespace labelled %.200q", t.NamespaceSelector.String()))
	}
	return strings.Join(parts, " or ")
}

// CoversAllImages reports whether the target includes every image that runs in its namespaces.
func (t Target) CoversAllImages() bool {
	readsPods := len(t.kinds) == 0 || slices.ContainsFunc(t.kinds, includesPods)
	return readsPods && t.Selector.Empty() && len(t.Exclude) == 0
}

// EveryKind reports whether the target includes the pods, and the template of each workload that has no pod.
func (t Target) EveryKind() bool { return slices.Contains(t.kinds, everyKind) }

func includesPods(kind string) bool {
	name, group := podspec.SplitKind(kind)
	return kind == everyKind || podspec.IsNameOf(name, "pods") && (group == "" || group == "core")
}

// Kinds resolves spec.target.kinds against the known workload kinds. It returns whether the target includes
// pods, and the workload kinds whose pod templates it includes.
func (t Target) Kinds(known podspec.Kinds) (pods bool, templates podspec.Kinds, problem *condition.Problem) {
	if len(t.kinds) == 0 {
		return true, nil, nil
	}

	var errs fieldErrors
	for i, text := range t.kinds {
		if includesPods(text) {
			pods = true
			continue
		}
		kind, err := known.Find(text)
		if err != nil {
			errs.add(fmt.Sprintf("target.kinds[%d]", i), text, err.Error())
			continue
		}
		if !slices.Contains(templates, kind) {
			templates = append(templates, kind)
		}
	}
	if len(errs) > 0 {
		return false, nil, errs.problem(kusari.ReasonInvalidSpec)
	}
	return pods, templates, nil
}

func parseTarget(errs *fieldErrors, spec kusari.Target) Target {
	target := Target{
		Selector: parseSelector(errs, "target.labelSelector", spec.LabelSelector),
		kinds:    spec.Kinds,
	}
	if !isBlank(spec.NamespaceSelector) {
		target.NamespaceSelector = parseSelector(errs, "target.namespaceSelector", spec.NamespaceSelector)
	}
	target.Namespaces = parseNamespaces(errs, spec.Namespaces)

	choosesNamespaces := len(spec.Namespaces) > 0 || !isBlank(spec.NamespaceSelector)
	onlyLabelSelector := !choosesNamespaces && !isBlank(spec.LabelSelector)
	switch {
	case spec.AllNamespaces, onlyLabelSelector:
		target.AllNamespaces = true
		target.Namespaces = nil
		target.NamespaceSelector = nil
	case !choosesNamespaces:
		errs.addf("spec.target has neither namespaces nor labelSelector, namespaceSelector or allNamespaces: " +
			"set at least one, such as namespaces: [default]")
	}

	for i, text := range spec.ExcludeImages {
		pattern, err := imageref.ParsePattern(text)
		if err != nil {
			errs.add(fmt.Sprintf("target.excludeImages[%d]", i), text, err.Error())
		}
		target.Exclude = append(target.Exclude, pattern)
	}
	return target
}

// parseNamespaces returns the namespaces sorted and without duplicates.
func parseNamespaces(errs *fieldErrors, texts []string) []string {
	var namespaces []string
	for i, text := range texts {
		namespace := strings.TrimSpace(text)
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			const advice = "list each by its exact lower-case name, or use namespaceSelector or allNamespaces"
			errs.add(fmt.Sprintf("target.namespaces[%d]", i), text, "that cannot name a namespace; "+advice)
		}
		namespaces = append(namespaces, namespace)
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

func parseSelector(errs *fieldErrors, field, text string) labels.Selector {
	selector, err := labels.Parse(text)
	if err != nil {
		const advice = `write it as for kubectl -l, as in "tier=web,env in (prod,staging)"`
		errs.add(field, text, fmt.Sprintf("%.200s; %s", err.Error(), advice))
	}
	return selector
}
