package query

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/past"
)

// pastView is what a caller may see of the history: that of the namespaces which it may see now. Permissions go by
// name, so a namespace counts only if it is the same object. A deleted one is shown only to those who may see all.
type pastView struct {
	*View
	history *history.Snapshot
	now     time.Time
	seesAll bool
	// current holds the namespaces that exist, by name, and recorded all that the history knows.
	current  map[string]history.Namespace
	recorded []history.Namespace
	// readable holds the scans that the caller may read.
	readable map[types.UID]*visibleScan
}

func (v *View) past() *pastView {
	p := &pastView{View: v, history: v.catalog.History.Snapshot(), now: v.catalog.Clock.Now()}
	p.recorded, p.readable = p.history.Namespaces(), map[types.UID]*visibleScan{}
	p.seesAll = v.permissions.AllScans || v.permissions.AllPods
	for _, scan := range v.scans {
		if !scan.shared {
			p.readable[scan.UID] = scan
			p.seesAll = p.seesAll || (scan.Target.AllNamespaces && scan.CoversEveryImage())
		}
	}
	p.findCurrentNamespaces()
	return p
}

func (p *pastView) findCurrentNamespaces() {
	p.current = make(map[string]history.Namespace, len(p.state.Namespaces))
	for _, object := range p.state.Namespaces {
		namespace := history.Namespace{Namespace: journal.Namespace{Name: object.Name, UID: object.UID}}
		namespace.From, namespace.To = max(history.At(object.CreationTimestamp.Time), 0), history.Open
		p.current[object.Name] = namespace
	}
	// In a namespaced installation only the watcher can read the objects, and it must have done so a moment ago.
	if p.state.ClusterWide || (!p.seesAll && !p.history.IsCurrent(p.now)) {
		return
	}
	for _, namespace := range p.recorded {
		if _, isWatched := p.current[namespace.Name]; isWatched && namespace.To == history.Open {
			p.current[namespace.Name] = namespace
		}
	}
}

func (p *pastView) isDeleted(namespace journal.Namespace) bool {
	current, exists := p.current[namespace.Name]
	return !exists || (namespace.UID != "" && current.UID != "" && namespace.UID != current.UID)
}

// access says what the caller sees of what a scan recorded in a namespace.
func (p *pastView) access(scanUID types.UID, namespace journal.Namespace) past.Access {
	scan := p.readable[scanUID]
	switch {
	case p.seesAll:
		return past.Readable
	case p.isDeleted(namespace):
		return past.Hidden
	case scan != nil && scan.isAuthorizedIn(p.objectOf(namespace)):
		return past.Readable
	case namespace.UID != "" && namespace.UID == p.current[namespace.Name].UID && p.seesEveryPodIn(namespace.Name):
		return past.Shared
	}
	return past.Hidden
}

// isAuthorizedIn reports whether a scan shows its readers a namespace. Nobody has checked the spec of a stale scan, so
// only its ImageScans count.
func (s *visibleScan) isAuthorizedIn(namespace *corev1.Namespace) bool {
	if !s.Targets(namespace) || !s.Blocked {
		return s.Targets(namespace)
	}
	listsIt := func(imageScan *stocktake.ImageScan) bool {
		return slices.Contains(imageScan.Spec.Namespaces, namespace.Name)
	}
	return s.blockedReason.Reason == kusari.ReasonStale && slices.ContainsFunc(s.ImageScans, listsIt)
}

// addBlockedScans adds the scans that would show the caller more if they were not blocked.
func (p *pastView) addBlockedScans(gaps *catalogapi.Gaps) {
	requested := p.requestedNamespaces(gaps.Namespace)
	for _, scan := range p.scans {
		hides := func(n *corev1.Namespace) bool {
			return scan.Targets(n) && !scan.isAuthorizedIn(n) && !p.seesEveryPodIn(n.Name)
		}
		if !p.seesAll && !scan.shared && slices.ContainsFunc(requested, hides) {
			gaps.BlockedScans = append(gaps.BlockedScans, scan.shownID())
			addScanProblem(gaps, scan, *scan.blockedReason)
		}
	}
}

func (p *pastView) seesEveryPodIn(name string) bool {
	return p.permissions.mayListPods(name) || p.coveredByReadable[name]
}

func (p *pastView) objectOf(namespace journal.Namespace) *corev1.Namespace {
	return p.requestedNamespaces(namespace.Name)[0]
}

// seesAnythingIn reports whether the caller may see some of a current namespace's workloads.
func (p *pastView) seesAnythingIn(namespace journal.Namespace) bool {
	if p.seesAll || p.seesEveryPodIn(namespace.Name) {
		return true
	}
	object := p.objectOf(namespace)
	for _, scan := range p.readable {
		if scan.isAuthorizedIn(object) {
			return true
		}
	}
	return false
}

func (p *pastView) isTargeted(namespace journal.Namespace) bool {
	object := p.objectOf(namespace)
	return !p.isDeleted(namespace) && slices.ContainsFunc(p.scans, func(s *visibleScan) bool { return s.Targets(object) })
}

// deletedNamed returns the deleted namespaces that had a name, or all of them for "", if the caller may know of them.
func (p *pastView) deletedNamed(name string) (deleted []history.Namespace) {
	for _, namespace := range p.recorded {
		if p.seesAll && p.isDeleted(namespace.Namespace) && (name == "" || name == namespace.Name) {
			deleted = append(deleted, namespace)
		}
	}
	return deleted
}
