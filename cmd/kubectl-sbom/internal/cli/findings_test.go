package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// stubCatalog stands in for the catalog. It answers each route with a fixed value, and records the last request.
type stubCatalog struct {
	answers map[string]any
	request string
}

func answering(answer any) *stubCatalog {
	return &stubCatalog{answers: map[string]any{"affected": answer, "vulns": answer, "fixes": answer, "find": answer}}
}

func (s *stubCatalog) run(t *testing.T, stdin string, args ...string) (code exitCode, stdout, stderr string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.request = strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.URL, body))
		_ = json.NewEncoder(w).Encode(s.answers[strings.TrimPrefix(r.URL.Path, "/api/v1/")])
	}))
	defer server.Close()
	return runAgainst(t, server, stdin, args...)
}

// runAgainst runs the plugin with one server for both the API server and the catalog.
func runAgainst(t *testing.T, server *httptest.Server, stdin string, args ...string) (exitCode, string, string) {
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	args = append([]string{"kubectl-sbom", "--server", server.URL, "--catalog", server.URL}, args...)
	var out, errOut bytes.Buffer
	status := Execute(t.Context(), args, strings.NewReader(stdin), &out, &errOut)
	return exitCode(status), out.String(), errOut.String()
}

func workloadOf(namespace, name, owner string) catalogapi.Workload {
	return catalogapi.Workload{Workload: stocktake.Workload{
		Namespace: namespace, Kind: "Deployment", Name: name, Owner: owner, Containers: []string{"app", "init"},
	}}
}

// log4Shell has one finding in an image that three workloads run. It is excepted in the namespace lab.
func log4Shell() *catalogapi.FindingsResult {
	result := &catalogapi.FindingsResult{
		Advisories: []catalogapi.Advisory{{
			ID: "GHSA-jfh8-c2jp-5v3q", Aliases: []string{"CVE-2021-44228"},
			Severity: catalogapi.SeverityHigh, EPSS: 0.944, KnownExploited: true,
		}},
		Findings: []catalogapi.Finding{{
			Package: catalogapi.Package{Name: "log4j-core", Version: "2.14.1", Path: "/app/log4j.jar"},
			Fix:     catalogapi.Fix{State: catalogapi.FixAvailable, Versions: []string{"2.15.0"}},
			In:      []catalogapi.Occurrence{{ExceptedIn: map[string]int{"lab": 0}}},
		}},
		Images: []catalogapi.Image{{Refs: []string{"reg.test/shop:1"}, Workloads: []catalogapi.Workload{
			workloadOf("prod", "shop", "payments"), workloadOf("dev", "shop", ""), workloadOf("lab", "toy", "labs"),
		}}},
		Exceptions: []catalogapi.Exception{{
			ID: "lab/unused",
			VulnerabilityExceptionSpec: stocktake.VulnerabilityExceptionSpec{
				Advisory: "CVE-2021-44228", Status: stocktake.VEXNotAffected, Statement: "It logs nothing.",
				ExpiresAt: metav1.NewTime(time.Now().Add(1000 * time.Hour)),
			},
		}},
		Excepted: 1,
		Matching: catalogapi.Matching{Database: &catalogapi.VulnerabilityDatabase{}},
		Gaps:     catalogapi.Gaps{Searched: 1},
	}
	result.Verdict = inventory.DecideFindings(1, result)
	return result
}

func verdictOf(answer catalogapi.Answer) catalogapi.Verdict {
	return catalogapi.Verdict{Answer: answer}
}

