package cli

import (
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func TestTheIncidentReportStandsAlone(t *testing.T) {
	past := pastLog4Shell()
	past.Missing = []catalogapi.Reason{{Message: "The watcher was stopped."}}
	past.Advisories[0].URL, past.Advisories[0].Description = "https://a.test/1", "# Impact\n<b>Bad</b> things."
	fromRecord := &catalogapi.FindingsResult{Verdict: verdictOf(catalogapi.No), FromRecord: true}

	tests := []struct {
		args     string
		answer   *catalogapi.FindingsResult
		wantCode exitCode
		want     []string
	}{
		{args: "CVE-2021-44228 --since 9d -n prod --owner payments", answer: past, want: []string{
			"# Exposure to CVE-2021-44228 **Verdict:** yes.", "in the namespace prod, of the owner payments",
			"**Time:** from 2025-03-01 12:00:00 +01:00 to 2025-03-20 12:00:00 +01:00 (CET)", "**Generated:** at 20",
			"built at 2025-03-19 12:00:00 +01:00",
			"| prod | Deployment/shop | app | payments | `log4j-core@2.14.1` | 2.15.0 | 2025-03-06 12:00:00 +01:00 | " +
				"2025-03-03 12:00:00 +01:00 | 2025-03-07 12:00:00 +01:00 | 24h | `shop:1@sha256:ab` |",
			"## What is missing - The watcher was stopped.", "## Advisory GHSA-jfh8-c2jp-5v3q", "(KEV):** yes",
			"**EPSS:** 94.4%", "**URL:** `https://a.test/1`", "**Description:** `#` Impact `<b>Bad</b>` things.",
		}},
		{args: "CVE-2021-44228", answer: log4Shell(), want: []string{
			"**Time:** what runs now", "| dev | Deployment/shop | app, init | - | log4j-core |", "!| lab |", "!Windows",
		}},
		{args: "-f -", answer: fromRecord, wantCode: exitNo, want: []string{
			"# Exposure to X-1 **Verdict:** no.", "the question gave an OSV record", "Nothing is missing", "!|",
		}},
	}
	for _, tc := range tests {
		code, stdout, _ := answering(tc.answer).run(t, "id: X-1", strings.Fields("affected -o markdown "+tc.args)...)
		if code != tc.wantCode {
			t.Errorf("%s: got %v, want %v", tc.args, code, tc.wantCode)
		}
		expectParts(t, stdout, tc.want...)
	}
}

func TestUntrustedTextIsNeverMarkup(t *testing.T) {
	for text, want := range map[string]string{
		"Found in 2 images (of 3.5%).":  "Found in 2 images (of 3.5%).",
		"![x](https://a.test/x.png)":    "`![x](https://a.test/x.png`)",
		"www.a.test, a@b.test or @team": "`www.a.test`, `a@b.test` or `@team`",
		"a\n\n# b\r---":                 "a `#` b `---`",
		"<img src=x> &lt; *a* _b_":      "`<img` `src=x>` `&lt`; `*a*` `_b_`",
		`a|b a\|b`:                      "`a\\x7cb` `a\\\\x7cb`",
		"`<b> ```<b>":                   "`` `<b> `` `` \\x60\\x60`<b> ``",
		"\x1b[2J\u202e":                 "`\\x1b[2J\\u202e`",
	} {
		if got := markdownText(text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestAWindowThatIsNotCertainIsMarked(t *testing.T) {
	answer := pastLog4Shell()
	first, second := &answer.Windows[0], &answer.Windows[1]
	first.UncertainPackages = first.Packages
	second.Packages, second.UncertainPackages = []string{"a@1", "b@x"}, []string{"b@x"}
	second.ScannedByTag = march(5)

	for format, want := range map[string][]string{
		"": {"PACKAGES MATCH FIRST RAN", "2.14.1 (possible) possible 2025", "a@1,b@x (possible) partly possible, by tag"},
		"-o markdown": {
			"| `log4j-core@2.14.1` (possible) |", "| `a@1`, `b@x` (possible) |", "could not be compared",
			"`shop:1@sha256:ab` (by tag, scanned at 2025-03-05 12:00:00 +01:00) |", "may have run another",
		},
	} {
		_, stdout, _ := answering(answer).run(t, "", strings.Fields("affected CVE-2021-44228 --since 9d "+format)...)
		expectParts(t, stdout, want...)
	}
}
