package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// TestMain sets a local zone that differs from the catalog's UTC.
func TestMain(m *testing.M) {
	time.Local = time.FixedZone("CET", 3600)
	os.Exit(m.Run())
}

// march returns noon of a day in the local zone, or the zero time for day 0.
func march(day int) time.Time {
	if day == 0 {
		return time.Time{}
	}
	return time.Date(2025, time.March, day, 11, 0, 0, 0, time.UTC)
}

func days(from, to int) catalogapi.Period { return catalogapi.Period{From: march(from), To: march(to)} }

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		absent, negated := strings.CutPrefix(part, "!")
		if strings.Contains(collapseSpaces(text), absent) == negated {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// pastLog4Shell has two windows of one workload, of which the first ends in a gap.
func pastLog4Shell() *catalogapi.FindingsResult {
	result := log4Shell()
	result.Time = &catalogapi.TimeRange{From: march(1), To: march(20)}
	result.Matching.Database.Built = metav1.NewTime(march(19))
	result.Images, result.Findings[0].In = nil, []catalogapi.Occurrence{{Image: 0}, {Image: 1}}
	for _, period := range []catalogapi.Period{{From: march(2), To: march(4), EndUnknown: true}, days(6, 7)} {
		workload := workloadOf("prod", "shop", "payments")
		workload.Containers, workload.Period = []string{"app"}, &period
		result.Images = append(result.Images,
			catalogapi.Image{Refs: []string{"shop:1"}, Workloads: []catalogapi.Workload{workload}})
		result.Windows = append(result.Windows, catalogapi.Window{
			Namespace: "prod", Workload: "Deployment/shop", Containers: workload.Containers, Owners: []string{"payments"},
			Period: period, FirstKnown: march(3), Packages: []string{"log4j-core@2.14.1"}, FixedIn: []string{"2.15.0"},
			ImageCount: 1, FirstImage: "shop:1@sha256:ab", LastImage: "shop:1@sha256:ab",
		})
	}
	return result
}

func TestATimeIsReadInTheLocalZoneAndSentInUTC(t *testing.T) {
	for args, want := range map[string]string{
		"find log --at 2025-03-03T14:30": "find?at=2025-03-03T13:30:00Z&package=log",
		"find CVE-2021-44228 --at 2025-03-03": "affected?advisory=CVE-2021-44228" +
			"&since=2025-03-02T23:00:00Z&until=2025-03-03T22:59:59Z",
		"affected CVE-2021-44228 --since 2025-03-03":  "affected?advisory=CVE-2021-44228&since=2025-03-02T23:00:00Z",
		"vulns --since 2025-03-03 --until 2025-03-04": "vulns?since=2025-03-02T23:00:00Z&until=2025-03-04T22:59:59Z",
	} {
		catalog := answering(pastLog4Shell())
		code, _, stderr := catalog.run(t, "", strings.Fields(args)...)
		if got := strings.ReplaceAll(catalog.request, "%3A", ":"); code != exitYes || got != "GET /api/v1/"+want {
			t.Errorf("%s: got %v after %s, want %s\n%s", args, code, got, want, stderr)
		}
	}
}

func TestEveryFormatSaysWhichTimeWasUnderstood(t *testing.T) {
	for _, format := range []string{"wide", "json", "yaml", "csv", "sarif", "cyclonedx", "markdown"} {
		_, _, stderr := answering(pastLog4Shell()).run(t, "", "affected", "CVE-2021-44228", "--since=9d", "-o", format)
		expectParts(t, stderr, "Time: from 2025-03-01 12:00:00 +01:00 to 2025-03-20 12:00:00 +01:00 (CET).")
	}
}

func TestACatalogThatIgnoresTheTimeIsAnError(t *testing.T) {
	no := verdictOf(catalogapi.No)
	catalog := answering(no)
	catalog.answers["history"], catalog.answers["history/images"] = no, no
	for _, args := range []string{
		"find log -o json", "affected CVE-2021-44228", "vulns", "get app:1", "history deploy/a", "diff app:1", "diff a b",
	} {
		code, stdout, stderr := catalog.run(t, "", strings.Fields(args+" --at 1d")...)
		if code != exitError || stdout != "" || !strings.Contains(stderr, "ignored the time") {
			t.Errorf("%s: got %v, %q and %q", args, code, stdout, stderr)
		}
	}
}

func TestTablesAboutThePast(t *testing.T) {
	findings := pastLog4Shell()
	running := workloadOf("old", "job", "")
	running.Containers, running.NamespaceDeleted, running.EarlierImages = []string{"app"}, true, 2
	running.Period = &catalogapi.Period{From: march(5), Intermittent: true}
	found := catalogapi.FindResult{
		Verdict: findings.Verdict, Gaps: findings.Gaps,
		Matches: []catalogapi.Match{{Package: catalogapi.Package{Name: "log", Version: "1"}, Images: []int{0, 1}}},
		Images:  []catalogapi.Image{findings.Images[0], {Refs: []string{"job:3"}, Workloads: []catalogapi.Workload{running}}},
	}
	catalog := answering(findings)
	catalog.answers["find"] = found

	const window = "prod Deployment/shop app payments log4j-core@2.14.1 "
	for args, want := range map[string][]string{
		"find log": {
			"PACKAGE VERSION MATCH IMAGE NAMESPACE WORKLOAD CONTAINER FROM TO PATH OWNER",
			"log 1 - shop:1 prod Deployment/shop app 2025-03-02 12:00:00 2025-03-04 12:00:00 or later - payments",
			"log 1 - job:3 (and 2 earlier) old (deleted) Deployment/job app 2025-03-05 12:00:00 " +
				"still running (intermittent) - -",
		},
		"affected CVE-2021-44228": {
			"NAMESPACE WORKLOAD CONTAINERS OWNER PACKAGES FIRST RAN FIRST KNOWN STOPPED DURATION",
			window + "2025-03-02 12:00:00 2025-03-03 12:00:00 2025-03-04 12:00:00 or later at least 2d",
			window + "2025-03-06 12:00:00 2025-03-03 12:00:00 2025-03-07 12:00:00 24h",
		},
		"vulns": {
			"ADVISORY SEVERITY KEV EPSS PACKAGE INSTALLED FIXED WORKLOADS OWNERS FROM TO",
			"CVE-2021-44228 High yes 94.4% log4j-core 2.14.1 2.15.0 prod/Deployment/shop payments " +
				"2025-03-02 12:00:00 2025-03-07 12:00:00 or later (intermittent)",
		},
	} {
		_, stdout, _ := catalog.run(t, "", strings.Fields(args+" --since 9d")...)
		if diff := cmp.Diff(want, linesOf(stdout)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", args, diff)
		}
	}

	_, stdout, _ := catalog.run(t, "", "vulns", "--since=9d", "-o", "wide")
	expectParts(t, stdout, "!RUNNING", "FROM TO FIRST SEEN", "2025-03-06 12:00:00 2025-03-07 12:00:00")
}

func TestJSONAboutThePastHasWindowsAndPeriods(t *testing.T) {
	answer := pastLog4Shell()
	_, stdout, _ := answering(answer).run(t, "", "affected", "CVE-2021-44228", "--since=9d", "-o", "json")
	var got findingsOutput
	testenv.Check(t, json.Unmarshal([]byte(stdout), &got))
	if diff := cmp.Diff(answer.Windows, got.Windows); diff != "" || !got.Results[0].Period.EndUnknown {
		t.Errorf("%s\n%s", diff, stdout)
	}

	answer.Windows, answer.Findings = nil, nil
	_, stdout, _ = answering(answer).run(t, "", "affected", "CVE-2021-44228", "--since=9d", "-o", "json")
	expectParts(t, stdout, `"windows": []`)
}
