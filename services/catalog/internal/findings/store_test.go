package findings

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

func TestAResultIsReadBackWholeAfterARestart(t *testing.T) {
	want := vuln.Result{
		Findings: []vuln.Finding{{
			Advisory: &catalogapi.Advisory{
				ID: "GHSA-a", Source: "github", Aliases: []string{"CVE-1"}, Description: "text", URL: "https://a.test",
				Severity: catalogapi.SeverityCritical, CVSS: 10, EPSS: 0.9, KnownExploited: true, Risk: 99,
			},
			Package: catalogapi.Package{Name: "log4j", Version: "2", PURL: "pkg:maven/a/log4j@2", Path: "/a.jar"},
			Fix:     catalogapi.Fix{State: catalogapi.FixAvailable, Versions: []string{"3"}},
			Layer:   "top",
		}},
		Gaps:   []catalogapi.MatchGap{{Kind: catalogapi.GapEndOfLife, Message: "old"}},
		Layers: []string{"base", "top"},
	}
	f := newFixture(t, "a")
	f.putResult("one", "a", &want)
	f.restart()

	report := f.report("a")
	got := vuln.Result{Gaps: report.Gaps, Layers: report.Layers}
	for _, e := range report.Entries {
		got.Findings = append(got.Findings,
			vuln.Finding{Advisory: e.Advisory.Record(), Package: *e.Package, Fix: e.Fix, Layer: report.Layer(e)})
	}
	expectEqual(t, "the result", want, got)
	expectEqual(t, "what is pending", nil, f.Pending("one", 9))
}

func TestAnAdvisoryIsFoundByAnyNameInAnyCase(t *testing.T) {
	f := newFixture(t, "a")
	f.put("one", "a", finding("CVE-2", "other"))
	expectEqual(t, "the advisories of an unknown name", 0, len(f.Snapshot().Named("CVE-1")))
	f.put("two", "a", finding("GHSA-a", "jar", "CVE-1"), finding("GHSA-a", "war", "CVE-1"),
		finding("CVE-1", "deb", "cve-1"), finding("CVE-2", "other"))

	for name, want := range map[string][]string{"cve-1": {"deb", "jar", "war"}, "ghsa-A": {"jar", "war"}} {
		var got []string
		for entry := range f.report("a").Matching(f.Snapshot().Named(name)) {
			got = append(got, entry.Package.Name)
		}
		slices.Sort(got)
		expectEqual(t, "the packages of "+name, want, got)
	}
}

func TestANewDatabaseWritesOnlyWhatItChanges(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.put("one", "a", finding("CVE-1", "zlib"))
	f.put("one", "b", finding("CVE-1", "zlib"))
	if f.report("a").Entries[0].Finding != f.report("b").Entries[0].Finding || len(f.db.lastChange.Findings) > 0 {
		t.Error("the second SBOM does not share the finding")
	}

	f.restart()
	f.put("two", "a", finding("CVE-1", "zlib"))
	want := storage.FindingsChange{Reports: []storage.Report{{Checksum: "a", DatabaseID: "two"}}}
	expectEqual(t, "the change", want, f.db.lastChange)

	rescored := finding("CVE-1", "zlib")
	rescored.Advisory.EPSS = 0.5
	f.put("two", "a", rescored)
	want.Advisories = f.db.lastChange.Advisories[:1]
	expectEqual(t, "the change after a new score", want, f.db.lastChange)
	expectEqual(t, "the score", 0.5, f.report("a").Entries[0].Advisory.Record().EPSS)
	f.restart()
	expectEqual(t, "the stored score", 0.5, f.report("a").Entries[0].Advisory.Record().EPSS)
}

func TestAnSBOMIsPendingUntilItHasAResultForTheDatabase(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	f.put("one", "a", finding("CVE-1", "zlib"))
	f.put("two", "b", finding("CVE-1", "zlib"))
	f.put("two", "not indexed")
	expectEqual(t, "what is pending", []string{"c", "a"}, f.Pending("two", 9))
	expectEqual(t, "what is pending first", []string{"c"}, f.Pending("two", 1))
	if _, ok := f.Snapshot().Of("not indexed"); ok {
		t.Error("an SBOM that is not indexed has a report")
	}

	changed := f.Changed()
	testenv.Check(t, f.Invalidate(t.Context(), "b"))
	select {
	case <-changed:
	default:
		t.Error("Changed has not fired")
	}
	f.restart()
	expectEqual(t, "what is pending after Invalidate", []string{"c", "a", "b"}, f.Pending("two", 9))
	f.expect("b", "CVE-1 in zlib since day 0")
}

