package inventory

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Scope describes which namespaces a scan covers.
type Scope struct {
	Target scanspec.Target
	// Blocked is true if the scan's ImageScans may not reflect what runs now.
	Blocked bool
	// Only, unless it is nil, limits the scope to these namespaces.
	Only sets.Set[string]
}

// ScopeOf returns the scope in a scan's spec. An invalid scan is blocked, and targets every namespace that it may have
// been meant to cover.
func ScopeOf(scan *kusari.NamespaceScan) (Scope, *condition.Problem) {
	parsed, problem := scanspec.Parse(&scan.Spec)
	if problem == nil {
		return Scope{Target: parsed.Target}, nil
	}

	spec := &scan.Spec.Target
	if spec.AllNamespaces || spec.NamespaceSelector != "" || len(spec.Namespaces) == 0 {
		return Scope{Target: scanspec.Target{AllNamespaces: true}, Blocked: true}, problem
	}
	return Scope{Target: scanspec.Target{Namespaces: spec.Namespaces}, Blocked: true}, problem
}

// Targets reports whether the scan is meant to cover the namespace, even if it is blocked or has filters.
func (s *Scope) Targets(namespace *corev1.Namespace) bool {
	if !s.Allows(namespace.Name) {
		return false
	}
	if s.Target.AllNamespaces || slices.Contains(s.Target.Namespaces, namespace.Name) {
		return true
	}
	return s.Target.NamespaceSelector != nil && s.Target.NamespaceSelector.Matches(labels.Set(namespace.Labels))
}

// Allows reports whether Only permits the namespace.
func (s *Scope) Allows(namespace string) bool { return s.Only == nil || s.Only.Has(namespace) }

// CoversEveryImage reports whether the scan currently covers every image in the namespaces that it targets.
func (s *Scope) CoversEveryImage() bool { return !s.Blocked && s.Target.CoversAllImages() }

// NamespaceGaps returns the sorted names of the namespaces that no scan targets, and of those in which the scans skip
// some images. It omits a namespace that only blocked scans target, because those scans are reported instead.
func NamespaceGaps(scopes []*Scope, namespaces []*corev1.Namespace) (uncovered, partlyCovered []string) {
	uncovered = []string{} // encoded as [], not as null
	for _, namespace := range namespaces {
		isTargeting := func(s *Scope) bool { return s.Targets(namespace) }
		isScanning := func(s *Scope) bool { return s.Targets(namespace) && !s.Blocked }
		isCovering := func(s *Scope) bool { return s.Targets(namespace) && s.CoversEveryImage() }
		switch {
		case !slices.ContainsFunc(scopes, isTargeting):
			uncovered = append(uncovered, namespace.Name)
		case slices.ContainsFunc(scopes, isScanning) && !slices.ContainsFunc(scopes, isCovering):
			partlyCovered = append(partlyCovered, namespace.Name)
		}
	}
	slices.Sort(uncovered)
	slices.Sort(partlyCovered)
	return uncovered, partlyCovered
}
