package harness

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// Matcher is one expectation about the decoded output of a command. Package has provides the common ones.
type Matcher[T any] struct {
	// Description completes the sentence "want ..." in a failure message.
	Description string
	Matches     func(T) bool
}

// FindOutput is the output of `kubectl sbom find -o json`.
type FindOutput struct {
	catalogapi.Verdict
	Results []catalogapi.Row `json:"results"`
	catalogapi.Gaps
}

// DoctorCheck is one item in the output of `kubectl sbom doctor -o json`.
type DoctorCheck struct {
	Result string `json:"result"`
	Check  string `json:"check"`
	Detail string `json:"detail"`
}

// The results of a DoctorCheck.
const (
	DoctorOK      = "ok"
	DoctorWarning = "warning"
	DoctorFailed  = "FAILED"
)

// Event is a public event of any type.
type Event = messages.Event[EventData]

// EventData combines the fields of messages.ImageData and messages.ScanData.
type EventData struct {
	messages.ImageData
	Cause      string           `json:"cause"`
	Result     string           `json:"result"`
	Superseded bool             `json:"superseded"`
	Images     *messages.Counts `json:"images"`
}

// FindExitCode returns the exit code that `kubectl sbom find` documents for an answer.
func FindExitCode(answer catalogapi.Answer) int {
	switch answer {
	case catalogapi.Yes:
		return ExitOK
	case catalogapi.No:
		return ExitNo
	default:
		return ExitNotCertain
	}
}

// AwaitFind reruns `find` until it gives the answer, with that answer's exit code, and satisfies every matcher.
func (p Plugin) AwaitFind(
	t testing.TB, args string, answer catalogapi.Answer, matchers ...Matcher[FindOutput],
) FindOutput {
	t.Helper()
	hasAnswer := Matcher[FindOutput]{
		Description: fmt.Sprintf("the verdict %q", answer),
		Matches:     func(output FindOutput) bool { return output.Answer == answer },
	}
	return AwaitJSON(t, p, "find "+args, FindExitCode(answer), append(matchers, hasAnswer)...)
}

// AwaitStatus reruns `status` until it exits with code and satisfies every matcher.
func (p Plugin) AwaitStatus(t testing.TB, args string, code int, matchers ...Matcher[[]catalogapi.Scan]) {
	t.Helper()
	AwaitJSON(t, p, "status "+args, code, matchers...)
}

// AwaitDoctor reruns `doctor` until it exits with code and satisfies every matcher.
func (p Plugin) AwaitDoctor(t testing.TB, args string, code int, matchers ...Matcher[[]DoctorCheck]) {
	t.Helper()
	AwaitJSON(t, p, "doctor "+args, code, matchers...)
}

// AwaitEvents reruns `events` until it succeeds and satisfies every matcher.
func (p Plugin) AwaitEvents(t testing.TB, args string, matchers ...Matcher[[]Event]) {
	t.Helper()
	p.AwaitOutput(t, "events "+args+" -o json", ExitOK, func(stdout, _ string) error {
		var events []Event
		for line := range strings.Lines(stdout) {
			var event Event
			if err := json.Unmarshal([]byte(line), &event); err != nil {
				return err
			}
			events = append(events, event)
		}
		return matchAll(events, matchers)
	})
}

// AwaitJSON reruns any command with `-o json` until it exits with code, and its output decodes into a T that
// satisfies every matcher. It returns that value.
func AwaitJSON[T any](t testing.TB, p Plugin, args string, code int, matchers ...Matcher[T]) (output T) {
	t.Helper()
	p.AwaitOutput(t, args+" -o json", code, func(stdout, _ string) error {
		var decoded T
		if err := json.Unmarshal([]byte(stdout), &decoded); err != nil {
			return err
		}
		output = decoded
		return matchAll(decoded, matchers)
	})
	return output
}

func matchAll[T any](output T, matchers []Matcher[T]) error {
	for _, matcher := range matchers {
		if !matcher.Matches(output) {
			return fmt.Errorf("want %s", matcher.Description)
		}
	}
	return nil
}
