package harness

import (
	"fmt"
	"testing"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// FindingsOutput is the output of `kubectl sbom affected` and `kubectl sbom vulns` with `-o json`.
type FindingsOutput struct {
	catalogapi.Verdict
	Results  []catalogapi.FindingRow `json:"results"`
	Windows  []catalogapi.Window     `json:"windows"`
	Excepted int                     `json:"excepted"`
	Matching catalogapi.Matching     `json:"matching"`
	catalogapi.Gaps
}

// AwaitAffected reruns `affected` until it gives the answer, with that answer's exit code, and satisfies every matcher.
func (p Plugin) AwaitAffected(
	t testing.TB, args string, answer catalogapi.Answer, matchers ...Matcher[FindingsOutput],
) FindingsOutput {
	t.Helper()
	return AwaitJSON(t, p, "affected "+args, FindExitCode(answer), append(matchers, findingsAnswer(answer))...)
}

// AwaitVulns reruns `vulns`, which must not be given --fail-on, until it gives the answer and satisfies every matcher.
func (p Plugin) AwaitVulns(
	t testing.TB, args string, answer catalogapi.Answer, matchers ...Matcher[FindingsOutput],
) FindingsOutput {
	t.Helper()
	return AwaitJSON(t, p, "vulns "+args, ExitOK, append(matchers, findingsAnswer(answer))...)
}

func findingsAnswer(answer catalogapi.Answer) Matcher[FindingsOutput] {
	return Matcher[FindingsOutput]{
		Description: fmt.Sprintf("the verdict %q", answer),
		Matches:     func(output FindingsOutput) bool { return output.Answer == answer },
	}
}
