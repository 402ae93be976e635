package query

import (
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// visibleScan is a scan of which the caller sees all or a part. The embedded Scan is not redacted.
type visibleScan struct {
	*Scan
	inventory.Scope
	// shared is true if the caller may not read the scan, and sees only the namespaces that the Scope allows.
	shared bool
	// staleMessage is "" if the scan's heartbeat is current.
	staleMessage string
	// blockedReason says why the Scope is blocked.
	blockedReason *kusari.Warning
	// overflow holds the workloads that did not fit in an ImageScan, by its spec.key.
	overflow map[string][]stocktake.Workload
	// withheld holds the ImageScans of which the caller sees nothing, even if its workloads name them.
	withheld []*stocktake.ImageScan
	// images holds the ImageScans that the caller may see.
	images []*visibleImage
}

// addScan adds the scan if the caller may see any of it.
func (v *View) addScan(scan *Scan, staleMessage string) {
	p := &v.permissions
	shared := !p.mayRead(scan)
	if shared && !p.AllPods && len(p.PodsIn) == 0 {
		return
	}

	visible := newVisibleScan(scan, staleMessage)
	visible.shared = shared
	if shared && !p.AllPods {
		visible.Only = p.PodsIn
	}
	if !shared || visible.concernsCaller(v.state.Namespaces) {
		v.scans = append(v.scans, visible)
		visible.withheld = visible.findWithheld()
		v.withheld.Insert(visible.withheld...)
	}
}

func newVisibleScan(scan *Scan, staleMessage string) *visibleScan {
	s := &visibleScan{Scan: scan, staleMessage: staleMessage, overflow: map[string][]stocktake.Workload{}}
	for _, slice := range scan.WorkloadSlices {
		for _, entry := range slice.Spec.Overflow {
			s.overflow[entry.Image] = append(s.overflow[entry.Image], entry.Workload)
		}
	}

	scope, problem := inventory.ScopeOf(scan.NamespaceScan)
	s.Scope = scope
	if problem != nil {
		s.blockedReason = new(kusari.Warning(*problem))
	} else {
		s.blockedReason = blockedReason(scan, staleMessage)
	}
	s.Blocked = s.blockedReason != nil
	return s
}

// blockedReason says why the ImageScans of a valid scan may be out of date. It returns nil if they are current.
func blockedReason(scan *Scan, staleMessage string) *kusari.Warning {
	ready := scan.Status.Ready()
	if ready.Reason != "" && inventory.Blocked(scan.NamespaceScan) {
		return &kusari.Warning{Reason: ready.Reason, Message: ready.Message}
	}
	if staleMessage != "" {
		return &kusari.Warning{Reason: kusari.ReasonStale, Message: staleMessage}
	}

	statusIsBehind := ready.Reason == "" || scan.Status.ObservedGeneration != scan.Generation
	slicesAreMissing := len(scan.WorkloadSlices) < int(scan.Status.WorkloadSlices)
	if statusIsBehind || slicesAreMissing {
		return &kusari.Warning{
			Reason:  kusari.ReasonNotYetReconciled,
			Message: "Its status has not caught up with a change yet.",
		}
	}
	return nil
}

// computeCoverage sets v.fullyCovered and v.coveredByReadable.
func (v *View) computeCoverage() {
	v.fullyCovered = map[string]bool{}
	v.coveredByReadable = map[string]bool{}
	for _, scan := range v.scans {
		if scan.CoversEveryImage() {
			v.markFullyCovered(scan)
		}
	}
}

func (v *View) markFullyCovered(scan *visibleScan) {
	mark := func(name string) {
		v.fullyCovered[name] = true
		v.coveredByReadable[name] = v.coveredByReadable[name] || !scan.shared
	}
	for _, name := range scan.Target.Namespaces {
		if scan.Allows(name) {
			mark(name)
		}
	}
	if !scan.Target.AllNamespaces && scan.Target.NamespaceSelector == nil {
		return
	}

	for _, namespace := range v.state.Namespaces {
		if scan.Targets(namespace) {
			mark(namespace.Name)
		}
	}
}

// isSuperseded reports whether a scan's data for a namespace can be ignored, because the scan is blocked and another
// scan fully covers the namespace.
func (v *View) isSuperseded(scan *visibleScan, namespace string) bool {
	return scan.Blocked && v.fullyCovered[namespace]
}
