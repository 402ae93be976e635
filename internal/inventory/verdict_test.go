package inventory

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func scanProblem(reason string) []catalogapi.ScanProblem {
	return []catalogapi.ScanProblem{{Scan: "prod/scan", Warning: kusari.Warning{Reason: reason}}}
}

func unreadableFile(file catalogapi.Unreadable, similar bool) catalogapi.Gaps {
	files := []catalogapi.UnreadableFile{{Image: "app", Unreadable: file, Similar: similar}}
	return catalogapi.Gaps{UnreadableFiles: files}
}

func historyGap(kind catalogapi.HistoryGapKind, namespaces ...string) catalogapi.Gaps {
	return catalogapi.Gaps{HistoryGaps: []catalogapi.HistoryGap{{Kind: kind, Namespaces: namespaces}}}
}

// gapEffect is how a gap affects a search with no match.
type gapEffect int

const (
	alwaysMissing gapEffect = iota
	missingUnlessInScope
	onlyANote
)

func (e gapEffect) answer(inScope bool) catalogapi.Answer {
	if e == onlyANote || (e == missingUnlessInScope && inScope) {
		return catalogapi.No
	}
	return catalogapi.NotCertain
}

var gapCases = []struct {
	name   string
	gaps   catalogapi.Gaps
	effect gapEffect
}{
	{
		name:   "an image with no SBOM",
		gaps:   catalogapi.Gaps{Unsearched: 1, UnsearchedImages: []catalogapi.Image{{ID: "app"}}},
		effect: alwaysMissing,
	},
	{name: "a time before the history", gaps: historyGap(catalogapi.GapBeforeHistory), effect: alwaysMissing},
	{name: "a stopped watcher", gaps: historyGap(catalogapi.GapWatcherStopped), effect: alwaysMissing},
	{name: "a suspended scan", gaps: historyGap(catalogapi.GapScanSuspended, "prod"), effect: alwaysMissing},
	{name: "a scan that was blocked", gaps: historyGap(catalogapi.GapScanBlocked, "prod"), effect: alwaysMissing},
	{name: "a later scan", gaps: historyGap(catalogapi.GapNotYetCovered, "prod"), effect: alwaysMissing},
	{name: "dropped history", gaps: historyGap(catalogapi.GapHistoryFull, "prod"), effect: alwaysMissing},
	{name: "an earlier namespace", gaps: historyGap(catalogapi.GapEarlierNamespace, "prod"), effect: alwaysMissing},
	{name: "no scan ever", gaps: historyGap(catalogapi.GapNotCovered, "prod"), effect: missingUnlessInScope},
	{name: "a selector then", gaps: historyGap(catalogapi.GapPartlyCovered, "prod"), effect: missingUnlessInScope},
	{name: "no list then", gaps: historyGap(catalogapi.GapNamespacesUnknown), effect: missingUnlessInScope},
	{name: "joined images", gaps: catalogapi.Gaps{Joined: true}, effect: onlyANote},
	{name: "a pod with no digest yet", gaps: catalogapi.Gaps{Unsearched: 1}, effect: alwaysMissing},
	{
		name:   "a CronJob that never ran",
		gaps:   catalogapi.Gaps{UnscannedWorkloads: []stocktake.WorkloadImage{{Image: "app"}}},
		effect: alwaysMissing,
	},
	{
		name:   "a workload that only names its image",
		gaps:   catalogapi.Gaps{UnconfirmedWorkloads: []stocktake.WorkloadImage{{Image: "app"}}},
		effect: alwaysMissing,
	},
	{name: "a moved tag", gaps: catalogapi.Gaps{MovedTags: make([]catalogapi.MovedTag, 1)}, effect: alwaysMissing},
	{name: "hidden namespaces", gaps: catalogapi.Gaps{VisibleNamespaces: []string{"prod"}}, effect: alwaysMissing},
	{
		name:   "a stale scan",
		gaps:   catalogapi.Gaps{BlockedScans: []string{"prod/scan"}, ScanProblems: scanProblem(kusari.ReasonStale)},
		effect: alwaysMissing,
	},
	{
		name:   "a kind that cannot be read",
		gaps:   catalogapi.Gaps{ScanProblems: scanProblem(kusari.WarningKindNotReadable)},
		effect: alwaysMissing,
	},
	{
		name:   "an unreadable database",
		gaps:   unreadableFile(catalogapi.Unreadable{Path: "/db", Database: true}, false),
		effect: alwaysMissing,
	},
	{
		name:   "an unreadable file with a similar name",
		gaps:   unreadableFile(catalogapi.Unreadable{Path: "/a.jar"}, true),
		effect: alwaysMissing,
	},
	{name: "too many unreadable files", gaps: unreadableFile(catalogapi.Unreadable{}, false), effect: alwaysMissing},
	{name: "a similar name", gaps: catalogapi.Gaps{Similar: []string{"log4j-core"}}, effect: alwaysMissing},
	{name: "an unknown licence", gaps: catalogapi.Gaps{UnknownLicenses: 1}, effect: alwaysMissing},

	{
		name:   "a namespace with no scan",
		gaps:   catalogapi.Gaps{UncoveredNamespaces: []string{"dev"}},
		effect: missingUnlessInScope,
	},
	{
		name:   "a partly covered namespace",
		gaps:   catalogapi.Gaps{PartlyCovered: []string{"dev"}},
		effect: missingUnlessInScope,
	},
	{name: "no list of namespaces", gaps: catalogapi.Gaps{NamespacesUnknown: true}, effect: missingUnlessInScope},

	{
		name:   "a target namespace that does not exist",
		gaps:   catalogapi.Gaps{ScanProblems: scanProblem(kusari.WarningNamespaceNotFound)},
		effect: onlyANote,
	},
	{name: "an unreadable archive", gaps: unreadableFile(catalogapi.Unreadable{Path: "/a.jar"}, false), effect: onlyANote},
	{name: "an image with no packages", gaps: catalogapi.Gaps{EmptyImages: []string{"app"}}, effect: onlyANote},
	{
		name:   "an image scanned by tag",
		gaps:   catalogapi.Gaps{ScannedByTag: []catalogapi.TagScan{{Image: "app"}}},
		effect: onlyANote,
	},
}

