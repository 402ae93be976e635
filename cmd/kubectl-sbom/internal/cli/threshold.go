package cli

import (
	"errors"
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

// noExploitData is the kind of the reason that says that the database cannot tell what is known to be exploited.
const noExploitData = "NoExploitData"

// parseThreshold reads a list of severities and "kev". It widens the query to unrated findings, and refuses any other
// filter that would hide what the threshold looks for.
func parseThreshold(text string, query *catalogapi.FindingsQuery) (*threshold, error) {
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

	// An unrated finding could reach any threshold.
	if t.severity != "" && len(query.Severities) > 0 && !slices.Contains(query.Severities, catalogapi.SeverityUnknown) {
		query.Severities = append(query.Severities, catalogapi.SeverityUnknown)
	}
	return &t, t.checkFilters(query)
}

func (t *threshold) checkFilters(query *catalogapi.FindingsQuery) error {
	if query.KnownExploited && t.severity != "" {
		return errors.New("--kev would hide the findings that are not known to be exploited from --fail-on: " +
			"leave it out, or use --fail-on kev alone")
	}

	var hidden []string
	for _, name := range severityNames {
		severity, _ := catalogapi.ParseSeverity(name) // each name is valid
		// A finding of any severity can be known to be exploited.
		matters := t.kev || t.includes(severity)
		if matters && len(query.Severities) > 0 && !slices.Contains(query.Severities, severity) {
			hidden = append(hidden, name)
		}
	}
	switch {
	case len(hidden) == 0:
		return nil
	case t.kev:
		return errors.New("--severity would hide known-exploited findings of other severities from --fail-on kev: " +
			"leave it out")
	}
	return fmt.Errorf("--severity would hide findings of %s severity from --fail-on: add %s to it",
		english.WordSeries(hidden, "or"), strings.Join(hidden, ","))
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

	if len(failing) > 0 {
		return exitNo, "Failed: --fail-on counts " + countAdvisories(failing) + "."
	}
	if gaps := t.gaps(&result.Verdict, unrated); len(gaps) > 0 {
		return exitNotCertain, "Not certain: no finding reaches --fail-on. " + strings.Join(gaps, " ")
	}
	return exitYes, "Passed: no finding reaches --fail-on."
}

// gaps has a sentence for each reason why a finding could reach the threshold unseen.
func (t *threshold) gaps(verdict *catalogapi.Verdict, unrated sets.Set[string]) (gaps []string) {
	if len(verdict.Missing) > 0 {
		gaps = append(gaps, "Something is missing that could hide one.")
	}
	lacksExploitData := func(note catalogapi.Reason) bool { return note.Kind == noExploitData }
	if t.kev && slices.ContainsFunc(verdict.Notes, lacksExploitData) {
		gaps = append(gaps, "The database does not say what is known to be exploited.")
	}
	if len(unrated) > 0 {
		gaps = append(gaps, countAdvisories(unrated)+" of unknown severity could: an exception or an upgrade clears that.")
	}
	return gaps
}

func countAdvisories(names sets.Set[string]) string {
	return english.Plural(len(names), "advisory", "advisories")
}
