package cli

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func shopHistory() *catalogapi.HistoryResult {
	rollout := func(tag string, period catalogapi.Period, previous string) catalogapi.Rollout {
		image := catalogapi.Image{Refs: []string{"shop:" + tag}, Digest: "sha256:" + strings.Repeat(tag, 64)}
		return catalogapi.Rollout{Container: "app", Owners: []string{"pay"}, Period: period, Image: image, Previous: previous}
	}
	fixed, rolledBack := rollout("2", days(2, 3), "1"), rollout("1", days(3, 4), "2")
	failed := rollout("3", days(4, 0), "1")
	fixed.Packages = &catalogapi.PackageChanges{Changes: []catalogapi.Change{
		{Change: catalogapi.Changed, Name: "log", From: []string{"1"}, To: []string{"2"}},
		{Change: catalogapi.Added, Name: "new\x1b", To: []string{"1"}},
		{
			Change: catalogapi.Relicensed, Name: "db", Version: []string{"7"},
			Licenses: &catalogapi.LicenseChange{To: []string{"SSPL-1.0"}},
		},
	}}
	fixed.Findings = &catalogapi.FindingChanges{Removed: []catalogapi.FindingChange{
		{Advisory: "CVE-1", Severity: catalogapi.SeverityHigh, KnownExploited: true, Package: "log", Version: "1"},
	}}
	rolledBack.Rollback, rolledBack.Packages = true, &catalogapi.PackageChanges{}
	failed.Image.Reason, failed.Image.Message = "PullFailed", "It is gone."
	return &catalogapi.HistoryResult{
		Verdict:  catalogapi.Verdict{Answer: catalogapi.Yes},
		Rollouts: []catalogapi.Rollout{rollout("1", days(1, 2), ""), fixed, rolledBack, failed},
		Gaps:     catalogapi.Gaps{Time: &catalogapi.TimeRange{From: march(1), To: march(9)}},
	}
}

func TestHistoryListsEachRolloutWithItsChanges(t *testing.T) {
	catalog := &stubCatalog{answers: map[string]any{"history": shopHistory()}}
	_, stdout, _ := catalog.run(t, "", "history", "deploy/shop")
	want := []string{
		"FROM TO CONTAINER IMAGE DIGEST OWNER ROLLBACK",
		"2025-03-01 12:00:00 2025-03-02 12:00:00 app shop:1 sha256:111111111111 pay -",
		"the container's first image in the history",
		"",
		"2025-03-02 12:00:00 2025-03-03 12:00:00 app shop:2 sha256:222222222222 pay -",
		"package changed log 1 -> 2",
		`package added new\x1b 1`,
		"package relicensed db 7 (licence unknown -> SSPL-1.0)",
		"finding removed CVE-1 (High, KEV) in log 1",
		"",
		"2025-03-03 12:00:00 2025-03-04 12:00:00 app shop:1 sha256:111111111111 pay rollback",
		"packages unchanged",
		"findings not known there is no vulnerability database",
		"",
		"2025-03-04 12:00:00 still running app shop:3 sha256:333333333333 pay -",
		"packages not known PullFailed: It is gone.",
		"findings not known",
	}
	if diff := cmp.Diff(want, linesOf(stdout)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestHistorySendsItsQueryAndExitsAsDocumented(t *testing.T) {
	type result = catalogapi.HistoryResult
	gap := func(r *result) { r.Missing = []catalogapi.Reason{{Message: "The watcher was stopped."}} }
	earlier := func(r *result) { r.Rollouts[0].Earlier = true }
	tests := []struct {
		args     string
		change   func(*result)
		wantCode exitCode
		want     string
	}{
		{args: "deploy/shop", want: "history?namespace=default&target=deploy%2Fshop"},
		{args: "deploy/shop -A", want: "history?target=deploy%2Fshop"},
		{args: "prod/deploy/shop", want: "history?target=prod%2Fdeploy%2Fshop"},
		{args: "deploy/shop -o json", change: gap, want: "Missing: The watcher was stopped."},
		{args: "deploy/shop", change: func(r *result) { r.Omitted = 5 }, want: "leaves out 5 older rollouts"},
		{
			args: "deploy/shop -o json", change: func(r *result) { r.Answer, r.Rollouts = catalogapi.No, nil },
			wantCode: exitNo, want: `"rollouts": []`,
		},
		{args: "deploy/shop --in-scope", want: "history?inScope=true&"},
		{args: "deploy/shop -c app", want: "Found 4 rollouts of the container app from"},
		{args: "deploy/shop -c app", change: earlier, want: "Found 3 rollouts of the container app from"},
		{args: "deploy/shop", change: earlier, want: "pay - rolled out before 2025-03-01 12:00:00"},
		{args: "deploy/shop -c ap", wantCode: exitError, want: `no container "ap": use app`},
		{args: "deploy/shop -c log --since 1d", wantCode: exitNo, want: "did not run in that time, unlike app."},
		{args: "deploy/shop -c log --since 1d", change: gap, wantCode: exitNotCertain, want: "Not certain"},
	}
	for _, tc := range tests {
		answer := shopHistory()
		if tc.change != nil {
			tc.change(answer)
		}
		catalog := &stubCatalog{answers: map[string]any{"history": answer}}
		code, stdout, stderr := catalog.run(t, "", strings.Fields("history "+tc.args)...)
		if code != tc.wantCode {
			t.Errorf("%s: got %v, want %v\n%s", tc.args, code, tc.wantCode, stderr)
		}
		expectParts(t, catalog.request+stdout+stderr, tc.want)
	}
}

func TestOnlyATerminalGetsAShortenedHistory(t *testing.T) {
	result := shopHistory()
	for i := range 30 {
		added := &result.Rollouts[1].Findings.Added
		*added = append(*added, catalogapi.FindingChange{Advisory: fmt.Sprint("NEW-", i)})
	}
	for _, tc := range []struct {
		app  app
		want []string
	}{
		{app{width: 120}, []string{"and 20 more added findings, which -o wide lists", "!NEW-10", "CVE-1"}},
		{app{}, []string{"NEW-29", "!more"}},
		{app{width: 120, format: formatWide}, []string{"NEW-29", strings.Repeat("2", 64)}},
	} {
		var stdout bytes.Buffer
		tc.app.stdout, tc.app.stderr = &stdout, &bytes.Buffer{}
		testenv.Check(t, tc.app.printHistory(result))
		expectParts(t, stdout.String(), tc.want...)
	}
}
