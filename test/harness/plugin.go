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

// Plugin is the start of a command line that runs kubectl sbom.
type Plugin []string

// Command returns it with more arguments. It ends with the test.
func (p Plugin) Command(t testing.TB, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), p[0], slices.Concat(p[1:], args)...)
}

// Run returns what it prints, what it notes, and its exit code.
func (p Plugin) Run(t testing.TB, args ...string) (out, notes string, code int) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command := p.Command(t, args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return stdout.String(), stderr.String(), command.ProcessState.ExitCode()
}

// Await runs it until it exits with a code and has said each part, in which a space stands for any
// white space. A part that starts with ! must not be said.
func (p Plugin) Await(t testing.TB, args string, code int, parts ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		out, notes, got := p.Run(t, strings.Fields(args)...)
		said := strings.Join(strings.Fields(out+" "+notes), " ")
		for _, part := range parts {
			if text, absent := strings.CutPrefix(part, "!"); strings.Contains(said, text) == absent {
				return fmt.Errorf("%s: want %q of:\n%.3000s%s", args, part, out, notes)
			}
		}
		if got != code {
			return fmt.Errorf("%s exited with %d, want %d:\n%.3000s%s", args, got, code, out, notes)
		}
		return nil
	})
}