func TestFindingsCommandsSendTheirQueryAndExitAsDocumented(t *testing.T) {
	const cve = "GET /api/v1/affected?advisory=CVE-2021-44228"
	tests := []struct {
		args, stdin string
		answer      catalogapi.Answer
		wantRequest string
		wantCode    exitCode
	}{
		{args: "affected CVE-2021-44228", answer: catalogapi.Yes, wantRequest: cve},
		{args: "affected CVE 2021-44228", answer: catalogapi.No, wantRequest: cve, wantCode: exitNo},
		{args: "affected CVE-2021-44228 -o sarif", answer: catalogapi.NotCertain, wantRequest: cve, wantCode: exitNotCertain},
		{args: "affected CVE-2021-44228", wantRequest: cve, wantCode: exitError},
		{
			args: "find https://nvd.test/vuln/detail/CVE-2021-44228 -n prod --in-scope", answer: catalogapi.No,
			wantRequest: cve + "&inScope=true&namespace=prod", wantCode: exitNo,
		},
		{args: "find go-1.2", answer: catalogapi.Yes, wantRequest: "GET /api/v1/find?package=go-1.2"},
		{
			args: "affected -f - --owner web", answer: catalogapi.Yes,
			stdin:       "\uFEFF---\r\n# saved\r\nid: X-1\r\nversions: [2.10, 010]\r\n---\r\n# end\r\n",
			wantRequest: `POST /api/v1/affected?owner=web {"id":"X-1","versions":["2.10","010"]}`,
		},
		{
			args: "vulns deploy/a --severity HIGH,low --severity moderate --kev --fixable --excepted", answer: catalogapi.No,
			wantRequest: "GET /api/v1/vulns?excepted=true&fixable=true&kev=true" +
				"&severity=High&severity=Low&severity=Medium&target=deploy%2Fa",
		},
		{args: "vulns", answer: catalogapi.NotCertain, wantRequest: "GET /api/v1/vulns?"},
		{args: "vulns --fail-on low", wantRequest: "GET /api/v1/vulns?", wantCode: exitError},
		{args: "vulns --kev --fail-on kev", answer: catalogapi.No, wantRequest: "GET /api/v1/vulns?kev=true"},
		{
			args: "vulns --severity critical --fail-on critical", answer: catalogapi.No,
			wantRequest: "GET /api/v1/vulns?severity=Critical&severity=Unknown",
		},
		{args: "fixes app -n prod", answer: catalogapi.Yes, wantRequest: "GET /api/v1/fixes?namespace=prod&target=app"},
	}
	for _, tc := range tests {
		t.Run(tc.args, func(t *testing.T) {
			catalog := answering(verdictOf(tc.answer))
			code, _, stderr := catalog.run(t, tc.stdin, strings.Fields(tc.args)...)
			if code != tc.wantCode || catalog.request != tc.wantRequest {
				t.Errorf("got %v after %q, want %v after %q\n%s", code, catalog.request, tc.wantCode, tc.wantRequest, stderr)
			}
		})
	}
}

