package has

import (
	"testing"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// A matcher that accepted everything would make the slow tests pass without checking anything.
func TestFindMatchersRejectOtherOutput(t *testing.T) {
	output := harness.FindOutput{
		Verdict: catalogapi.Verdict{
			Missing: []catalogapi.Reason{{Kind: "Scan", Message: "prod is stale"}},
			Notes:   []catalogapi.Reason{{Kind: "NoPackages", Message: "empty:1"}},
		},
		Results: []catalogapi.Row{
			{Package: "log", Version: "1", Image: "app:1", Workload: "Pod/a", Running: new(true)},
			{Package: "log", Version: "2", Image: "app:2", Workload: "Pod/b"},
		},
		Gaps: catalogapi.Gaps{
			Searched:         2,
			Unsearched:       1,
			UnsearchedImages: []catalogapi.Image{{Refs: []string{"gone:1"}, Reason: "NotFound", Message: "404"}},
			ScanProblems:     []catalogapi.ScanProblem{{Warning: kusari.Warning{Reason: "Stale"}}},
		},
	}
	tests := []struct {
		name    string
		matcher FindMatcher
		want    bool
	}{
		{name: "some fields of a row", matcher: Result(Row{Version: "1", Running: new(true)}), want: true},
		{name: "fields of two different rows", matcher: Result(Row{Version: "1", Workload: "Pod/b"})},
		{name: "unknown is not idle", matcher: Result(Row{Version: "2", Running: new(false)})},
		{name: "not scanned by tag", matcher: Result(Row{ByTag: true})},
		{name: "all rows in order", matcher: Results(Row{Version: "1"}, Row{Version: "2"}), want: true},
		{name: "too few rows", matcher: Results(Row{Version: "1"})},
		{name: "the counts", matcher: Searched(2, 3), want: true},
		{name: "another total", matcher: Searched(2, 2)},
		{name: "an unsearched image", matcher: Unsearched("gone:1", "NotFound", "404"), want: true},
		{name: "an unsearched image with another reason", matcher: Unsearched("gone:1", "SBOMLost")},
		{name: "a scan problem", matcher: ScanProblem("Stale"), want: true},
		{name: "an inverted matcher", matcher: No(ScanProblem("Stale"))},
		{name: "a gap", matcher: Missing("Scan", "prod", "stale"), want: true},
		{name: "a gap that lacks one part", matcher: Missing("Scan", "prod", "invalid")},
		{name: "a note is not a gap", matcher: Missing("NoPackages")},
		{name: "a note", matcher: Note("NoPackages", "empty:1"), want: true},
		{name: "no gaps", matcher: NothingMissing()},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if got := test.matcher.Matches(output); got != test.want {
				t.Errorf("matching %s gave %t, want %t", test.matcher.Description, got, test.want)
			}
		})
	}
}
