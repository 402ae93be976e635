package query

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// addScopeGaps adds the gaps that concern whole namespaces and scans. namespace is "" for a search of all namespaces.
func (v *View) addScopeGaps(gaps *catalogapi.Gaps, namespace string) {
	searchesAll := namespace == ""
	requested := v.requestedNamespaces(namespace)
	notFullyCovered := withoutNames(requested, v.fullyCovered)
	v.addNamespaceGaps(gaps, notFullyCovered)

	// A shared scan's problems may lie in other namespaces, so they count only where the caller depends on that scan.
	dependOnShared := withoutNames(requested, v.coveredByReadable)

	// Scans that overlap count the same unlisted images, so only the largest count is certain.
	var unlistedImages int32
	for _, scan := range v.scans {
		switch {
		case scan.Blocked:
			// If there may be unknown namespaces, any blocked scan could be the only one that targets them.
			mayBeOnlyScan := gaps.NamespacesUnknown && scan.Only == nil
			if mayBeOnlyScan || slices.ContainsFunc(notFullyCovered, scan.Targets) {
				gaps.BlockedScans = append(gaps.BlockedScans, scan.shownID())
				addScanProblem(gaps, scan, *scan.blockedReason)
			}
		case scan.shared && !slices.ContainsFunc(dependOnShared, scan.Targets):
			continue
		case searchesAll || scan.Targets(requested[0]):
			addScanWarnings(gaps, scan)
			unlistedImages = max(unlistedImages, scan.unlistedImages())
		}
	}
	gaps.Unsearched += int(unlistedImages)
}

// requestedNamespaces returns all known namespaces for "". Otherwise it returns exactly one, even if it is not known.
func (v *View) requestedNamespaces(name string) []*corev1.Namespace {
	if name == "" {
		return v.state.Namespaces
	}
	if namespace := v.namespace(name); namespace != nil {
		return []*corev1.Namespace{namespace}
	}
	return []*corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: name}}}
}

// namespace returns nil if the catalog knows no such namespace.
func (v *View) namespace(name string) *corev1.Namespace {
	i := slices.IndexFunc(v.state.Namespaces, func(n *corev1.Namespace) bool { return n.Name == name })
	if i < 0 {
		return nil
	}
	return v.state.Namespaces[i]
}

func withoutNames(namespaces []*corev1.Namespace, names map[string]bool) []*corev1.Namespace {
	return slices.DeleteFunc(slices.Clone(namespaces), func(n *corev1.Namespace) bool { return names[n.Name] })
}

// addNamespaceGaps lists the namespaces that are not covered or are partly covered, and says if there may be more.
func (v *View) addNamespaceGaps(gaps *catalogapi.Gaps, notFullyCovered []*corev1.Namespace) {
	p := &v.permissions
	searchesAll := gaps.Namespace == ""
	gaps.NamespacesUnknown = searchesAll && !v.seesAllNamespaces() && !v.hasFullClusterScan()

	isHidden := func(n *corev1.Namespace) bool { return !p.PodsIn.Has(n.Name) }
	if p.seesOnlySomePods() && (gaps.NamespacesUnknown || slices.ContainsFunc(notFullyCovered, isHidden)) {
		gaps.VisibleNamespaces = sets.List(p.PodsIn)
	}
	// A caller who may not list namespaces is told only about its own, and about one that it has named.
	if p.seesOnlySomePods() || (searchesAll && !p.ListNamespaces) {
		notFullyCovered = slices.DeleteFunc(slices.Clone(notFullyCovered), isHidden)
	}

	scopes := make([]*inventory.Scope, len(v.scans))
	for i, scan := range v.scans {
		scopes[i] = &scan.Scope
	}
	gaps.UncoveredNamespaces, gaps.PartlyCovered = inventory.NamespaceGaps(scopes, notFullyCovered)
}

// hasFullClusterScan reports whether one scan covers every image in every namespace, including unknown namespaces.
func (v *View) hasFullClusterScan() bool {
	return slices.ContainsFunc(v.scans, func(s *visibleScan) bool {
		return s.Target.AllNamespaces && s.Only == nil && s.CoversEveryImage()
	})
}

// addScanWarnings adds the gaps that a scan which is not blocked reports in its status.
func addScanWarnings(gaps *catalogapi.Gaps, scan *visibleScan) {
	for _, warning := range scan.warnings() {
		// Blocked Jobs matter only for images without an SBOM, and those are already reported as unsearched.
		// A collision affects only the copy of an SBOM that is named after a ref, which the catalog never reads.
		if warning.Reason != kusari.WarningJobsBlocked && warning.Reason != kusari.WarningRefHashCollision {
			addScanProblem(gaps, scan, warning)
		}
	}
}

func addScanProblem(gaps *catalogapi.Gaps, scan *visibleScan, warning kusari.Warning) {
	if scan.shared {
		warning.Message = hiddenMessage
	}
	gaps.ScanProblems = append(gaps.ScanProblems, catalogapi.ScanProblem{Scan: scan.shownID(), Warning: warning})
}