func TestABadQuestionIsRefusedWithoutACluster(t *testing.T) {
	tests := []struct{ args, stdin, want string }{
		{args: "affected", want: "give either"},
		{args: "affected|CVE-2021-1|-f|-", want: "give either"},
		{args: "affected|CVE-2021-1|CVE-2021-2", want: "is not one advisory"},
		{args: "affected|-f|absent.json", want: "no such file"},
		{args: "affected|-f|-", want: "standard input holds no OSV record"},
		{args: "affected|-f|-", stdin: "<html>Sign in</html>", want: "holds no OSV record"},
		{args: "affected|-f|-", stdin: `{"id": "A-1"} {"id": "A-2"}`, want: "holds 2 documents"},
		{args: "affected|-f|-", stdin: `{"id": "A-1", "aff`, want: "neither JSON nor YAML"},
		{args: "affected|-f|-", stdin: strings.Repeat(" ", int(osvRecord.maxSize)+1), want: "over the limit of 4.0 MiB"},
		{args: "find|CVE-2021-44228|--version|1", want: "advisory"},
		{args: "vulns|", want: "the argument is empty"},
		{args: "vulns|--severity=", want: "--severity is empty"},
		{args: "vulns|--owner=", want: "--owner is empty"},
		{args: "fixes|--severity|bad", want: "is not a severity"},
		{args: "vulns|--fail-on=", want: "use kev, or one of"},
		{args: "vulns|--fail-on|high|--severity|high", want: "add critical to it"},
		{args: "vulns|--fail-on|critical,kev|--severity|critical,unknown", want: "would hide known-exploited findings"},
		{args: "vulns|--fail-on|kev|--severity|critical", want: "would hide known-exploited findings"},
		{args: "vulns|--fail-on|high|--kev", want: "--kev would hide"},
		{args: "vulns|--fail-on|high,kev|--kev", want: "--kev would hide"},
		{args: "find|log|--at=", want: "--at is empty"},
		{args: "find|CVE-2021-44228|--since|soon", want: `--since is "soon"`},
		{args: "affected|CVE-2021-44228|--at|1d|--since|2d", want: "give either --at"},
		{args: "vulns|--until|1d", want: "--until needs --since"},
		{args: "vulns|-o|markdown", want: "use one of"},
		{args: "fixes|--at|1d", want: "unknown flag"},
		{args: "get|app|--at|2999-01-01", want: "in the future"},
		{args: "get| |--at|1d", want: "the argument is empty"},
		{args: "diff|app|--since|1d|--until|2d", want: "--until is before --since"},
		{args: "diff|deploy/a|--container=", want: "--container is empty"},
		{args: "history|shop", want: "is not a workload"},
		{args: "history|deploy/a|--since= ", want: "--since is empty"},
		{args: "vex|imprt", want: "unknown command"},
	}
	for _, tc := range tests {
		code, output := execute(t, tc.stdin, strings.Split(tc.args, "|")...)
		if code != exitError || !strings.Contains(output, tc.want) {
			t.Errorf("%s: got %v and %q, want %q", tc.args, code, output, tc.want)
		}
	}
}

func TestFailOn(t *testing.T) {
	type result = catalogapi.FindingsResult
	incomplete := func(r *result) { r.Missing = []catalogapi.Reason{{Kind: "DatabaseStale"}} }
	unrated := func(r *result) {
		r.Advisories[0].Severity, r.Advisories[0].KnownExploited = catalogapi.SeverityUnknown, false
	}
	withoutKEV := func(r *result) {
		r.Advisories[0].KnownExploited, r.Notes = false, []catalogapi.Reason{{Kind: "NoExploitData"}}
	}
	tests := []struct {
		name, failOn string
		change       func(*result)
		want         exitCode
		wantText     string
	}{
		{name: "at the threshold", failOn: "high", want: exitNo, wantText: "1 advisory"},
		{name: "above it", failOn: "critical,low", want: exitNo},
		{name: "below it", failOn: "critical", want: exitYes},
		{name: "known exploited", failOn: "critical,KEV", want: exitNo},
		{name: "not exploited", failOn: "kev", change: func(r *result) { r.Advisories[0].KnownExploited = false }},
		{name: "below it, with a gap", failOn: "critical", change: incomplete, want: exitNotCertain},
		{name: "at it, with a gap", failOn: "high", change: incomplete, want: exitNo},
		{name: "excepted and listed", failOn: "high,kev", change: func(r *result) {
			r.ListsExcepted, r.Images[0].Workloads = true, r.Images[0].Workloads[2:]
		}},
		{
			name: "unrated", failOn: "high", change: unrated, want: exitNotCertain,
			wantText: "1 advisory of unknown severity could: an exception or an upgrade",
		},
		{name: "unrated, at the threshold", failOn: "unknown", change: unrated, want: exitNo},
		{name: "unrated, with no severity to reach", failOn: "kev", change: unrated, want: exitYes},
		{name: "no exploit data", failOn: "kev", change: withoutKEV, want: exitNotCertain, wantText: "does not say what"},
		{name: "no exploit data, and a failure", failOn: "high,kev", change: withoutKEV, want: exitNo},
		{name: "no exploit data, and no need of it", failOn: "critical", change: withoutKEV, want: exitYes},
	}
	for _, tc := range tests {
		answer := log4Shell()
		if tc.change != nil {
			tc.change(answer)
		}
		code, _, stderr := answering(answer).run(t, "", "vulns", "--fail-on", tc.failOn, "-o", "json")
		if code != tc.want || !strings.Contains(stderr, tc.wantText) {
			t.Errorf("%s: got %v and %q, want %v and %q", tc.name, code, stderr, tc.want, tc.wantText)
		}
	}
}

