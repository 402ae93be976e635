package past

import (
	"cmp"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
)

// Windows returns the windows of one advisory's findings that touch the request's Span. The request must be Whole.
func (s *Selection) Windows(findings []*Finding, exceptions Exceptions, withExcepted bool) []catalogapi.Window {
	var windows []catalogapi.Window
	for exception, affected := range s.affectedByException(findings, exceptions, withExcepted) {
		for _, window := range affected.windows() {
			if exception != nil {
				window.Exception = exception.Namespace + "/" + exception.Name
			}
			windows = append(windows, window)
		}
	}
	slices.SortFunc(windows, func(a, b catalogapi.Window) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Workload, b.Workload),
			a.From.Compare(b.From), cmp.Compare(a.Exception, b.Exception))
	})
	return windows
}

// affectedByException has the runs that no exception covers under nil.
func (s *Selection) affectedByException(
	findings []*Finding, exceptions Exceptions, withExcepted bool,
) map[*stocktake.VulnerabilityException]*affectedRuns {
	byException := map[*stocktake.VulnerabilityException]*affectedRuns{}
	for _, finding := range findings {
		covering := s.Covering(exceptions, finding)
		for _, run := range finding.Runs() {
			exception := covering(run)
			if exception != nil && !withExcepted {
				continue
			}
			if byException[exception] == nil {
				byException[exception] = &affectedRuns{Selection: s, latest: make([]int32, len(s.Runs))}
				byException[exception].links = make([]link, 0, len(s.Runs)/2)
			}
			byException[exception].add(run, finding)
		}
	}
	return byException
}

// affectedRuns holds a linked list of findings for each run, which takes far fewer allocations than slices would.
type affectedRuns struct {
	*Selection
	// latest is indexed like Runs. It and each link's previous are one more than an index into links, or zero.
	latest []int32
	links  []link
}

type link struct {
	finding  *Finding
	previous int32
}

func (a *affectedRuns) add(run int, finding *Finding) {
	a.links = append(a.links, link{finding: finding, previous: a.latest[run]})
	a.latest[run] = int32(len(a.links))
}

func (a *affectedRuns) windows() (windows []catalogapi.Window) {
	runs := make([]int, 0, len(a.links))
	for run, latest := range a.latest {
		if latest > 0 {
			runs = append(runs, run)
		}
	}

	for chains := a.Chains(runs, Always); len(chains) > 0; {
		workload := a.Runs[chains[0].Runs[0]].Container
		end := slices.IndexFunc(chains, func(c Chain) bool {
			return history.CompareWorkloads(workload, a.Runs[c.Runs[0]].Container) != 0
		})
		if end < 0 {
			end = len(chains)
		}
		for _, chain := range a.mergeOverlapping(chains[:end]) {
			if slices.ContainsFunc(chain.Runs, func(run int) bool { return a.Runs[run].Asked }) {
				windows = append(windows, a.window(&chain))
			}
		}
		chains = chains[end:]
	}
	return windows
}

// mergeOverlapping joins the chains of one workload's containers.
func (a *affectedRuns) mergeOverlapping(chains []Chain) (merged []Chain) {
	slices.SortStableFunc(chains, func(x, y Chain) int { return cmp.Compare(x.From, y.From) })
	for _, chain := range chains {
		last := len(merged) - 1
		if last < 0 || chain.From > merged[last].To {
			merged = append(merged, chain)
			continue
		}
		merged[last].extend(chain.Span, chain.EndUnknown, chain.Intermittent)
		merged[last].Runs = slices.Concat(merged[last].Runs, chain.Runs)
		slices.SortStableFunc(merged[last].Runs, func(x, y int) int { return cmp.Compare(a.Runs[x].From, a.Runs[y].From) })
	}
	return merged
}

func (a *affectedRuns) window(chain *Chain) catalogapi.Window {
	first, last := &a.Runs[chain.Runs[0]], &a.Runs[chain.last()]
	window := catalogapi.Window{
		Namespace:        first.Container.Namespace.Name,
		NamespaceDeleted: a.IsDeleted(first.Container.Namespace),
		Workload:         first.Container.Kind + "/" + first.Container.Workload,
		Owners:           a.owners(chain),
		Period:           chain.Period(),
		FirstImage:       first.Name(),
		LastImage:        last.Name(),
	}

	// scannedAt holds when the first SBOM with each of the window's findings was made.
	scannedAt := map[*Finding]history.Instant{}
	var (
		finding   *Finding
		earliest  history.Instant
		container *journal.Container
	)
	for _, index := range chain.Runs {
		run := &a.Runs[index]
		if run.Container != container {
			container, window.Containers = run.Container, append(window.Containers, run.Container.Name)
		}
		if run.byTag {
			window.ScannedByTag = inSeconds(run.Sources[0].Image.ScannedAt)
		}
		for at := a.latest[index]; at > 0; at = a.links[at-1].previous {
			// Most runs have the same finding as the one before, and a later SBOM.
			if next := a.links[at-1].finding; next != finding || run.scannedAt() < earliest {
				finding, earliest = next, min(run.scannedAt(), cmp.Or(scannedAt[next], history.Open))
				scannedAt[finding] = earliest
			}
		}
	}
	window.Containers, window.ImageCount = sortedSet(window.Containers), a.countImages(chain.Runs, true)
	addFindings(&window, scannedAt)
	return window
}

// addFindings takes each of a window's findings with the time of its first SBOM.
func addFindings(window *catalogapi.Window, scannedAt map[*Finding]history.Instant) {
	var certain []string
	for finding, at := range scannedAt {
		name := finding.Package.Name + "@" + finding.Package.Version
		window.FirstKnown = schedule.Earliest(window.FirstKnown, finding.knownWith(at))
		window.Packages, window.FixedIn = append(window.Packages, name), append(window.FixedIn, finding.Fix.Versions...)
		if !finding.Uncertain {
			certain = append(certain, name)
		}
	}
	window.Packages, window.FixedIn = sortedSet(window.Packages), sortedSet(window.FixedIn)
	for _, name := range window.Packages {
		if !slices.Contains(certain, name) {
			window.UncertainPackages = append(window.UncertainPackages, name)
		}
	}
}

// owners returns those of a chain's runs, in the order in which they first appear.
func (s *Selection) owners(chain *Chain) (owners []string) {
	for _, index := range chain.Runs {
		if owner := s.Runs[index].Owner; owner != "" && !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	}
	return owners
}

// sortedSet sorts the values in place, and removes duplicates.
func sortedSet[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}