func TestEachGapAffectsTheVerdictAndIsReported(t *testing.T) {
	for _, tc := range gapCases {
		for _, inScope := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, inScope=%t", tc.name, inScope), func(t *testing.T) {
				gaps := tc.gaps
				gaps.Searched = 3
				gaps.InScope = inScope
				checkVerdict(t, gaps, tc.effect.answer(inScope))
			})
		}
	}
}

// checkVerdict checks the verdicts for a search with one gap, both without a match and with one.
func checkVerdict(t *testing.T, gaps catalogapi.Gaps, want catalogapi.Answer) {
	t.Helper()
	verdict := Decide(0, gaps)
	reasons := slices.Concat(verdict.Missing, verdict.Notes)
	if verdict.Answer != want || len(reasons) != 1 {
		t.Fatalf("got %+v, want the answer %q with one reason", verdict, want)
	}

	if found := Decide(1, gaps); found.Answer != catalogapi.Yes || !cmp.Equal(found.Missing, verdict.Missing) {
		t.Errorf("with a match, got %+v, want the answer yes and %+v missing", found, verdict.Missing)
	}

	reasonRow := "missing"
	if want == catalogapi.No {
		reasonRow = "note"
	}
	wantRows := []csvRow{
		{Row: "row", Verdict: "verdict", Detail: "detail"},
		{Row: "verdict", Verdict: string(want), Detail: verdict.Summary},
		{Row: reasonRow, Verdict: string(want), Detail: reasons[0].Message},
	}
	if diff := cmp.Diff(wantRows, csvRowsOf(t, verdict)); diff != "" {
		t.Errorf("CSV (-want +got):\n%s", diff)
	}
}

