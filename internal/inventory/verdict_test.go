package inventory

import (
	"encoding/csv"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func problem(reason string) []catalogapi.ScanProblem {
	return []catalogapi.ScanProblem{{Scan: "a/it", Warning: kusari.Warning{Reason: reason}}}
}

var gapCases = map[string]struct {
	gaps catalogapi.Gaps
	// want is the answer with no match, and inScope that with --in-scope.
	want, inScope catalogapi.Answer
}{
	"an image with no SBOM":           {catalogapi.Gaps{Unsearched: 1, UnsearchedImages: []catalogapi.Image{{ID: "it"}}}, catalogapi.NotCertain, catalogapi.NotCertain},
	"a pod with no digest yet":        {catalogapi.Gaps{Unsearched: 1}, catalogapi.NotCertain, catalogapi.NotCertain},
	"a CronJob that never ran":        {catalogapi.Gaps{UnscannedWorkloads: []stocktake.WorkloadImage{{Image: "it"}}}, catalogapi.NotCertain, catalogapi.NotCertain},
	"a stale scan":                    {catalogapi.Gaps{BlockedScans: []string{"a/it"}, ScanProblems: problem(kusari.ReasonStale)}, catalogapi.NotCertain, catalogapi.NotCertain},
	"a kind that cannot be read":      {catalogapi.Gaps{ScanProblems: problem(kusari.WarningKindNotReadable)}, catalogapi.NotCertain, catalogapi.NotCertain},
	"an unreadable database":          {catalogapi.Gaps{UnreadableFiles: []catalogapi.UnreadableFile{{Unreadable: sbom.Unreadable{Path: "it", Database: true}}}}, catalogapi.NotCertain, catalogapi.NotCertain},
	"an unreadable file of that name": {catalogapi.Gaps{UnreadableFiles: []catalogapi.UnreadableFile{{Unreadable: sbom.Unreadable{Path: "it"}, Similar: true}}}, catalogapi.NotCertain, catalogapi.NotCertain},
	"a similar name":                  {catalogapi.Gaps{Similar: []string{"it"}}, catalogapi.NotCertain, catalogapi.NotCertain},
	"an unknown licence":              {catalogapi.Gaps{UnknownLicenses: 1}, catalogapi.NotCertain, catalogapi.NotCertain},
	"a namespace with no scan":        {catalogapi.Gaps{UncoveredNamespaces: []string{"it"}}, catalogapi.NotCertain, catalogapi.No},
	"one that is covered in part":     {catalogapi.Gaps{PartlyCovered: []string{"it"}}, catalogapi.NotCertain, catalogapi.No},
	"namespaces that are not listed":  {catalogapi.Gaps{NamespacesUnknown: true}, catalogapi.NotCertain, catalogapi.No},
	"a target that does not exist":    {catalogapi.Gaps{ScanProblems: problem(kusari.WarningNamespaceNotFound)}, catalogapi.No, catalogapi.No},
	"an unreadable archive":           {catalogapi.Gaps{UnreadableFiles: []catalogapi.UnreadableFile{{Unreadable: sbom.Unreadable{Path: "it"}}}}, catalogapi.No, catalogapi.No},
	"too many to list":                {catalogapi.Gaps{UnreadableFiles: []catalogapi.UnreadableFile{{Image: "it"}}}, catalogapi.NotCertain, catalogapi.NotCertain},
	"an image with no packages":       {catalogapi.Gaps{EmptyImages: []string{"it"}}, catalogapi.No, catalogapi.No},
	"an image scanned by tag":         {catalogapi.Gaps{ScannedByTag: []catalogapi.TagScan{{Image: "it"}}}, catalogapi.No, catalogapi.No},
}

func TestNoIsEarnedAndEveryGapIsNamedInEveryFormat(t *testing.T) {
	for name, c := range gapCases {
		c.gaps.Searched = 3
		for inScope, want := range map[bool]catalogapi.Answer{false: c.want, true: c.inScope} {
			c.gaps.InScope = inScope
			verdict := Decide(0, c.gaps)
			reasons := append(verdict.Missing, verdict.Notes...)
			if verdict.Answer != want || len(reasons) != 1 || (len(verdict.Missing) == 0) != (want == catalogapi.No) {
				t.Fatalf("%s, in scope %t: %+v", name, inScope, verdict)
			}
			if found := Decide(1, c.gaps); found.Answer != catalogapi.Yes || !reflect.DeepEqual(found.Missing, verdict.Missing) {
				t.Errorf("%s, with a match: %+v", name, found)
			}
			var out strings.Builder
			testenv.Check(t, WriteCSV(&out, &catalogapi.FindResult{Verdict: verdict}))
			rows := testenv.Must(csv.NewReader(strings.NewReader(out.String())).ReadAll())(t)
			if last := len(csvHeader) - 1; len(rows) != 3 || rows[1][last-1] != string(want) || rows[1][last] != verdict.Summary || !strings.HasSuffix(rows[2][last], reasons[0].Message) {
				t.Errorf("%s: the CSV is %s", name, &out)
			}
		}
	}
	if verdict := Decide(0, catalogapi.Gaps{Searched: 412}); verdict.Answer != catalogapi.No || verdict.Summary != "Not found in 412 images." {
		t.Errorf("with no gap: %+v", verdict)
	}
	if verdict := Decide(0, catalogapi.Gaps{InScope: true, UncoveredNamespaces: []string{"a"}}); verdict.Answer != catalogapi.NotCertain {
		t.Errorf("with nothing searched: %+v", verdict)
	}
}

// A field that is added to Gaps and forgotten in Decide would be a wrong all-clear.
func TestEveryKindOfGapHasACase(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[catalogapi.Gaps]()) {
		covered := field.Name == "Namespace" || field.Name == "InScope" || field.Name == "Searched"
		for _, c := range gapCases {
			covered = covered || !reflect.ValueOf(c.gaps).FieldByIndex(field.Index).IsZero()
		}
		if !covered {
			t.Errorf("no case sets %s", field.Name)
		}
	}
}

