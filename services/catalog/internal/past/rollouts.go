package past

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
)

// maxRollouts limits an answer, in which each rollout takes a comparison of two SBOMs.
const maxRollouts = 1000

// rollout is a container's consecutive runs of one image.
type rollout struct {
	Chain
	// previous is the index of the run whose image it replaced, or -1.
	previous int
	rollback bool
}

// AddRollouts lists the latest rollouts whose images were in use during the request's Span, and counts those that
// happened in it. The request must be Whole. isMatched reports whether an SBOM's findings are current.
func (s *Selection) AddRollouts(
	ctx context.Context, result *catalogapi.HistoryResult, isMatched func(*archive.SBOM) bool,
) error {
	all := slices.DeleteFunc(s.rollouts(), func(r *rollout) bool { return !r.Touches(s.Span) })
	slices.SortStableFunc(all, func(a, b *rollout) int { return cmp.Compare(a.From, b.From) })
	for _, r := range all {
		if !s.isEarlier(r) {
			result.RolloutCount++
		}
	}
	result.Omitted = max(len(all)-maxRollouts, 0)
	all = all[result.Omitted:]

	contents, err := s.loadContents(ctx, all, isMatched)
	if err != nil {
		return err
	}
	listed := make([]catalogapi.Rollout, len(all))
	for i, r := range all {
		listed[i] = s.describeRollout(r)
		if r.previous >= 0 {
			listed[i].Previous = s.Runs[r.previous].Name()
			listed[i].Packages, listed[i].Findings = compare(contents[r.previous], contents[r.Runs[0]])
		}
	}
	result.Rollouts = listed
	return nil
}

func (s *Selection) isEarlier(r *rollout) bool { return r.From < s.From }

// rollouts keeps the platforms apart, because the pods of one workload can run on several at once.
func (s *Selection) rollouts() (all []*rollout) {
	byPlatform := map[string][]*rollout{}
	for i := range s.Runs {
		run := &s.Runs[i]
		if i > 0 && run.Container != s.Runs[i-1].Container {
			clear(byPlatform)
		}
		earlier := byPlatform[run.Image.Platform]
		hasImage := func(r *rollout) bool { return s.Runs[r.Runs[0]].Image.Image == run.Image.Image }

		previous := lastToRun(earlier, run.From)
		if previous != nil && hasImage(previous) {
			previous.Runs = append(previous.Runs, i)
			previous.extend(run.Span, run.EndUnknown, run.Intermittent || run.From > previous.To)
			continue
		}

		next := &rollout{Chain: s.Chains([]int{i}, Always)[0], previous: -1, rollback: slices.ContainsFunc(earlier, hasImage)}
		if previous != nil {
			next.previous = previous.Runs[0]
		}
		all, byPlatform[run.Image.Platform] = append(all, next), append(earlier, next)
	}
	return all
}

// lastToRun returns the rollout that a new one replaces, or nil. That need not be the latest, which may have been given
// up while the one before it still ran.
func lastToRun(earlier []*rollout, before history.Instant) (last *rollout) {
	for _, r := range earlier {
		if last == nil || min(r.To, before) >= min(last.To, before) {
			last = r
		}
	}
	return last
}

func (s *Selection) describeRollout(r *rollout) catalogapi.Rollout {
	run := &s.Runs[r.Runs[0]]
	described := catalogapi.Rollout{
		Namespace:        run.Container.Namespace.Name,
		NamespaceDeleted: s.IsDeleted(run.Container.Namespace),
		Workload:         run.Container.Kind + "/" + run.Container.Workload,
		Container:        run.Container.Name,
		Owners:           s.owners(&r.Chain),
		Period:           r.Period(),
		Earlier:          s.isEarlier(r),
		Image:            run.describe(),
		Rollback:         r.rollback,
	}
	described.Image.SBOM, described.Image.InScope = run.SBOM(), described.To.IsZero()
	return described
}

// content is what is known of a run's image.
type content struct {
	// packages has the same pointer for the same package in every content.
	packages []*sbom.Package
	// findings is nil unless they are current.
	findings map[findingKey]*Finding
}

// findingKey leaves out the version, so that an upgrade which does not fix a finding does not change it.
type findingKey struct{ advisory, pkg string }