func linesOf(table string) (lines []string) {
	for line := range strings.Lines(table) {
		lines = append(lines, collapseSpaces(line))
	}
	return lines
}

func TestFindingsTables(t *testing.T) {
	withExcepted := log4Shell()
	withExcepted.ListsExcepted = true
	const group = "CVE-2021-44228 High yes 94.4% log4j-core 2.14.1 2.15.0 "
	tests := []struct {
		args   string
		answer *catalogapi.FindingsResult
		want   []string
	}{
		{args: "affected CVE-2021-44228", answer: log4Shell(), want: []string{
			"PACKAGE INSTALLED FIXED NAMESPACE WORKLOAD CONTAINERS OWNER IMAGE PATH",
			"log4j-core 2.14.1 2.15.0 prod Deployment/shop app,init payments reg.test/shop:1 /app/log4j.jar",
			"log4j-core 2.14.1 2.15.0 dev Deployment/shop app,init - reg.test/shop:1 /app/log4j.jar",
		}},
		{args: "vulns", answer: log4Shell(), want: []string{
			"ADVISORY SEVERITY KEV EPSS PACKAGE INSTALLED FIXED WORKLOADS OWNERS",
			group + "dev/Deployment/shop +1 payments",
		}},
		{args: "vulns --excepted", answer: withExcepted, want: []string{
			"ADVISORY SEVERITY KEV EPSS PACKAGE INSTALLED FIXED WORKLOADS OWNERS EXCEPTION",
			group + "dev/Deployment/shop +1 payments -",
			group + "lab/Deployment/toy labs lab/unused (not_affected, expires in 41d)",
		}},
	}
	for _, tc := range tests {
		_, stdout, _ := answering(tc.answer).run(t, "", strings.Fields(tc.args)...)
		if diff := cmp.Diff(tc.want, linesOf(stdout)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.args, diff)
		}
	}
}

func TestEveryFormatMarksASampleAndEscapesUntrustedText(t *testing.T) {
	answer := log4Shell()
	answer.Findings[0].Package.Name, answer.Advisories[0].URL = "log\x1b[2J\u202e", "https://a.test/\u009b"
	answer.Matching.Database.Sample = true
	answer.Verdict = inventory.DecideFindings(1, answer)

	for _, args := range []string{
		"affected CVE-2021-44228", "vulns", "vulns -o wide",
		"vulns -o json", "vulns -o yaml", "vulns -o csv", "vulns -o sarif", "vulns -o cyclonedx",
	} {
		_, output, stderr := answering(answer).run(t, "", strings.Fields(args)...)
		if strings.ContainsFunc(output+stderr, needsEscape) {
			t.Errorf("%s has a control character: %q", args, output+stderr)
		}
		if isTable := strings.Contains(output, "INSTALLED"); isTable {
			output += stderr
		}
		for _, want := range []string{"is a sample", "there may be more", "2.15.0", "payments"} {
			if !strings.Contains(collapseSpaces(output), want) {
				t.Errorf("%s: want %q in:\n%s", args, want, output)
			}
		}
	}
}

func TestStreamedJSONEqualsTheYAML(t *testing.T) {
	for _, answer := range []any{log4Shell(), verdictOf(catalogapi.No)} {
		var fromJSON, fromYAML any
		_, stdout, _ := answering(answer).run(t, "", "vulns", "-o", "json")
		testenv.Check(t, json.Unmarshal([]byte(stdout), &fromJSON))
		_, stdout, _ = answering(answer).run(t, "", "vulns", "-o", "yaml")
		testenv.Check(t, yaml.Unmarshal([]byte(stdout), &fromYAML))
		if diff := cmp.Diff(fromYAML, fromJSON); diff != "" {
			t.Error(diff)
		}
	}
}

