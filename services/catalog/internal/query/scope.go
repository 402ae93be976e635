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

// scanScope describes what one scan covers.
type scanScope struct {
	scan   *kusari.NamespaceScan
	target scanspec.Target
	// blockedReason is set if the scan's ImageScans may not reflect what runs now.
	blockedReason *kusari.Warning
}

func (s scanScope) isBlocked() bool { return s.blockedReason != nil }

// targets reports whether the scan is meant to cover the namespace, even if it is blocked or has filters.
func (s scanScope) targets(namespace *corev1.Namespace) bool {
	if s.target.AllNamespaces || slices.Contains(s.target.Namespaces, namespace.Name) {
		return true
	}
	return s.target.NamespaceSelector != nil && s.target.NamespaceSelector.Matches(labels.Set(namespace.Labels))
}

// coversEveryImage reports whether the scan currently covers every image in the namespaces that it targets.
func (s scanScope) coversEveryImage() bool {
	return !s.isBlocked() && s.target.CoversAllImages()
}

// computeScopes needs v.scans, v.staleMessages, v.workloadSlices and v.namespaces to be set.
func (v *View) computeScopes() {
	v.blockedScans = map[types.UID]bool{}
	v.fullyCovered = map[string]bool{}
	for _, scan := range v.scans {
		scope := v.scopeOf(scan)
		v.scopes = append(v.scopes, scope)
		v.blockedScans[scan.UID] = scope.isBlocked()
		if scope.coversEveryImage() {
			v.markFullyCovered(scope)
		}
	}
}

func (v *View) scopeOf(scan *kusari.NamespaceScan) scanScope {
	parsed, problem := scanspec.Parse(&scan.Spec)
	if problem != nil {
		return scanScope{scan: scan, target: widestTarget(&scan.Spec.Target), blockedReason: new(kusari.Warning(*problem))}
	}
	return scanScope{scan: scan, target: parsed.Target, blockedReason: v.blockedReason(scan)}
}

// widestTarget returns all the namespaces that an invalid scan may have been meant to cover.
func widestTarget(spec *kusari.Target) scanspec.Target {
	if spec.AllNamespaces || spec.NamespaceSelector != "" || len(spec.Namespaces) == 0 {
		return scanspec.Target{AllNamespaces: true}
	}
	return scanspec.Target{Namespaces: spec.Namespaces}
}

// blockedReason says why the ImageScans of a valid scan may be out of date. It returns nil if they are current.
func (v *View) blockedReason(scan *kusari.NamespaceScan) *kusari.Warning {
	ready := scan.Status.Ready()
	if ready.Reason != "" && inventory.Blocked(scan) {
		return &kusari.Warning{Reason: ready.Reason, Message: ready.Message}
	}
	if message := v.staleMessages[scan.UID]; message != "" {
		return &kusari.Warning{Reason: kusari.ReasonStale, Message: message}
	}

	statusIsBehind := ready.Reason == "" || scan.Status.ObservedGeneration != scan.Generation
	slicesAreMissing := len(v.workloadSlices[scan.UID]) < int(scan.Status.WorkloadSlices)
	if statusIsBehind || slicesAreMissing {
		return &kusari.Warning{
			Reason:  kusari.ReasonNotYetReconciled,
			Message: "Its status has not caught up with a change yet.",
		}
	}
	return nil
}

func (v *View) markFullyCovered(scope scanScope) {
	for _, name := range scope.target.Namespaces {
		v.fullyCovered[name] = true
	}
	if !scope.target.AllNamespaces && scope.target.NamespaceSelector == nil {
		return
	}

	for i := range v.namespaces {
		if namespace := &v.namespaces[i]; scope.targets(namespace) {
			v.fullyCovered[namespace.Name] = true
		}
	}
}

// isSuperseded reports whether a scan's data for a namespace can be ignored, because the scan is blocked and another
// scan fully covers the namespace.
func (v *View) isSuperseded(scan types.UID, namespace string) bool {
	return v.blockedScans[scan] && v.fullyCovered[namespace]
}

