package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

var severityNames = []string{"critical", "high", "medium", "low", "negligible", "unknown"}

// threshold is the value of --fail-on.
type threshold struct {
	// severity is the lowest that fails, or "" if none does.
	severity catalogapi.Severity
	kev      bool
}

// parseThreshold reads a list of severities and "kev". listed is the value of --severity, which must not hide a
// severity that fails.
func parseThreshold(text string, listed []catalogapi.Severity) (*threshold, error) {
	var t threshold
	for word := range strings.SplitSeq(text, ",") {
		severity, err := catalogapi.ParseSeverity(word)
		switch {
		case strings.EqualFold(strings.TrimSpace(word), "kev"):
			t.kev = true
		case err != nil:
			return nil, fmt.Errorf("--fail-on is %.50q: use kev, or one of %s", text, strings.Join(severityNames, ", "))
		case !t.includes(severity):
			t.severity = severity
		}
	}

	for _, name := range severityNames {
		severity, _ := catalogapi.ParseSeverity(name) // each name is valid
		if len(listed) > 0 && t.includes(severity) && !slices.Contains(listed, severity) {
			return nil, fmt.Errorf("--severity would hide %s findings from --fail-on: add %[1]s to it", name)
		}
	}
	return &t, nil
}

func (t *threshold) includes(severity catalogapi.Severity) bool {
	return t.severity != "" && severity.Rank() >= t.severity.Rank()
}

// decide returns the exit code of --fail-on, and a line that explains it.
func (t *threshold) decide(result *catalogapi.FindingsResult) (exitCode, string) {
	failing, unrated := sets.New[string](), sets.New[string]()
	for row := range result.Rows() {
		switch advisory := row.Advisory; {
		case row.Exception != nil:
		case t.includes(advisory.Severity) || t.kev && advisory.KnownExploited:
			failing.Insert(advisory.CommonName())
		case t.severity != "" && advisory.Severity.Rank() == 0:
			unrated.Insert(advisory.CommonName())
		}
	}

	count := func(names sets.Set[string]) string { return english.Plural(len(names), "advisory", "advisories") }
	switch {
	case len(failing) > 0:
		return exitNo, "Failed: --fail-on counts " + count(failing) + "."
	case len(result.Missing) > 0:
		return exitNotCertain, "Not certain: no finding reaches --fail-on, but something is missing that could hide one."
	case len(unrated) > 0:
		return exitYes, "Passed, without counting " + count(unrated) + " of unknown severity."
	}
	return exitYes, "Passed: no finding reaches --fail-on."
}
