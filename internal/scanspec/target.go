package scanspec

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Target is a valid spec.target.
type Target struct {
	// Namespaces is sorted. When it is empty, every namespace is searched.
	Namespaces []string
	Selector   labels.Selector
}

// String describes the target for a status message.
func (t Target) String() string {
	const shown = 5
	text := "any namespace"
	if count := len(t.Namespaces); count > shown {
		text = fmt.Sprintf("%s or %d more namespaces", strings.Join(t.Namespaces[:shown], ", "), count-shown)
	} else if count > 0 {
		text = "namespace " + strings.Join(t.Namespaces, " or ")
	}
	if !t.Selector.Empty() {
		text += fmt.Sprintf(" with labels %.200q", t.Selector.String())
	}
	return text
}

func parseTarget(found *findings, spec kusari.Target) Target {
	if len(spec.Namespaces) == 0 && blank(spec.LabelSelector) {
		found.addf("spec.target has neither namespaces nor labelSelector: set at least one, such as namespaces: [default]")
	}
	target := Target{Selector: parseSelector(found, "target.labelSelector", spec.LabelSelector)}
	for i, text := range spec.Namespaces {
		namespace := strings.TrimSpace(text)
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			found.add(fmt.Sprintf("target.namespaces[%d]", i), text,
				"that cannot name a namespace; list each by its exact name, in lower-case letters, digits and dashes")
		}
		target.Namespaces = append(target.Namespaces, namespace)
	}
	slices.Sort(target.Namespaces)
	target.Namespaces = slices.Compact(target.Namespaces)
	for i, kind := range spec.Kinds {
		if name := strings.ToLower(strings.TrimSpace(kind)); name != "pod" && name != "pods" {
			found.add(fmt.Sprintf("target.kinds[%d]", i), kind, "that kind cannot be scanned; use Pod")
		}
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
