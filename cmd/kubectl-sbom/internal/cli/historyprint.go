package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxTerminalChanges limits each of a rollout's lists on a terminal.
const maxTerminalChanges = 10

// printHistory prints a table of the rollouts, with each one's changes below its row.
func (a *app) printHistory(result *catalogapi.HistoryResult) error {
	if a.format.isStructured() {
		result.Rollouts = append([]catalogapi.Rollout{}, result.Rollouts...)
		return a.printStructured(result)
	}
	if len(result.Rollouts) == 0 {
		return nil
	}
	defer a.notef("")

	rows := a.rolloutRows(result.Rollouts)
	out := bufio.NewWriter(a.stdout)
	_, _ = out.WriteString(rows[0]) // Flush reports write errors
	for i := range result.Rollouts {
		if i > 0 {
			_, _ = out.WriteString("\n")
		}
		_, _ = out.WriteString(rows[i+1])
		if result.Rollouts[i].Earlier && result.Time != nil {
			_, _ = fmt.Fprintln(out, "    rolled out before", cellTime(result.Time.From))
		}
		for _, line := range a.changeLines(&result.Rollouts[i], &result.Matching) {
			_, _ = fmt.Fprintln(out, "   ", inventory.Printable(line))
		}
	}
	return out.Flush()
}

// rolloutRows returns the aligned headings, followed by a line for each rollout.
func (a *app) rolloutRows(rollouts []catalogapi.Rollout) []string {
	showNamespace := a.allNamespaces || slices.ContainsFunc(rollouts, func(r catalogapi.Rollout) bool {
		return r.NamespaceDeleted
	})
	t := a.newTable(wideUnless(showNamespace, "NAMESPACE"), "FROM", "TO", "CONTAINER", "~IMAGE", "DIGEST", "~OWNER",
		"ROLLBACK", "+PLATFORM")
	for _, r := range rollouts {
		digest, rollback := r.Image.Digest, ""
		if a.format != formatWide {
			digest = inventory.ShortDigest(digest)
		}
		if r.Rollback {
			rollback = "rollback"
		}
		from, to := periodCells(&r.Period)
		t.addRow(inventory.NamespaceText(r.Namespace, r.NamespaceDeleted), from, to, r.Container, r.Image.Name(), digest,
			strings.Join(r.Owners, ","), rollback, r.Image.Platform)
	}

	var text strings.Builder
	t.out = &text
	_ = t.flush() // A Builder does not fail.
	return slices.Collect(strings.Lines(text.String()))
}

func (a *app) changeLines(rollout *catalogapi.Rollout, matching *catalogapi.Matching) []string {
	if rollout.Previous != "" {
		return append(a.packageLines(rollout), a.findingLines(rollout, matching)...)
	}
	lines := []string{"the container's first image in the history"}
	if rollout.Image.Reason != "" {
		lines = append(lines, a.packageLines(rollout)...)
	}
	return lines
}

func changeLine(label, text string) string { return fmt.Sprintf("%-21s%s", label, text) }

func (a *app) packageLines(rollout *catalogapi.Rollout) []string {
	switch image := &rollout.Image; {
	case rollout.Packages == nil && image.Reason != "":
		return []string{changeLine("packages not known", strings.TrimSuffix(image.Reason+": "+image.Message, ": "))}
	case rollout.Packages == nil:
		return []string{changeLine("packages not known", "those of this image or the previous one are missing")}
	case len(rollout.Packages.Changes) == 0:
		return []string{"packages unchanged"}
	}

	var lines []string
	for _, change := range rollout.Packages.Changes {
		versions := strings.Join(slices.Concat(change.From, change.To, change.Version), ", ")
		if change.Change == catalogapi.Changed {
			versions = strings.Join(change.From, ", ") + " -> " + strings.Join(change.To, ", ")
		}
		text := strings.TrimSpace(change.Name + " " + versions)
		if change.Licenses != nil {
			text += " (licence " + licenseChangeText(change.Licenses) + ")"
		}
		lines = append(lines, changeLine("package "+change.Change, text))
	}
	return a.shortenList(lines, "packages")
}

func (a *app) findingLines(rollout *catalogapi.Rollout, matching *catalogapi.Matching) []string {
	const unknown = "findings not known"
	switch findings := rollout.Findings; {
	case findings == nil && rollout.Packages == nil:
		return []string{unknown}
	case findings == nil && matching.Database == nil:
		return []string{changeLine(unknown, "there is no vulnerability database")}
	case findings == nil:
		return []string{changeLine(unknown, "an image has not been matched against the current database yet")}
	case len(findings.Added)+len(findings.Removed) == 0:
		return []string{"findings unchanged"}
	}
	return append(a.findingChangeLines(catalogapi.Added, rollout.Findings.Added),
		a.findingChangeLines(catalogapi.Removed, rollout.Findings.Removed)...)
}

func (a *app) findingChangeLines(change string, findings []catalogapi.FindingChange) []string {
	var lines []string
	for _, f := range findings {
		rating := string(cmp.Or(f.Severity, catalogapi.SeverityUnknown))
		if f.KnownExploited {
			rating += ", KEV"
		}
		text := fmt.Sprintf("%s (%s) in %s %s", f.Advisory, rating, f.Package, f.Version)
		lines = append(lines, changeLine("finding "+change, text))
	}
	return a.shortenList(lines, change+" findings")
}

// shortenList counts the end of a long list instead of showing it, except with -o wide and for a file or a pipe.
func (a *app) shortenList(lines []string, plural string) []string {
	more := len(lines) - maxTerminalChanges
	if a.width == 0 || a.format == formatWide || more < 2 {
		return lines
	}
	return append(lines[:maxTerminalChanges], fmt.Sprintf("and %d more %s, which -o wide lists", more, plural))
}
