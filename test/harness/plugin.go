package harness

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// The exit codes of kubectl sbom.
const (
	ExitOK         = 0
	ExitNo         = 1
	ExitError      = 2
	ExitNotCertain = 3
)

// Plugin is the start of a command line that runs kubectl sbom.
type Plugin []string

// Command returns the plugin's command with extra arguments. The process is killed when the test ends.
func (p Plugin) Command(t testing.TB, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), p[0], slices.Concat(p[1:], args)...)
}

// Run runs the plugin once.
func (p Plugin) Run(t testing.TB, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var outBuffer, errBuffer bytes.Buffer
	command := p.Command(t, args...)
	command.Stdout = &outBuffer
	command.Stderr = &errBuffer
	err := command.Run()
	if command.ProcessState == nil {
		t.Fatal(err) // The plugin did not start.
	}
	return outBuffer.String(), errBuffer.String(), command.ProcessState.ExitCode()
}

// Await reruns the plugin until it exits with code and its output contains every part. A space in a part matches
// any run of white space. A part that starts with "!" must be absent.
//
// Use Await for tables and error messages. For anything else, use a typed method such as AwaitFind.
func (p Plugin) Await(t testing.TB, args string, code int, parts ...string) {
	t.Helper()
	p.AwaitOutput(t, args, code, func(stdout, stderr string) error {
		output := strings.Join(strings.Fields(stdout+" "+stderr), " ")
		for _, part := range parts {
			text, wantAbsent := strings.CutPrefix(part, "!")
			if strings.Contains(output, text) == wantAbsent {
				return fmt.Errorf("want %q", part)
			}
		}
		return nil
	})
}

// AwaitOutput reruns the plugin until one run both exits with code and passes check.
func (p Plugin) AwaitOutput(t testing.TB, args string, code int, check func(stdout, stderr string) error) {
	t.Helper()
	testenv.Eventually(t, func() error {
		stdout, stderr, got := p.Run(t, strings.Fields(args)...)
		if got != code {
			return fmt.Errorf("%s: exited with %d, want %d:\n%.5000s%s", args, got, code, stdout, stderr)
		}
		if err := check(stdout, stderr); err != nil {
			return fmt.Errorf("%s: %w:\n%.5000s%s", args, err, stdout, stderr)
		}
		return nil
	})
}
