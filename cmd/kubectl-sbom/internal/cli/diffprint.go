package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// diffOutput is what -o json and -o yaml print. For two images, it is a catalogapi.DiffResult.
type diffOutput struct {
	// From and To are not set if several containers are compared.
	From    *catalogapi.Image `json:"from,omitempty"`
	To      *catalogapi.Image `json:"to,omitempty"`
	Changes []containerChange `json:"changes"`
	// Containers is set if a workload is compared with itself.
	Containers []comparedImages      `json:"containers,omitempty"`
	Time       *catalogapi.TimeRange `json:"time,omitempty"`
	// NoEarlierImage is true if nothing was compared, because the history has only the latest images.
	NoEarlierImage bool `json:"noEarlierImage,omitempty"`
	// HistoryGaps lists the gaps in which a compared moment lies, except those that --in-scope leaves out.
	HistoryGaps []catalogapi.HistoryGap `json:"historyGaps,omitempty"`
}

type containerChange struct {
	catalogapi.Change
	Container string `json:"container,omitempty"`
}

// comparedImages lacks From if the container was added, and To if it was removed.
type comparedImages struct {
	Container string            `json:"container"`
	From      *catalogapi.Image `json:"from,omitempty"`
	To        *catalogapi.Image `json:"to,omitempty"`
	// Error says why the container's changes are not known.
	Error string `json:"error,omitempty"`
}

func (c comparedImages) haveOneDigest() bool {
	return c.From != nil && c.To != nil && c.From.Digest != "" && c.From.Digest == c.To.Digest
}

func (c comparedImages) describe() string {
	switch {
	case c.From == nil:
		return fmt.Sprintf("Added, with %s.", describeImage(*c.To, nil))
	case c.To == nil:
		return fmt.Sprintf("Removed. It ran %s.", describeImage(*c.From, nil))
	case c.haveOneDigest():
		return fmt.Sprintf("Both are %s.", describeImage(*c.To, nil))
	}
	return fmt.Sprintf("Comparing %s with %s.", describeImage(*c.From, nil), describeImage(*c.To, nil))
}

func (o *diffOutput) exitCode() exitCode {
	failed := func(c comparedImages) bool { return c.Error != "" }
	addedOrRemoved := func(c comparedImages) bool { return c.From == nil || c.To == nil }
	switch {
	case slices.ContainsFunc(o.Containers, failed):
		return exitError
	case len(o.Changes) > 0 || slices.ContainsFunc(o.Containers, addedOrRemoved):
		return exitNo
	case len(o.HistoryGaps) > 0:
		return exitNotCertain
	}
	return exitYes
}

func (a *app) printDiff(output *diffOutput) error {
	if a.format.isStructured() {
		return a.printStructured(output)
	}
	if len(output.Changes) == 0 {
		if code := output.exitCode(); !output.NoEarlierImage && (code == exitYes || code == exitNotCertain) {
			a.notef("They have the same packages.")
		}
		return nil
	}

	relicensed := slices.ContainsFunc(output.Changes, func(c containerChange) bool { return c.Licenses != nil })
	t := a.newTable("CHANGE", "PACKAGE", "TYPE", "FROM", "TO",
		onlyIf(len(output.Containers) > 1, "CONTAINER"), onlyIf(relicensed, "~LICENCES"))
	for _, c := range output.Changes {
		from, to := slices.Concat(c.From, c.Version), slices.Concat(c.To, c.Version)
		t.addRow(c.Change.Change, c.Name, c.Type, strings.Join(from, ", "), strings.Join(to, ", "), c.Container,
			licenseChangeText(c.Licenses))
	}
	return t.flush()
}

func licenseChangeText(change *catalogapi.LicenseChange) string {
	if change == nil {
		return ""
	}
	text := func(licenses []string) string { return cmp.Or(strings.Join(licenses, ", "), "unknown") }
	return text(change.From) + " -> " + text(change.To)
}