func TestAbridgeKeepsEveryKind(t *testing.T) {
	got := fmt.Sprint(TruncateReasons([]catalogapi.Reason{{"a", "1"}, {"a", "2"}, {"a", "3"}, {"a", "4"}, {"b", "5"}}, 2, "this"))
	if want := "[{a 1} {a 2} {a And 2 more like that, which this lists.} {b 5}]"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestCoverageDoesNotMixAnOlderStatusWithNewerImageScans(t *testing.T) {
	var scan kusari.NamespaceScan
	scan.Status.Images = &kusari.ImageCounts{Total: 2, Scanned: 2} // the old pod's image has left since
	scanned := catalogapi.Image{ID: "new", InScope: true, SBOM: &stocktake.SBOM{}}
	if summary := ScanOf(&scan, []catalogapi.Image{scanned}, ""); summary.Percent() != 100 || summary.Waiting != 0 {
		t.Errorf("got %+v", summary)
	}
	scan.Status.UnlistedImages = 1
	if summary := ScanOf(&scan, []catalogapi.Image{scanned, {ID: "next", InScope: true}}, ""); summary.Images != 3 || summary.Waiting != 2 {
		t.Errorf("got %+v", summary)
	}
}

func TestAStatusOfAnEarlierSpecPassesNoGate(t *testing.T) {
	var scan kusari.NamespaceScan
	scan.Generation, scan.Status.ObservedGeneration = 2, 1
	scan.Status.Conditions = []kusari.Condition{{Type: kusari.ConditionReady, Reason: kusari.ReasonScanCompleted}}
	if summary := ScanOf(&scan, nil, ""); !summary.Blocked || summary.Reason != kusari.ReasonNotYetReconciled {
		t.Errorf("got %+v", summary)
	}
}
