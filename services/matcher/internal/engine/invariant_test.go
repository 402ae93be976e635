package engine

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
)

func split(t testing.TB, document []byte) [][]byte {
	t.Helper()
	return testenv.Must(Split(bytes.NewReader(document)))(t)
}

// matchBothWays returns Match's result, and fails the test unless the document's fragments together give the same.
func matchBothWays(t testing.TB, e *Engine, document []byte) *vuln.Result {
	t.Helper()
	whole := e.Match(t.Context(), bytes.NewReader(document))
	want := slices.Clone(whole.Findings)
	for i := range want {
		want[i].Layer = ""
	}

	// The fragments must not get their outcomes from the image's.
	fresh := &Engine{database: e.database, matchers: e.matchers, now: e.now}
	emptyCaches(fresh)
	union := matchFragments(t, fresh, split(t, document))
	expect(t, union.Findings, want)
	expect(t, uncertainties(union), uncertainties(whole))
	expect(t, union.Layers, nil)
	return whole
}

func matchFragments(t testing.TB, e *Engine, fragments [][]byte) *vuln.Result {
	var union vuln.Result
	for _, data := range fragments {
		result := e.MatchFragment(t.Context(), data)
		union.Findings = append(union.Findings, result.Findings...)
		union.Gaps = append(union.Gaps, result.Gaps...)
		union.Layers = append(union.Layers, result.Layers...)
	}
	slices.SortFunc(union.Findings, compareFindings)
	return &union
}

// uncertainties has each kind of gap, with each advisory that it is limited to.
func uncertainties(result *vuln.Result) (lines []string) {
	for _, gap := range result.Gaps {
		if len(gap.Advisories) == 0 {
			lines = append(lines, string(gap.Kind))
		}
		for _, advisory := range gap.Advisories {
			lines = append(lines, fmt.Sprint(gap.Kind, " ", advisory))
		}
	}
	return sortedSet(lines)
}
