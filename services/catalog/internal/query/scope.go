package query

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// scope is what one scan covers.
type scope struct {
	*kusari.NamespaceScan
	target scanspec.Target
	// blocked says why it does not follow its pods, if it does not.
	blocked *kusari.Warning
}

func (v *View) scopeOf(scan *kusari.NamespaceScan) scope {
	s, ready := scope{NamespaceScan: scan}, scan.Status.Ready()
	plan, problem := scanspec.Parse(&scan.Spec)
	if plan != nil {
		s.target = plan.Target
	} else if target := scan.Spec.Target; target.AllNamespaces || target.NamespaceSelector != "" || len(target.Namespaces) == 0 {
		s.target.AllNamespaces = true
	} else {
		s.target.Namespaces = target.Namespaces
	}
	switch {
	case problem != nil:
		s.blocked = new(kusari.Warning(*problem))
	case ready.Reason != "" && inventory.Blocked(scan):
		s.blocked = &kusari.Warning{Reason: ready.Reason, Message: ready.Message}
	case v.stale[scan.UID] != "":
		s.blocked = &kusari.Warning{Reason: kusari.ReasonStale, Message: v.stale[scan.UID]}
	case ready.Reason == "" || scan.Status.ObservedGeneration != scan.Generation || len(v.slices[scan.UID]) < int(scan.Status.WorkloadSlices):
		s.blocked = &kusari.Warning{Reason: kusari.ReasonNotYetReconciled, Message: "Its status has yet to catch up with a change."}
	}
	return s
}

func (s scope) reaches(namespace *corev1.Namespace) bool {
	t := s.target
	return t.AllNamespaces || slices.Contains(t.Namespaces, namespace.Name) || t.NamespaceSelector != nil && t.NamespaceSelector.Matches(labels.Set(namespace.Labels))
}

func (s scope) coversAll() bool { return s.blocked == nil && s.target.CoversAllImages() }

// findScopes needs the view's scans, slices and namespaces.
func (v *View) findScopes() {
	v.covered, v.blocked = map[string]bool{}, map[types.UID]bool{}
	for _, scan := range v.scans {
		s := v.scopeOf(scan)
		v.scopes, v.blocked[scan.UID] = append(v.scopes, s), s.blocked != nil
		if !s.coversAll() {
			continue
		}
		for _, name := range s.target.Namespaces {
			v.covered[name] = true
		}
		for i := 0; i < len(v.namespaces) && (s.target.AllNamespaces || s.target.NamespaceSelector != nil); i++ {
			if s.reaches(&v.namespaces[i]) {
				v.covered[v.namespaces[i].Name] = true
			}
		}
	}
}

// superseded reports whether a scan is blocked, and a working one covers the namespace in its place.
func (v *View) superseded(scan types.UID, namespace string) bool {
	return v.blocked[scan] && v.covered[namespace]
}

// addScopeGaps adds the namespaces in the question that are not covered, and what holds back their scans.
func (v *View) addScopeGaps(gaps *catalogapi.Gaps, only string) {
	scopes, asked := v.scopes, v.namespacesAskedFor(only)
	// open holds the namespaces that no working scan covers whole.
	var open []*corev1.Namespace
	gaps.Namespace, gaps.UncoveredNamespaces = only, []string{}
	for _, namespace := range asked {
		if v.covered[namespace.Name] {
			continue
		}
		switch open = append(open, namespace); {
		case only == "" && !v.mayListNamespaces:
		case slices.ContainsFunc(scopes, func(s scope) bool { return s.reaches(namespace) && s.blocked == nil }):
			gaps.PartlyCovered = append(gaps.PartlyCovered, namespace.Name)
		case !slices.ContainsFunc(scopes, func(s scope) bool { return s.reaches(namespace) }): // a blocked scan is named in its place
			gaps.UncoveredNamespaces = append(gaps.UncoveredNamespaces, namespace.Name)
		}
	}
	slices.Sort(gaps.UncoveredNamespaces)
	slices.Sort(gaps.PartlyCovered)
	gaps.NamespacesUnknown = only == "" && !v.listsAllNamespaces() && !slices.ContainsFunc(scopes, func(s scope) bool { return s.target.AllNamespaces && s.coversAll() })

	for _, s := range scopes {
		switch id := s.Namespace + "/" + s.Name; {
		case s.blocked != nil && (gaps.NamespacesUnknown || slices.ContainsFunc(open, s.reaches)):
			gaps.BlockedScans, gaps.ScanProblems = append(gaps.BlockedScans, id), append(gaps.ScanProblems, catalogapi.ScanProblem{Scan: id, Warning: *s.blocked})
		case s.blocked == nil && (only == "" || s.reaches(asked[0])):
			gaps.Unsearched += int(s.Status.UnlistedImages)
			for _, warning := range s.Status.Warnings {
				if warning.Reason != kusari.WarningJobsBlocked { // the images that wait are named
					gaps.ScanProblems = append(gaps.ScanProblems, catalogapi.ScanProblem{Scan: id, Warning: warning})
				}
			}
		}
	}
}

// namespacesAskedFor returns exactly one if one is named, whether or not it is known.
func (v *View) namespacesAskedFor(only string) (asked []*corev1.Namespace) {
	for i := range v.namespaces {
		if only == "" || v.namespaces[i].Name == only {
			asked = append(asked, &v.namespaces[i])
		}
	}
	if only != "" && asked == nil {
		asked = append(asked, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: only}})
	}
	return asked
}