// addScopeGaps adds the gaps that concern whole namespaces and scans. namespace is "" for a search of all namespaces.
func (v *View) addScopeGaps(gaps *catalogapi.Gaps, namespace string) {
	searchesAll := namespace == ""
	requested := v.requestedNamespaces(namespace)
	var notFullyCovered []*corev1.Namespace
	for _, candidate := range requested {
		if !v.fullyCovered[candidate.Name] {
			notFullyCovered = append(notFullyCovered, candidate)
		}
	}

	// A caller who may not list namespaces is told only about a namespace that they have named.
	gaps.UncoveredNamespaces = []string{}
	if !searchesAll || v.mayListNamespaces {
		v.addNamespaceGaps(gaps, notFullyCovered)
	}
	gaps.NamespacesUnknown = searchesAll && !v.seesAllNamespaces() && !v.hasFullClusterScan()

	// Scans that overlap count the same unlisted images, so only the largest count is certain.
	var unlistedImages int32
	for _, scope := range v.scopes {
		switch {
		case scope.isBlocked():
			// If there may be unknown namespaces, any blocked scan could be the only one that targets them.
			if gaps.NamespacesUnknown || slices.ContainsFunc(notFullyCovered, scope.targets) {
				addBlockedScan(gaps, scope)
			}
		case searchesAll || scope.targets(requested[0]):
			addScanWarnings(gaps, scope.scan)
			unlistedImages = max(unlistedImages, scope.scan.Status.UnlistedImages)
		}
	}
	gaps.Unsearched += int(unlistedImages)
}

// requestedNamespaces returns all known namespaces for "". Otherwise it returns exactly one, even if it is not known.
func (v *View) requestedNamespaces(name string) []*corev1.Namespace {
	var requested []*corev1.Namespace
	for i := range v.namespaces {
		if name == "" || v.namespaces[i].Name == name {
			requested = append(requested, &v.namespaces[i])
		}
	}
	if name != "" && len(requested) == 0 {
		return []*corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: name}}}
	}
	return requested
}

// addNamespaceGaps lists each namespace as partly covered or as uncovered. It omits a namespace that only blocked
// scans target, because those scans are reported instead.
func (v *View) addNamespaceGaps(gaps *catalogapi.Gaps, notFullyCovered []*corev1.Namespace) {
	for _, namespace := range notFullyCovered {
		isTargeting := func(s scanScope) bool { return s.targets(namespace) }
		isScanning := func(s scanScope) bool { return s.targets(namespace) && !s.isBlocked() }
		switch {
		case slices.ContainsFunc(v.scopes, isScanning):
			gaps.PartlyCovered = append(gaps.PartlyCovered, namespace.Name)
		case !slices.ContainsFunc(v.scopes, isTargeting):
			gaps.UncoveredNamespaces = append(gaps.UncoveredNamespaces, namespace.Name)
		}
	}
	slices.Sort(gaps.PartlyCovered)
	slices.Sort(gaps.UncoveredNamespaces)
}

// hasFullClusterScan reports whether one scan covers every image in every namespace, including unknown namespaces.
func (v *View) hasFullClusterScan() bool {
	return slices.ContainsFunc(v.scopes, func(s scanScope) bool { return s.target.AllNamespaces && s.coversEveryImage() })
}

func addBlockedScan(gaps *catalogapi.Gaps, scope scanScope) {
	id := scanID(scope.scan)
	gaps.BlockedScans = append(gaps.BlockedScans, id)
	gaps.ScanProblems = append(gaps.ScanProblems, catalogapi.ScanProblem{Scan: id, Warning: *scope.blockedReason})
}

// addScanWarnings adds the gaps that a scan which is not blocked reports in its status.
func addScanWarnings(gaps *catalogapi.Gaps, scan *kusari.NamespaceScan) {
	for _, warning := range scan.Status.Warnings {
		// Blocked Jobs matter only for images without an SBOM, and those are already reported as unsearched.
		if warning.Reason != kusari.WarningJobsBlocked {
			gaps.ScanProblems = append(gaps.ScanProblems, catalogapi.ScanProblem{Scan: scanID(scan), Warning: warning})
		}
	}
}

func scanID(scan *kusari.NamespaceScan) string { return scan.Namespace + "/" + scan.Name }
