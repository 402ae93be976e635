package summary

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
)

// Finding is an advisory about one version of a package, at whatever path and in however many images.
type Finding struct {
	// Finding is one of those that it stands for. All have the same severity and traits.
	*exposure.Finding
	// Name is the advisory's CommonName.
	Name string
	// Workloads counts those in which it is open.
	Workloads int
	FirstSeen time.Time
	// Exceptions lists those that cover it in any workload.
	Exceptions []*stocktake.VulnerabilityException

	traits Trait
	isOpen bool
}

// IsOpen reports whether there is an image in which no exception covers the finding.
func (f *Finding) IsOpen() bool { return f.isOpen }

// Has reports whether the finding has a trait.
func (f *Finding) Has(trait Trait) bool { return f.traits&trait == trait }

// Found is a finding with a function that says where it is. A year's uses are too many to hold for all findings at
// once.
type Found struct {
	*exposure.Finding
	Where func() Occurrences
}

// Occurrences says where a finding is.
type Occurrences struct {
	// Open lists the uses that no exception covers, and Exceptions those that cover the others.
	Open       []Use
	Exceptions []*stocktake.VulnerabilityException
	FirstSeen  time.Time
}

// findingKey has all that a filter looks at, so that a count is the same as the number of rows that its filter keeps.
type findingKey struct {
	advisory, name, version string
	severity                catalogapi.Severity
	traits                  Trait
}

// CountFindings fills in all Counts, and returns the distinct findings in no particular order. Call it once.
func (inv *Inventory) CountFindings(found []Found) []*Finding {
	// The entries for one finding are linked through next, which is zero at the end. firsts has the start of each list.
	latest, next, firsts := make(map[findingKey]int32, len(found)), make([]int32, len(found)), make([]int32, 0, len(found))
	for i, f := range found {
		key := findingKey{
			f.Advisory.CommonName(), f.Package.Name, f.Package.Version, f.Advisory.Severity, traitsOf(f.Finding),
		}
		if previous, ok := latest[key]; ok {
			next[previous] = int32(i)
		} else {
			firsts = append(firsts, int32(i))
		}
		latest[key] = int32(i)
	}

	all, findings := make([]Finding, len(firsts)), make([]*Finding, len(firsts))
	for i, first := range firsts {
		f := found[first].Finding
		all[i], findings[i] = Finding{Finding: f, Name: f.Advisory.CommonName(), traits: traitsOf(f)}, &all[i]
		inv.count(&all[i], int32(i+1), found[first])
		for at := next[first]; at > 0; at = next[at] {
			inv.count(&all[i], int32(i+1), found[at])
		}
	}
	return findings
}

func (inv *Inventory) count(merged *Finding, number int32, found Found) {
	where := found.Where()
	merged.FirstSeen = schedule.Earliest(merged.FirstSeen, where.FirstSeen)
	if found.Advisory != merged.Advisory && catalogapi.CompareAdvisories(found.Advisory, merged.Advisory) < 0 {
		merged.Finding = found.Finding
	}
	for _, e := range where.Exceptions {
		if !slices.Contains(merged.Exceptions, e) {
			merged.Exceptions = append(merged.Exceptions, e)
		}
	}

	for _, in := range where.Open {
		u := inv.uses[in]
		u.image.Counts.add(number, merged.traits)
		if u.workload != nil && u.workload.Counts.add(number, merged.traits) {
			merged.Workloads++
			u.workload.namespace.Counts.add(number, merged.traits)
		}
	}
	if len(where.Open) > 0 {
		merged.isOpen = true
		inv.Counts.add(number, merged.traits)
	}
}

// ByUrgency returns the findings with the most urgent first. It sorts the advisories first, which are far fewer.
func ByUrgency(findings []*Finding) []*Finding {
	byAdvisory := map[*catalogapi.Advisory][]*Finding{}
	for _, f := range findings {
		byAdvisory[f.Advisory] = append(byAdvisory[f.Advisory], f)
	}
	sorted := make([]*Finding, 0, len(findings))
	for _, advisory := range slices.SortedFunc(maps.Keys(byAdvisory), catalogapi.CompareAdvisories) {
		slices.SortFunc(byAdvisory[advisory], func(a, b *Finding) int {
			return cmp.Or(strings.Compare(a.Package.Name, b.Package.Name), strings.Compare(a.Package.Version, b.Package.Version))
		})
		sorted = append(sorted, byAdvisory[advisory]...)
	}
	return sorted
}
