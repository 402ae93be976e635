package inventory

import (
	"fmt"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/timerange"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// historyGapCauses completes the sentence "From A to B, ...". Each that has a verb takes the namespaces.
var historyGapCauses = map[catalogapi.HistoryGapKind]string{
	catalogapi.GapBeforeHistory:     "the history had not begun",
	catalogapi.GapWatcherStopped:    "the watcher was stopped, or could not reach the API server",
	catalogapi.GapNamespacesUnknown: "there may have been namespaces that no scan covered",
	catalogapi.GapHistoryFull:       "the history of %s was dropped, because the catalog had reached its --max-periods",
	catalogapi.GapScanSuspended:     "the scan of %s was suspended",
	catalogapi.GapScanBlocked:       "the scan of %s was not watching pods",
	catalogapi.GapNotYetCovered:     "no scan covered %s",
	catalogapi.GapNotCovered:        "no scan covered %s",
	catalogapi.GapPartlyCovered:     "scans covered only some images in %s",
	catalogapi.GapEarlierNamespace:  "%s was another namespace, since deleted; a search of all namespaces includes it",
}

// deliberateGaps are those that --in-scope turns into notes.
var deliberateGaps = []catalogapi.HistoryGapKind{
	catalogapi.GapNotCovered, catalogapi.GapPartlyCovered, catalogapi.GapNamespacesUnknown,
}

func (b *verdictBuilder) addHistoryGaps(gaps *catalogapi.Gaps) {
	for _, gap := range gaps.HistoryGaps {
		cause := historyGapCauses[gap.Kind]
		if len(gap.Namespaces) > 0 {
			cause = fmt.Sprintf(cause, nameSome(gap.Namespaces, 0))
		}
		message := fmt.Sprintf("Not seen %s: %s.", timerange.Describe(gap.TimeRange), cause)
		if slices.Contains(deliberateGaps, gap.Kind) {
			b.addOutOfScope(gaps, string(gap.Kind), message)
		} else {
			b.addMissing(string(gap.Kind), "%s", message)
		}
	}
	if gaps.Joined {
		b.addNote("ImagesJoined", "There are many matches, so each row has the last of the images that followed each "+
			"other with the same match. kubectl sbom history lists a workload's images.")
	}
}

// DecideHistory is like Decide for a list of what ran, which has count things with the given name. What is in those
// images does not matter to it.
func DecideHistory(count int, noun string, gaps catalogapi.Gaps) catalogapi.Verdict {
	var b verdictBuilder
	b.addHistoryGaps(&gaps)
	b.addScanProblems(&gaps)
	b.addNamespaceGaps(&gaps)
	where := describeScope(&gaps)

	switch incomplete := len(b.Missing) > 0; {
	case count > 0 && incomplete:
		b.Answer, b.Summary = catalogapi.Yes, fmt.Sprintf("Found %s%s, and there may be more.", plural(count, noun), where)
	case count > 0:
		b.Answer, b.Summary = catalogapi.Yes, fmt.Sprintf("Found %s%s.", plural(count, noun), where)
	case incomplete:
		b.Answer, b.Summary = catalogapi.NotCertain, fmt.Sprintf("Not certain. It was not seen running%s.", where)
	default:
		b.Answer, b.Summary = catalogapi.No, fmt.Sprintf("It did not run%s.", where)
	}
	return b.Verdict
}
