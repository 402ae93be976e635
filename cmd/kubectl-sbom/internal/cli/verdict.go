package cli

import (
	"errors"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxReasonsPerKind limits the reasons that are printed without -o wide.
const maxReasonsPerKind = 5

const inScopeUsage = "Ask only about the namespaces and images that the scans are meant to cover"

var errNoVerdict = errors.New("the catalog gave no verdict: upgrade the chart to this plugin's release")

var exitCodeByAnswer = map[catalogapi.Answer]exitCode{
	catalogapi.Yes:        exitYes,
	catalogapi.No:         exitNo,
	catalogapi.NotCertain: exitNotCertain,
}

// checkAnswer returns an error if the catalog is too old to have answered the question. It prints the answer's time.
func (a *app) checkAnswer(verdict *catalogapi.Verdict, asked catalogapi.When, understood *catalogapi.TimeRange) error {
	if _, ok := exitCodeByAnswer[verdict.Answer]; !ok {
		return errNoVerdict
	}
	return a.confirmTime(asked, understood)
}

// printVerdict writes the summary and its reasons to standard error.
func (a *app) printVerdict(verdict *catalogapi.Verdict) {
	a.notef("%s", verdict.Summary)
	a.printReasons("Missing", verdict.Missing)
	a.printReasons("Notes", verdict.Notes)
}

func (a *app) printReasons(heading string, reasons []catalogapi.Reason) {
	if len(reasons) == 0 {
		return
	}
	if a.format != formatWide {
		reasons = inventory.TruncateReasons(reasons, maxReasonsPerKind, "-o wide")
	}

	a.notef("%s:", heading)
	for _, reason := range reasons {
		a.notef("  %s", reason.Message)
	}
}
