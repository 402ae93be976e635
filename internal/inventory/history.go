package inventory

import (
	"fmt"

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

// IsOutOfScope reports whether the scans leave a kind of gap on purpose, so that --in-scope turns it into a note.
func IsOutOfScope(kind catalogapi.HistoryGapKind) bool {
	return kind == catalogapi.GapNotCovered || kind == catalogapi.GapPartlyCovered ||
		kind == catalogapi.GapNamespacesUnknown
}

func (b *verdictBuilder) addHistoryGaps(gaps *catalogapi.Gaps) {
	for _, gap := range gaps.HistoryGaps {
		cause := historyGapCauses[gap.Kind]
		if len(gap.Namespaces) > 0 {
			cause = fmt.Sprintf(cause, nameSome(gap.Namespaces, 0))
		}
		message := fmt.Sprintf("Not seen %s: %s.", timerange.Describe(gap.TimeRange), cause)
		if IsOutOfScope(gap.Kind) {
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

// DecidePastImages is like Decide for a list of the images that ran. What is in them does not matter to it.
func DecidePastImages(count int, gaps catalogapi.Gaps) catalogapi.Verdict {
	return decideWhatRan(count > 0, plural(count, "image"), &gaps)
}

// DecideRollouts is like DecidePastImages. The answer is Yes if the workload ran, even with no rollout in that time.
// container is "" unless the result has been narrowed to one.
func DecideRollouts(result *catalogapi.HistoryResult, container string) catalogapi.Verdict {
	found := "no rollout"
	if result.RolloutCount > 0 {
		found = plural(result.RolloutCount, "rollout")
	}
	if container != "" {
		found += " of the container " + container
	}
	verdict := decideWhatRan(len(result.Rollouts) > 0, found, &result.Gaps)

	earlier := 0
	for i := range result.Rollouts {
		if result.Rollouts[i].Earlier {
			earlier++
		}
	}
	if earlier > 0 {
		verdict.Summary += fmt.Sprintf(" Also listed: %s whose image was still in use.", plural(earlier, "earlier rollout"))
	}
	return verdict
}

func decideWhatRan(ran bool, found string, gaps *catalogapi.Gaps) catalogapi.Verdict {
	var b verdictBuilder
	b.addHistoryGaps(gaps)
	b.addScanProblems(gaps)
	b.addNamespaceGaps(gaps)
	where := describeScope(gaps)

	switch incomplete := len(b.Missing) > 0; {
	case ran && incomplete:
		b.Answer, b.Summary = catalogapi.Yes, fmt.Sprintf("Found %s%s, but some may have been missed.", found, where)
	case ran:
		b.Answer, b.Summary = catalogapi.Yes, fmt.Sprintf("Found %s%s.", found, where)
	case incomplete:
		b.Answer, b.Summary = catalogapi.NotCertain, fmt.Sprintf("Not certain. It was not seen running%s.", where)
	default:
		b.Answer, b.Summary = catalogapi.No, fmt.Sprintf("It did not run%s.", where)
	}
	return b.Verdict
}

// NamespaceText tells a deleted namespace from a later one with the same name.
func NamespaceText(namespace string, deleted bool) string {
	if deleted {
		return namespace + " (deleted)"
	}
	return namespace
}
