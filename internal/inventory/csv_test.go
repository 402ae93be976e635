package inventory

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func TestCSVAboutThePastOnlyAddsColumnsAtTheEnd(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, 3, n, 1, 0, 0, 0, time.FixedZone("CET", 3600)) }
	images := []catalogapi.Image{{Workloads: []catalogapi.Workload{
		{Period: &catalogapi.Period{From: day(2), To: day(3), EndUnknown: true}, NamespaceDeleted: true},
		{Period: &catalogapi.Period{From: day(4), Intermittent: true}, EarlierImages: 2},
	}}}
	verdict := catalogapi.Verdict{Answer: catalogapi.Yes, Notes: []catalogapi.Reason{{Message: "A note."}}}
	writers := map[string]func(*bytes.Buffer, catalogapi.Gaps) error{
		"find": func(out *bytes.Buffer, gaps catalogapi.Gaps) error {
			matches := []catalogapi.Match{{Images: []int{0}}}
			return WriteCSV(out, &catalogapi.FindResult{Verdict: verdict, Matches: matches, Images: images, Gaps: gaps})
		},
		"findings": func(out *bytes.Buffer, gaps catalogapi.Gaps) error {
			return WriteFindingsCSV(out, &catalogapi.FindingsResult{
				Verdict: verdict, Images: images, Gaps: gaps, Advisories: []catalogapi.Advisory{{ID: "A-1"}},
				Findings: []catalogapi.Finding{{In: []catalogapi.Occurrence{{}}}},
			})
		},
	}
	added := []string{
		"from,to,end_unknown,intermittent,earlier_images,namespace_deleted",
		"2026-03-02T00:00:00Z,2026-03-03T00:00:00Z,true,false,0,true",
		"2026-03-04T00:00:00Z,,false,true,2,false",
		"2026-03-01T00:00:00Z,2026-03-09T00:00:00Z,,,,",
		",,,,,",
	}
	for name, write := range writers {
		var present, past bytes.Buffer
		testenv.Check(t, write(&present, catalogapi.Gaps{}))
		testenv.Check(t, write(&past, catalogapi.Gaps{Time: &catalogapi.TimeRange{From: day(1), To: day(9)}}))

		want := testenv.Must(csv.NewReader(&present).ReadAll())(t)
		for i := range want {
			want[i] = append(want[i], strings.Split(added[i], ",")...)
		}
		if diff := cmp.Diff(want, testenv.Must(csv.NewReader(&past).ReadAll())(t)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