func TestAFailedMatchRemovesNoFinding(t *testing.T) {
	f := newFixture(t, "a")
	f.put("one", "a", finding("CVE-1", "zlib"), finding("CVE-2", "curl"))
	f.setDay(1)
	f.putResult("two", "a", &vuln.Result{
		Findings: []vuln.Finding{finding("CVE-2", "curl", "GHSA-new"), finding("CVE-3", "curl")},
		Gaps:     []catalogapi.MatchGap{{Kind: catalogapi.GapMatcherError}},
	})
	f.expect("a", "CVE-1 in zlib since day 0", "CVE-2 in curl since day 0", "CVE-3 in curl since day 1")

	f.put("three", "a")
	f.expect("a")
}

func TestAFailedMatchIsTriedAgainLessAndLessOften(t *testing.T) {
	f := newFixture(t, "a")
	failure := &vuln.Result{Gaps: []catalogapi.MatchGap{{Kind: catalogapi.GapMatcherError}}}
	for _, delay := range []time.Duration{30 * time.Minute, time.Hour, 2 * time.Hour} {
		f.putResult("one", "a", failure)
		f.now.SetTime(f.now.Now().Add(delay - time.Second))
		expectEqual(t, "what is pending too early", nil, f.Pending("one", 9))
		expectEqual(t, "the unmatched SBOMs", 1, f.CountUnmatched("one"))
		f.now.SetTime(f.now.Now().Add(time.Second))
		expectEqual(t, "what is pending", []string{"a"}, f.Pending("one", 9))
	}

	f.put("one", "a")
	expectEqual(t, "what is pending after a success", nil, f.Pending("one", 9))
	expectEqual(t, "the unmatched SBOMs after a success", 0, f.CountUnmatched("one"))
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	f := newFixture(t, "a")
	results := map[string]*vuln.Result{"a": {Findings: []vuln.Finding{finding("CVE-1", "zlib")}}}
	f.db.full = true
	if err := f.Put(t.Context(), "one", results); !errors.Is(err, storage.ErrFull) {
		t.Fatalf("got %v, want ErrFull", err)
	}
	expectEqual(t, "what is pending", []string{"a"}, f.Pending("one", 9))

	f.db.full = false
	testenv.Check(t, f.Put(t.Context(), "one", results))
	f.restart()
	f.expect("a", "CVE-1 in zlib since day 0")
}

func TestAMalformedResultIsRefused(t *testing.T) {
	f := newFixture(t, "a")
	for _, result := range []*vuln.Result{nil, {Findings: []vuln.Finding{{}}}} {
		err := f.Put(t.Context(), "one", map[string]*vuln.Result{"a": result})
		if err == nil || !strings.Contains(err.Error(), `the result for "a"`) {
			t.Errorf("got %v, want an error that names the SBOM", err)
		}
	}
}

func TestPruningRemovesWhatOnlyTheDepartedSBOMsHad(t *testing.T) {
	f := newFixture(t, "stays", "leaves")
	f.put("one", "stays", finding("CVE-1", "zlib"), finding("CVE-3", "withdrawn"))
	f.put("two", "stays", finding("CVE-1", "zlib"))
	f.put("two", "leaves", finding("CVE-1", "zlib"), finding("CVE-1", "curl"), finding("CVE-2", "curl"))
	before := f.Snapshot()
	f.keepOnly("stays")
	expectEqual(t, "the advisories of an earlier snapshot", 1, len(before.Named("CVE-2")))

	for range 2 {
		d := f.distinct
		counts := []int{len(f.Snapshot().reports), len(d.advisories), len(d.findings), len(d.packages)}
		expectEqual(t, "the reports, advisories, findings and packages", []int{1, 1, 1, 1}, counts)
		f.expect("stays", "CVE-1 in zlib since day 0")
		f.restart()
	}
}

func TestAnSBOMWhoseRowsCannotBeDecodedIsMatchedAgain(t *testing.T) {
	damages := map[string]func(*storage.FindingsChange){
		"an advisory":     func(c *storage.FindingsChange) { c.Advisories[0].Data = []byte("{") },
		"a finding":       func(c *storage.FindingsChange) { c.Findings[0].Data = []byte("{}") },
		"a cut report":    func(c *storage.FindingsChange) { c.Reports[0].Data = c.Reports[0].Data[:9] },
		"a report's JSON": func(c *storage.FindingsChange) { c.Reports[0].Data = append(c.Reports[0].Data[:20], "{}"...) },
	}
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "a")
			f.put("one", "a", finding("CVE-1", "zlib"))
			damage(&f.db.lastChange)
			testenv.Check(t, f.db.ChangeFindings(t.Context(), f.db.lastChange))

			f.restart()
			expectEqual(t, "what is pending", []string{"a"}, f.Pending("one", 9))
			f.setDay(1)
			f.put("one", "a", finding("CVE-1", "zlib"))
			f.restart()
			f.expect("a", "CVE-1 in zlib since day 0")
		})
	}
}
