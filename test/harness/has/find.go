package has

import (
	"fmt"
	"slices"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// FindMatcher is a matcher for the output of `find`.
type FindMatcher = harness.Matcher[harness.FindOutput]

// Row describes an expected result of `find`.
type Row struct {
	Package, Version, Path string
	Match                  catalogapi.MatchKind
	Image                  string
	OtherRefs              []string
	// ByTag requires that the image was scanned by its tag, because no pod has reported its digest.
	ByTag                          bool
	Namespace, Workload, Container string
	Running                        *bool
}

func (want Row) matches(got catalogapi.Row) bool {
	samePackage := harness.ZeroOrEqual(want.Package, got.Package) &&
		harness.ZeroOrEqual(want.Version, got.Version) &&
		harness.ZeroOrEqual(want.Path, got.Path) &&
		harness.ZeroOrEqual(want.Match, got.Match)
	sameImage := harness.ZeroOrEqual(want.Image, got.Image) &&
		(want.OtherRefs == nil || slices.Equal(want.OtherRefs, got.OtherRefs)) &&
		(!want.ByTag || got.ScannedByTag != nil)
	sameWorkload := harness.ZeroOrEqual(want.Namespace, got.Namespace) &&
		harness.ZeroOrEqual(want.Workload, got.Workload) &&
		harness.ZeroOrEqual(want.Container, got.Container)
	sameState := want.Running == nil || got.Running != nil && *want.Running == *got.Running
	return samePackage && sameImage && sameWorkload && sameState
}

// Find returns a matcher for a condition that no other matcher covers.
func Find(description string, matches func(harness.FindOutput) bool) FindMatcher {
	return FindMatcher{Description: description, Matches: matches}
}

// Result matches if at least one result is like want.
func Result(want Row) FindMatcher {
	return Find(fmt.Sprintf("the result %+v", want), func(output harness.FindOutput) bool {
		return slices.ContainsFunc(output.Results, want.matches)
	})
}

// Results matches if there is exactly one result for each row, in the same order.
func Results(want ...Row) FindMatcher {
	return Find(fmt.Sprintf("exactly the results %+v", want), func(output harness.FindOutput) bool {
		return slices.EqualFunc(want, output.Results, Row.matches)
	})
}

// Searched matches if the search covered exactly searched of total images.
func Searched(searched, total int) FindMatcher {
	return Find(fmt.Sprintf("%d of %d images searched", searched, total), func(output harness.FindOutput) bool {
		return output.Searched == searched && output.Searched+output.Unsearched == total
	})
}

// Unsearched matches if an image could not be searched for the reason, with a message that contains every part.
func Unsearched[Reason ~string](ref string, reason Reason, parts ...string) FindMatcher {
	return Find(fmt.Sprintf("%s unsearched as %s with %q", ref, reason, parts), func(output harness.FindOutput) bool {
		return slices.ContainsFunc(output.UnsearchedImages, func(image catalogapi.Image) bool {
			return image.Name() == ref && image.Reason == string(reason) && containsAll(image.Message, parts)
		})
	})
}

// ScanProblem matches if a scan is blocked or has a warning for the reason, with a message that contains every part.
func ScanProblem(reason string, parts ...string) FindMatcher {
	return Find(fmt.Sprintf("the scan problem %s with %q", reason, parts), func(output harness.FindOutput) bool {
		return slices.ContainsFunc(output.ScanProblems, func(problem catalogapi.ScanProblem) bool {
			return problem.Reason == reason && containsAll(problem.Message, parts)
		})
	})
}

// Similar matches if the search suggests exactly these package names.
func Similar(names ...string) FindMatcher {
	return Find(fmt.Sprintf("the similar names %q", names), func(output harness.FindOutput) bool {
		return slices.Equal(output.Similar, names)
	})
}

// Missing matches if the verdict lists a gap of the kind, with a message that contains every part.
func Missing(kind string, parts ...string) FindMatcher {
	return Find(fmt.Sprintf("the gap %s with %q", kind, parts), func(output harness.FindOutput) bool {
		return containsReason(output.Missing, kind, parts)
	})
}

// NothingMissing matches if the verdict lists no gap that could hide a match.
func NothingMissing() FindMatcher {
	return Find("no gaps", func(output harness.FindOutput) bool { return len(output.Missing) == 0 })
}

// Note matches if the verdict has a note of the kind, with a message that contains every part.
func Note(kind string, parts ...string) FindMatcher {
	return Find(fmt.Sprintf("the note %s with %q", kind, parts), func(output harness.FindOutput) bool {
		return containsReason(output.Notes, kind, parts)
	})
}

func containsReason(reasons []catalogapi.Reason, kind string, parts []string) bool {
	return slices.ContainsFunc(reasons, func(reason catalogapi.Reason) bool {
		return reason.Kind == kind && containsAll(reason.Message, parts)
	})
}