// loadContents returns the content of the runs that the rollouts compare, by their indexes. It lacks those with no
// SBOM.
func (s *Selection) loadContents(
	ctx context.Context, rollouts []*rollout, isMatched func(*archive.SBOM) bool,
) (map[int]*content, error) {
	contents := map[int]*content{}
	compared := &Selection{archive: s.archive, Runs: make([]Run, len(s.Runs))}
	for _, r := range rollouts {
		for _, i := range []int{r.Runs[0], r.previous} {
			if r.previous < 0 || len(s.Runs[i].Sources) == 0 {
				continue
			}
			compared.Runs[i], contents[i] = s.Runs[i], &content{}
			if !slices.ContainsFunc(s.Runs[i].Sources, func(source Source) bool { return !isMatched(&source.SBOM) }) {
				contents[i].findings = map[findingKey]*Finding{}
			}
		}
	}
	if err := compared.loadPackages(ctx, contents); err != nil {
		return nil, err
	}
	return contents, compared.loadFindings(ctx, contents)
}

func (s *Selection) loadPackages(ctx context.Context, into map[int]*content) error {
	finder := s.PackageFinder()
	ids, err := finder.LoadAll(ctx)
	if err != nil {
		return err
	}
	entries, err := s.archive.Packages(ctx, ids)
	for i := range entries {
		for _, run := range finder.RunsWith(entries[i].ID) {
			into[run].packages = append(into[run].packages, &entries[i].Package)
		}
	}
	return err
}

func (s *Selection) loadFindings(ctx context.Context, into map[int]*content) error {
	results, finder, err := s.allResults(ctx)
	for _, finding := range FindingsIn(results, finder) {
		for _, run := range finding.Runs() {
			if found := into[run].findings; found != nil {
				found[findingKey{advisory: finding.Advisory.CommonName(), pkg: finding.Package.Name}] = finding
			}
		}
	}
	// A failed match has not ruled anything out.
	for i := range results {
		if slices.ContainsFunc(results[i].Gaps, isFailure) {
			for _, run := range finder.RunsWith(results[i].Fragment) {
				into[run].findings = nil
			}
		}
	}
	return err
}

func isFailure(gap catalogapi.MatchGap) bool {
	return gap.Kind == catalogapi.GapMatcherError || gap.Kind == catalogapi.GapNotMatched
}

func compare(from, to *content) (*catalogapi.PackageChanges, *catalogapi.FindingChanges) {
	if from == nil || to == nil {
		return nil, nil
	}
	packages := &catalogapi.PackageChanges{Changes: diffPackages(from, to)}
	if from.findings == nil || to.findings == nil {
		return packages, nil
	}
	return packages, &catalogapi.FindingChanges{Added: to.findingsNotIn(from), Removed: from.findingsNotIn(to)}
}

// diffPackages compares only the packages with a name that one image has in a way that the other lacks.
func diffPackages(from, to *content) []catalogapi.Change {
	names := sets.New[string]()
	for p := range sets.New(from.packages...).SymmetricDifference(sets.New(to.packages...)) {
		names.Insert(strings.ToLower(p.Name))
	}
	named := func(c *content) (packages []sbom.Package) {
		for _, p := range c.packages {
			if names.Has(strings.ToLower(p.Name)) {
				packages = append(packages, *p)
			}
		}
		return packages
	}
	return sbom.Diff(named(from), named(to))
}

func (c *content) findingsNotIn(other *content) []catalogapi.FindingChange {
	keys := slices.Collect(maps.Keys(c.findings))
	keys = slices.DeleteFunc(keys, func(k findingKey) bool { return other.findings[k] != nil })
	slices.SortFunc(keys, func(a, b findingKey) int {
		return cmp.Or(catalogapi.CompareAdvisories(c.findings[a].Advisory, c.findings[b].Advisory), cmp.Compare(a.pkg, b.pkg))
	})
	changes := make([]catalogapi.FindingChange, len(keys))
	for i, key := range keys {
		finding := c.findings[key]
		changes[i] = catalogapi.FindingChange{
			Advisory:       key.advisory,
			Severity:       finding.Advisory.Severity,
			KnownExploited: finding.Advisory.KnownExploited,
			Package:        key.pkg,
			Version:        finding.Package.Version,
		}
	}
	return changes
}
