package matchapi

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func roundTrip(t *testing.T, results map[string]*vuln.Result) *Batch {
	t.Helper()
	var body bytes.Buffer
	testenv.Check(t, Encode(&body, Pack("db", results)))
	var batch Batch
	testenv.Check(t, Decode(&body, &batch))
	return &batch
}

func TestABatchListsEachDistinctAdvisoryOnce(t *testing.T) {
	finding := func(name string, severity catalogapi.Severity) vuln.Finding {
		return vuln.Finding{
			Advisory: &catalogapi.Advisory{ID: "CVE-1", Aliases: []string{"GHSA-1"}, Severity: severity, EPSS: 0.99999},
			Package:  catalogapi.Package{Name: name, Version: "1", PURL: "pkg:npm/a@1", Path: "/a"},
			Fix:      catalogapi.Fix{State: catalogapi.FixAvailable, Versions: []string{"2"}},
			Layer:    "sha256:1",
		}
	}
	want := map[string]*vuln.Result{
		"first":  {Findings: []vuln.Finding{finding("a", "High"), finding("b", "High")}, Layers: []string{"sha256:1"}},
		"second": {Findings: []vuln.Finding{finding("a", "High"), finding("c", "Low")}},
		"clean":  {},
		"failed": Failure("It failed."),
	}

	batch := roundTrip(t, want)
	if len(batch.Advisories) != 2 {
		t.Errorf("the batch has %d advisories, want one for each severity", len(batch.Advisories))
	}
	if diff := cmp.Diff(want, testenv.Must(batch.Unpack())(t), cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func TestAPathThatIsNotUTF8DoesNotFailItsBatch(t *testing.T) {
	finding := vuln.Finding{Advisory: &catalogapi.Advisory{ID: "CVE-1"}, Package: catalogapi.Package{Path: "/a\xff"}}
	results := testenv.Must(roundTrip(t, map[string]*vuln.Result{"a": {Findings: []vuln.Finding{finding}}}).Unpack())(t)
	if got := results["a"].Findings[0].Package.Path; got != "/a\uFFFD" {
		t.Errorf("got the path %q", got)
	}
}

func TestAFindingWithoutItsAdvisoryIsRefused(t *testing.T) {
	for advisory, index := range map[string]string{`{"id":"a"}`: "-1", `{"id":"b"}`: "1", `null`: "0", `{}`: "0"} {
		var batch Batch
		body := `{"advisories":[` + advisory + `],"results":{"a":{"findings":[{"advisory":` + index + `}]}}}`
		testenv.Check(t, Decode(strings.NewReader(body), &batch))
		if _, err := batch.Unpack(); err == nil {
			t.Errorf("%s was accepted", body)
		}
	}
}

func TestATokenNeedsTheWholeSigningKey(t *testing.T) {
	key := []byte("0123456789abcdef")
	if !IsToken(string(token(key)), key) || IsToken(string(token(key)), []byte("0123456789abcdeF")) {
		t.Error("a token must be valid for its own key, and for no other")
	}
	if IsToken(string(token(nil)), nil) {
		t.Error("anyone can compute the token of an empty key")
	}
}
