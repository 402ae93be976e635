package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// tutorialStep matches a block of commands, and the block of output that may follow it.
var tutorialStep = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```\n)?")

// The tutorial relies on the default scan, which hack/e2e.sh leaves covering the tutorial's namespace.
func TestTheTutorialWorksAsWritten(t *testing.T) {
	t.Parallel()
	page := testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "docs/getting-started/tutorial.md")))(t)
	steps := tutorialStep.FindAllStringSubmatch(string(page), -1)
	if blocks := strings.Count(string(page), "```sh"); blocks == 0 || len(steps) != blocks {
		t.Fatalf("found %d steps in %d blocks of commands", len(steps), blocks)
	}
	t.Cleanup(func() { _, _ = runShell("kubectl delete namespace tutorial --ignore-not-found --wait=false") })

	for _, step := range steps {
		commands, shown := step[1], step[2]
		if shown == "" {
			_, err := runShell(commands)
			testenv.Check(t, err)
			continue
		}
		// Retry, because the catalog may not have indexed the SBOM yet. A step with shown output changes nothing.
		testenv.Eventually(t, func() error {
			output, err := runShell(commands)
			if err != nil {
				return err
			}
			return expectLines(output, shown)
		})
	}
}

func runShell(commands string) (string, error) {
	output, err := exec.Command("bash", "-eo", "pipefail", "-c", commands).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s%w: %s", commands, err, output)
	}
	return string(output), nil
}

// expectLines checks that output has each line that the tutorial shows. An ellipsis stands for any
// text, and columns may have any width.
func expectLines(output, shown string) error {
	for line := range strings.Lines(shown) {
		pattern := strings.Join(strings.Fields(regexp.QuoteMeta(line)), " +")
		pattern = strings.ReplaceAll(pattern, "…", ".*")
		if !regexp.MustCompile(`(?m)^` + pattern + ` *$`).MatchString(output) {
			return fmt.Errorf("the tutorial shows the line %q, but the output is:\n%s", line, output)
		}
	}
	return nil
}