// csvRow holds the last three columns of the CSV.
type csvRow struct{ Row, Verdict, Detail string }

func csvRowsOf(t *testing.T, verdict catalogapi.Verdict) []csvRow {
	t.Helper()
	var out bytes.Buffer
	testenv.Check(t, WriteCSV(&out, &catalogapi.FindResult{Verdict: verdict}))

	var rows []csvRow
	for _, cells := range testenv.Must(csv.NewReader(&out).ReadAll())(t) {
		cells = cells[len(matchColumns):]
		rows = append(rows, csvRow{Row: cells[0], Verdict: cells[1], Detail: cells[2]})
	}
	return rows
}

// A field that is added to Gaps and forgotten in Decide would cause a wrong "no".
func TestEveryFieldOfGapsHasACase(t *testing.T) {
	notGaps := []string{"Namespace", "InScope", "Searched", "Time"}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[catalogapi.Gaps]()) {
		covered := slices.Contains(notGaps, field.Name)
		for _, tc := range gapCases {
			covered = covered || !reflect.ValueOf(tc.gaps).FieldByIndex(field.Index).IsZero()
		}
		if !covered {
			t.Errorf("no case sets %s", field.Name)
		}
	}
}

func TestSummaryStatesTheAnswer(t *testing.T) {
	tests := []struct {
		matches     int
		gaps        catalogapi.Gaps
		wantAnswer  catalogapi.Answer
		wantSummary string
	}{
		{gaps: catalogapi.Gaps{Searched: 412}, wantAnswer: catalogapi.No, wantSummary: "Not found in 412 images."},
		{
			gaps:        catalogapi.Gaps{Searched: 1, Namespace: "prod"},
			wantAnswer:  catalogapi.No,
			wantSummary: "Not found in 1 image in the namespace prod.",
		},
		{
			gaps:        catalogapi.Gaps{InScope: true, UncoveredNamespaces: []string{"dev"}},
			wantAnswer:  catalogapi.NotCertain,
			wantSummary: "Not certain. Searched 0 of 0 images, with no match.",
		},
		{
			matches:     1,
			gaps:        catalogapi.Gaps{Searched: 2, Namespace: "prod"},
			wantAnswer:  catalogapi.Yes,
			wantSummary: "Found in 1 image. Searched 2 of 2 images in the namespace prod.",
		},
		{
			matches:     2,
			gaps:        catalogapi.Gaps{Searched: 4, Unsearched: 3},
			wantAnswer:  catalogapi.Yes,
			wantSummary: "Found in 2 images, and there may be more. Searched 4 of 7 images.",
		},
	}
	for _, tc := range tests {
		t.Run(tc.wantSummary, func(t *testing.T) {
			got := Decide(tc.matches, tc.gaps)
			if got.Answer != tc.wantAnswer || got.Summary != tc.wantSummary {
				t.Errorf("got %q and %q, want %q and %q", got.Answer, got.Summary, tc.wantAnswer, tc.wantSummary)
			}
		})
	}
}

func TestTruncateReasonsKeepsEveryKind(t *testing.T) {
	reasons := []catalogapi.Reason{
		{Kind: "a", Message: "1"},
		{Kind: "a", Message: "2"},
		{Kind: "a", Message: "3"},
		{Kind: "a", Message: "4"},
		{Kind: "b", Message: "5"},
	}
	want := []catalogapi.Reason{
		{Kind: "a", Message: "1"},
		{Kind: "a", Message: "2"},
		{Kind: "a", Message: "And 2 more like that, which -o wide lists."},
		{Kind: "b", Message: "5"},
	}
	if diff := cmp.Diff(want, TruncateReasons(reasons, 2, "-o wide")); diff != "" {
		t.Errorf("reasons (-want +got):\n%s", diff)
	}
}
