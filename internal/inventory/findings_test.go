package inventory

import (
	"bytes"
	"encoding/csv"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func TestTheSummaryCountsOnlyMatchedImagesAsSearched(t *testing.T) {
	database := &catalogapi.VulnerabilityDatabase{ID: "1"}
	waiting := []catalogapi.MatchGap{
		{Kind: catalogapi.GapNotMatched, Message: "Wait.", Images: []string{"a", "b", "c", "d"}},
	}
	for _, tc := range []struct {
		result catalogapi.FindingsResult
		want   []string
	}{
		{
			catalogapi.FindingsResult{Matching: catalogapi.Matching{Problem: "It is off."}},
			[]string{"Not certain. Searched 0 of 5 images, with no match.", "There is no vulnerability database: It is off."},
		},
		{
			catalogapi.FindingsResult{Matching: catalogapi.Matching{Database: database, Gaps: waiting}},
			[]string{"Not certain. Searched 1 of 5 images, with no match.", "a, b, c and 1 more: Wait."},
		},
		{
			catalogapi.FindingsResult{FromRecord: true, Excepted: 2},
			[]string{"Not found in 5 images. Exceptions cover 2 findings."},
		},
	} {
		tc.result.Searched = 5
		verdict := DecideFindings(0, &tc.result)
		got := []string{verdict.Summary}
		for _, reason := range verdict.Missing {
			got = append(got, reason.Message)
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("unexpected verdict (-want +got):\n%s", diff)
		}
	}
}

func TestFindingsCSVMarksExceptedRowsAndCarriesTheVerdict(t *testing.T) {
	in := func(namespace string) catalogapi.Workload {
		return catalogapi.Workload{Workload: stocktake.Workload{Namespace: namespace, Owner: "@team\x1b"}}
	}
	result := &catalogapi.FindingsResult{
		Verdict:       catalogapi.Verdict{Answer: catalogapi.Yes, Missing: []catalogapi.Reason{{}}},
		Findings:      []catalogapi.Finding{{In: []catalogapi.Occurrence{{ExceptedIn: map[string]int{"prod": 0}}}}},
		Advisories:    []catalogapi.Advisory{{ID: "A-1"}},
		Images:        []catalogapi.Image{{Workloads: []catalogapi.Workload{in("dev"), in("prod")}}},
		Exceptions:    []catalogapi.Exception{{ID: "prod/accepted"}},
		ListsExcepted: true,
	}
	var buffer bytes.Buffer
	testenv.Check(t, WriteFindingsCSV(&buffer, result))

	lines := testenv.Must(csv.NewReader(&buffer).ReadAll())(t)
	var got [][]string
	for _, line := range lines[1:] {
		var cells []string
		for _, column := range []string{"row", "verdict", "namespace", "owner", "exception", "first_seen"} {
			cells = append(cells, line[slices.Index(lines[0], column)])
		}
		got = append(got, cells)
	}
	want := [][]string{
		{"match", "yes", "dev", `'@team\x1b`, "", ""},
		{"excepted", "yes", "prod", `'@team\x1b`, "prod/accepted", ""},
		{"verdict", "yes", "", "", "", ""},
		{"missing", "yes", "", "", "", ""},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("unexpected rows (-want +got):\n%s", diff)
	}
}