func TestOnlyATerminalGetsAShortenedTable(t *testing.T) {
	const findings, width = maxTerminalRows + 7, 120
	result := log4Shell()
	first := result.Findings[0]
	result.Findings = nil
	for i := range findings {
		first.Package.Name = fmt.Sprint(strings.Repeat("längé/", 20), i)
		result.Findings = append(result.Findings, first)
	}

	tests := []struct {
		name      string
		app       app
		wantRows  int
		shortened bool
	}{
		{name: "a terminal", app: app{width: width}, wantRows: maxTerminalRows, shortened: true},
		{name: "a pipe", wantRows: findings},
		{name: "-o wide", app: app{width: width, format: formatWide}, wantRows: 2 * findings},
	}
	for _, tc := range tests {
		var stdout, stderr bytes.Buffer
		tc.app.stdout, tc.app.stderr = &stdout, &stderr
		testenv.Check(t, tc.app.printVulns(result))

		rows := strings.Split(strings.TrimSpace(stdout.String()), "\n")[1:]
		fits, counted := utf8.RuneCountInString(rows[0]) <= width, strings.Contains(stderr.String(), "And 7 more")
		if len(rows) != tc.wantRows || fits != tc.shortened || counted != tc.shortened {
			t.Errorf("%s: got %d rows like %q, and %q", tc.name, len(rows), rows[0], &stderr)
		}
	}
}

func TestFixesFoldsABaseIntoOneLine(t *testing.T) {
	upgrade := func(name, to string) catalogapi.PackageUpgrade {
		return catalogapi.PackageUpgrade{Package: catalogapi.Package{Name: name, Version: "1"}, To: to}
	}
	answer := catalogapi.FixesResult{
		Verdict:   catalogapi.Verdict{Answer: catalogapi.Yes, Missing: []catalogapi.Reason{{Message: "debian 8 is old."}}},
		Images:    append(log4Shell().Images, catalogapi.Image{Refs: []string{"reg.test/tool:1"}}),
		Unfixable: 2,
		Upgrades: []catalogapi.Upgrade{{
			Origin: catalogapi.OriginBase, Base: "debian 12", Images: []int{0, 1}, Findings: 6, KnownExploited: 2, Risk: 90,
			Packages: []catalogapi.PackageUpgrade{upgrade("libssl3", "3"), upgrade("zlib1g", "4")},
		}},
	}
	for range maxListedUpgrades {
		answer.Upgrades = append(answer.Upgrades, catalogapi.Upgrade{
			Origin: catalogapi.OriginApplication, Images: []int{1}, Findings: 1, Risk: 0.5,
			Packages: []catalogapi.PackageUpgrade{upgrade("lodash", "2")},
		})
	}

	_, stdout, stderr := answering(answer).run(t, "", "fixes")
	want := []string{
		"RISK FINDINGS KEV ORIGIN UPGRADE IMAGES OWNERS",
		"90.0 6 2 base debian 12: libssl3 +1 reg.test/shop:1 +1 labs +1",
		"0.5 1 0 application lodash 1 -> 2 reg.test/tool:1 -",
	}
	if diff := cmp.Diff(want, linesOf(stdout)[:3]); diff != "" {
		t.Error(diff)
	}
	for _, part := range []string{"And 1 more", "fix 2 findings", "debian 8 is old."} {
		if !strings.Contains(stderr, part) {
			t.Errorf("want %q in %q", part, stderr)
		}
	}

	_, stdout, _ = answering(answer).run(t, "", "fixes", "-o", "wide")
	if !strings.Contains(stdout, "zlib1g 1 -> 4") || strings.Count(stdout, "lodash") != maxListedUpgrades {
		t.Errorf("-o wide does not list everything:\n%s", stdout)
	}
}
