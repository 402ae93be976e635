package query

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/past"
)

// CoverageState says how much of a namespace the scans see.
type CoverageState int

// The states, from the best to the worst.
const (
	Covered CoverageState = iota
	// CoveredWithGaps means that a workload may be missing: the history has a gap, a scan has a warning, or a pod has not
	// reported its digest.
	CoveredWithGaps
	PartlyCovered
	// Blocked means that only scans that are blocked target the namespace.
	Blocked
	NotCovered
)

// Coverage returns the state of every namespace that a summary's question is about, and that the caller may know of.
func (v *View) Coverage(s *Summary) map[string]CoverageState {
	names := sets.New(v.visibleNamespaces()...).Union(sets.KeySet(s.Namespaces)).Insert(s.Gaps.UncoveredNamespaces...)
	if s.Gaps.Namespace != "" {
		names = sets.New(s.Gaps.Namespace)
	}
	if s.Gaps.Time != nil {
		return v.past().coverage(names, &s.Gaps)
	}

	hasUnlisted := slices.ContainsFunc(v.used, func(image *usedImage) bool { return image.UnlistedWorkloads() > 0 })
	states := map[string]CoverageState{}
	for name := range names {
		switch gaps := v.scopeGapsOf(name); {
		case len(gaps.UncoveredNamespaces)+len(gaps.VisibleNamespaces) > 0:
			states[name] = NotCovered
		case len(gaps.PartlyCovered) > 0:
			states[name] = PartlyCovered
		case len(gaps.BlockedScans) > 0:
			states[name] = Blocked
		case hasUnlisted || !isFullyScanned(gaps):
			states[name] = CoveredWithGaps
		default:
			states[name] = Covered
		}
	}
	return states
}

// scopeGapsOf returns the gaps of one namespace that do not depend on its images.
func (v *View) scopeGapsOf(namespace string) *catalogapi.Gaps {
	gaps := &catalogapi.Gaps{Namespace: namespace}
	v.addScopeGaps(gaps, namespace)
	return gaps
}

func (p *pastView) coverage(names sets.Set[string], gaps *catalogapi.Gaps) map[string]CoverageState {
	states := map[string]CoverageState{}
	for name := range names {
		states[name] = Covered
		if !p.seesAnythingIn(journal.Namespace{Name: name}) || slices.Contains(gaps.UncoveredNamespaces, name) {
			states[name] = NotCovered
		}
	}
	for _, gap := range gaps.HistoryGaps {
		addHistoryGap(states, gap)
	}
	return states
}

// NamespaceExists reports whether a namespace has a name now. The caller must know of an earlier one with that name.
func (v *View) NamespaceExists(name string) bool { return v.namespace(name) != nil }

func addHistoryGap(states map[string]CoverageState, gap catalogapi.HistoryGap) {
	state, names := CoveredWithGaps, gap.Namespaces
	switch gap.Kind {
	case catalogapi.GapNamespacesUnknown:
		return
	case catalogapi.GapNotCovered:
		state = NotCovered
	case catalogapi.GapPartlyCovered:
		state = PartlyCovered
	}
	if len(names) == 0 {
		names = slices.Collect(maps.Keys(states))
	}
	for _, name := range names {
		if _, isListed := states[name]; isListed {
			states[name] = max(states[name], state)
		}
	}
}

// visibleNamespaces returns the existing namespaces that the caller may know of, whether anything runs in them or not.
func (v *View) visibleNamespaces() (names []string) {
	p := &v.permissions
	for _, namespace := range v.state.Namespaces {
		name := namespace.Name
		if (p.ListNamespaces && !p.seesOnlySomePods()) || p.PodsIn.Has(name) || v.coveredByReadable[name] {
			names = append(names, name)
		}
	}
	return names
}

// FilterChoices returns the namespaces and the owners that the caller can narrow a question to, sorted.
func (v *View) FilterChoices(withPast bool) (namespaces, owners []string) {
	namespaceSet, ownerSet := sets.New(v.visibleNamespaces()...), sets.New[string]()
	for _, image := range v.used {
		for i := range image.Workloads {
			namespaceSet.Insert(image.Workloads[i].Namespace)
			ownerSet.Insert(image.Workloads[i].Owner)
		}
	}
	if withPast {
		v.past().addFilterChoices(namespaceSet, ownerSet)
	}
	return sets.List(namespaceSet), sets.List(ownerSet.Delete(""))
}

func (p *pastView) addFilterChoices(namespaces, owners sets.Set[string]) {
	access := p.accessIn("")
	for _, timeline := range p.history.Timelines {
		if access(&timeline.Container) == past.Hidden {
			continue
		}
		namespaces.Insert(timeline.Namespace.Name)
		for i := range timeline.Periods {
			if i == 0 || timeline.Periods[i].Owner != timeline.Periods[i-1].Owner {
				owners.Insert(timeline.Periods[i].Owner)
			}
		}
	}
}
