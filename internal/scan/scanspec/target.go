package scanspec

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Target is a valid spec.target.
type Target struct {
	// AllNamespaces is set when every namespace is searched. The next two are then empty.
	AllNamespaces bool
	// Namespaces is sorted.
	Namespaces []string
	// NamespaceSelector may be nil.
	NamespaceSelector labels.Selector
	Selector          labels.Selector
	Exclude           imageref.Patterns
	// kinds are as they were written. Only the watcher knows which exist.
	kinds []string
}

// String describes the target for a status message.
func (t Target) String() string {
	const shown = 5
	var places []string
	if t.AllNamespaces {
		places = append(places, "any namespace")
	} else if count := len(t.Namespaces); count > shown {
		places = append(places, fmt.Sprintf("%s or %d more namespaces", strings.Join(t.Namespaces[:shown], ", "), count-shown))
	} else if count > 0 {
		places = append(places, "namespace "+strings.Join(t.Namespaces, " or "))
	}
	if t.NamespaceSelector != nil {
		places = append(places, fmt.Sprintf("a namespace labelled %.200q", t.NamespaceSelector.String()))
	}
	text := strings.Join(places, " or ")
	if !t.Selector.Empty() {
		text += fmt.Sprintf(" with labels %.200q", t.Selector.String())
	}
	if len(t.kinds) > 0 {
		text += fmt.Sprintf(", among the kinds %.200q", strings.Join(t.kinds, ", "))
	}
	if len(t.Exclude) > 0 {
		text += ", apart from excludeImages"
	}
	return text
}

// CoversAllImages reports whether it takes every image that runs in its namespaces.
func (t Target) CoversAllImages() bool {
	pods := len(t.kinds) == 0 || slices.ContainsFunc(t.kinds, isPod)
	return pods && t.Selector.Empty() && len(t.Exclude) == 0
}

func isPod(kind string) bool {
	name, group := podspec.SplitKind(kind)
	return podspec.IsNameOf(name, "pods") && (group == "" || group == "core")
}

// Kinds returns whether pods are read, and which of the known kinds' templates are.
func (t Target) Kinds(known podspec.Kinds) (pods bool, templates podspec.Kinds, problem *statemsg.Problem) {
	var invalid findings
	for i, text := range t.kinds {
		if isPod(text) {
			pods = true
		} else if kind, err := known.Find(text); err != nil {
			invalid.add(fmt.Sprintf("target.kinds[%d]", i), text, err.Error())
		} else if !slices.Contains(templates, kind) {
			templates = append(templates, kind)
		}
	}
	if len(invalid) > 0 {
		return false, nil, invalid.problem(kusari.ReasonInvalidSpec)
	}
	return pods || len(t.kinds) == 0, templates, nil
}

func parseTarget(found *findings, spec kusari.Target) Target {
	target := Target{Selector: parseSelector(found, "target.labelSelector", spec.LabelSelector), kinds: spec.Kinds}
	if !blank(spec.NamespaceSelector) {
		target.NamespaceSelector = parseSelector(found, "target.namespaceSelector", spec.NamespaceSelector)
	}
	for i, text := range spec.Namespaces {
		namespace := strings.TrimSpace(text)
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			found.add(fmt.Sprintf("target.namespaces[%d]", i), text,
				"that cannot name a namespace; list each by its exact lower-case name, or use namespaceSelector or allNamespaces")
		}
		target.Namespaces = append(target.Namespaces, namespace)
	}
	slices.Sort(target.Namespaces)
	target.Namespaces = slices.Compact(target.Namespaces)
	switch unplaced := len(spec.Namespaces) == 0 && blank(spec.NamespaceSelector); {
	case spec.AllNamespaces, unplaced && !blank(spec.LabelSelector):
		target.AllNamespaces, target.Namespaces, target.NamespaceSelector = true, nil, nil
	case unplaced:
		found.addf("spec.target has neither namespaces nor labelSelector, namespaceSelector or allNamespaces: set at least one, such as namespaces: [default]")
	}
	for i, text := range spec.ExcludeImages {
		pattern, err := imageref.ParsePattern(text)
		if err != nil {
			found.add(fmt.Sprintf("target.excludeImages[%d]", i), text, err.Error())
		}
		target.Exclude = append(target.Exclude, pattern)
	}
	return target
}

func parseSelector(found *findings, field, text string) labels.Selector {
	selector, err := labels.Parse(text)
	if err != nil {
		found.add(field, text, fmt.Sprintf(`%.200s; write it as for kubectl -l, as in "tier=web,env in (prod,staging)"`, err.Error()))
	}
	return selector
}
