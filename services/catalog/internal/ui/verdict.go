package ui

import (
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

const (
	// visibleReasons is how many reasons are shown without a click, and maxReasonsPerKind how many after one.
	visibleReasons    = 2
	maxReasonsPerKind = 20
)

// verdict leads an answer.
type verdict struct {
	catalogapi.Verdict
	Headline string
	// Tone is the class that colours it.
	Tone string
	// Reasons and MoreReasons hold the Missing.
	Reasons, MoreReasons, ShownNotes []string
	Actions                          []part
}

// headlines holds the words for the answers yes and no.
type headlines struct {
	yes, no string
	// isAlarm is true if yes is bad news.
	isAlarm bool
	// excepted counts the findings that exceptions cover. With any, the answer no is not an all clear.
	excepted int
}

func aboutFindings(excepted int) headlines {
	return headlines{yes: "Vulnerable", no: "No findings", isAlarm: true, excepted: excepted}
}

var aboutPresence = headlines{yes: "Yes", no: "No"}

// withoutFlags rewrites the advice that is meant for the command line.
var withoutFlags = strings.NewReplacer(
	" To ask only about what the scans cover, use --in-scope.", "",
	"To ask about one of them, use -n.", "To ask about one of them, choose it as the namespace.",
	"give its OSV record to affected -f, or find", "give its OSV record to kubectl sbom affected -f, or search for",
)

func newVerdict(r *request, answer catalogapi.Verdict, words headlines) *verdict {
	v := &verdict{Verdict: answer, Headline: words.no, Tone: "good"}
	switch {
	case answer.Answer == catalogapi.NotCertain:
		v.Headline, v.Tone = "Not certain", "unknown"
	case answer.Answer == catalogapi.Yes && words.isAlarm:
		v.Headline, v.Tone = words.yes, "bad"
	case answer.Answer == catalogapi.Yes:
		v.Headline, v.Tone = words.yes, "info"
	case words.excepted > 0:
		v.Headline, v.Tone = "Excepted", "info"
	}

	missing := messagesOf(answer.Missing)
	v.Reasons, v.MoreReasons = missing[:min(len(missing), visibleReasons)], missing[min(len(missing), visibleReasons):]
	v.ShownNotes = messagesOf(answer.Notes)

	isOutOfScope := func(reason catalogapi.Reason) bool { return strings.HasSuffix(reason.Message, "--in-scope.") }
	if r.scope.InScope {
		v.Actions = append(v.Actions, link("Also count what no scan covers", r.with("inScope", "")))
	} else if slices.ContainsFunc(answer.Missing, isOutOfScope) {
		v.Actions = append(v.Actions, link("Ask only about what the scans cover", r.with("inScope", "true")))
	}
	return v
}

func verdictOf(r *request, s *query.Summary) *verdict {
	return newVerdict(r, s.Verdict, aboutFindings(s.Excepted))
}

// HasLongReason reports whether a phone cuts one of the Reasons short, until the user asks for more.
func (v *verdict) HasLongReason() bool {
	const twoLines = 100
	return slices.ContainsFunc(v.Reasons, func(reason string) bool { return len(reason) > twoLines })
}

// Sentence returns the summary, without what the headline has said.
func (v *verdict) Sentence() string { return strings.TrimPrefix(v.Summary, "Not certain. ") }

func messagesOf(reasons []catalogapi.Reason) (messages []string) {
	for _, reason := range inventory.TruncateReasons(reasons, maxReasonsPerKind, "the CSV") {
		messages = append(messages, withoutFlags.Replace(reason.Message))
	}
	return messages
}
