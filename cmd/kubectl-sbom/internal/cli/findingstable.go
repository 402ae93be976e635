package cli

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxTerminalRows limits a table of findings on a terminal. A pipe gets every row, so that grep misses none.
const maxTerminalRows = 50

// printFindingRows prints a row for each finding in each workload.
func (a *app) printFindingRows(result *catalogapi.FindingsResult) error {
	past := result.Time != nil
	t := a.newTable(wideUnless(len(result.Advisories) > 1, "ADVISORY"), "+SEVERITY", "+KEV", "+EPSS",
		"~PACKAGE", "INSTALLED", "FIXED", "NAMESPACE", "WORKLOAD", "~CONTAINERS", "OWNER", "~IMAGE", "~PATH",
		wideUnless(result.ListsExcepted, "EXCEPTION"), onlyIf(!past, "+RUNNING"),
		onlyIf(past, "FROM"), onlyIf(past, "TO"), "+FIRST SEEN", "+DIGEST", "+ALIASES")
	t.limitOnTerminal(maxTerminalRows)

	for row := range result.Rows() {
		advisory := row.Advisory
		var firstSeen string
		if !row.FirstSeen.IsZero() {
			firstSeen = relativeTime(&row.FirstSeen)
		}
		image := withEarlierImages(imageText(row.RefsText(), row.ScannedByTag), row.EarlierImages)
		from, to := periodCells(row.Period)
		t.addRow(advisory.ID, string(advisory.Severity), kevText(advisory), epssText(advisory.EPSS),
			row.Package, installedText(&row), fixText(row.Fix), inventory.NamespaceText(row.Namespace, row.NamespaceDeleted),
			row.Workload, strings.Join(row.Containers, ","), row.Owner, image, row.Path, exceptionText(row.Exception),
			row.RunningText(), from, to, firstSeen, row.Digest, strings.Join(advisory.Aliases, ","))
	}
	return a.flushAndCount(t)
}

// findingGroup is one row of the default table of vulns.
type findingGroup struct {
	first             catalogapi.FindingRow
	workloads, owners sets.Set[string]
	periods           []catalogapi.Period
}

func (g *findingGroup) add(row *catalogapi.FindingRow) {
	switch {
	case row.Namespace == "":
		g.workloads.Insert("unlisted workloads of " + row.Image)
	case row.NamespaceDeleted:
		g.workloads.Insert(row.Namespace + "/" + row.Workload + " (namespace deleted)")
	default:
		g.workloads.Insert(row.Namespace + "/" + row.Workload)
	}
	if row.Owner != "" {
		g.owners.Insert(row.Owner)
	}
	if row.Period != nil {
		g.periods = append(g.periods, *row.Period)
	}
}

// groupFindings joins the rows that the table would show alike, and keeps their order.
func groupFindings(result *catalogapi.FindingsResult) []*findingGroup {
	type key struct {
		advisory, pkg, version, fix string
		severity                    catalogapi.Severity
		exception                   *catalogapi.Exception
	}
	var groups []*findingGroup
	byKey := map[key]*findingGroup{}
	for row := range result.Rows() {
		k := key{
			advisory: row.Advisory.CommonName(), severity: row.Advisory.Severity,
			pkg: row.Package, version: row.Version, fix: fixText(row.Fix), exception: row.Exception,
		}
		group := byKey[k]
		if group == nil {
			group = &findingGroup{first: row, workloads: sets.New[string](), owners: sets.New[string]()}
			byKey[k], groups = group, append(groups, group)
		}
		group.add(&row)
	}
	return groups
}

// printFindingGroups prints a row for each advisory and package, however many workloads have it.
func (a *app) printFindingGroups(result *catalogapi.FindingsResult) error {
	past := result.Time != nil
	t := a.newTable("ADVISORY", "SEVERITY", "KEV", "EPSS", "~PACKAGE", "~INSTALLED", "~FIXED", "~WORKLOADS", "~OWNERS",
		onlyIf(past, "FROM"), onlyIf(past, "TO"), wideUnless(result.ListsExcepted, "EXCEPTION"))
	t.limitOnTerminal(maxTerminalRows)

	for _, group := range groupFindings(result) {
		row, advisory := &group.first, group.first.Advisory
		from, to := periodCells(spanOf(group.periods))
		t.addRow(advisory.CommonName(), string(advisory.Severity), kevText(advisory), epssText(advisory.EPSS),
			row.Package, installedText(row), fixText(row.Fix), firstAndCount(sets.List(group.workloads)),
			firstAndCount(sets.List(group.owners)), from, to, exceptionText(row.Exception))
	}
	return a.flushAndCount(t)
}

func (a *app) flushAndCount(t *table) error {
	err := t.flush()
	if t.omitted > 0 {
		a.notef("And %d more, which -o wide lists.", t.omitted)
	}
	return err
}

func wideUnless(always bool, heading string) string {
	if always {
		return heading
	}
	return "+" + heading
}

func kevText(advisory *catalogapi.Advisory) string {
	if advisory.KnownExploited {
		return "yes"
	}
	return ""
}

// epssText returns a percentage that is never rounded to an impossibility or a certainty, or "" if there is no score.
func epssText(epss float64) string {
	switch {
	case epss == 0:
		return ""
	case epss < 0.001:
		return "<0.1%"
	case epss > 0.999:
		return ">99.9%"
	}
	return fmt.Sprintf("%.1f%%", epss*100)
}

func installedText(row *catalogapi.FindingRow) string {
	if row.Uncertain {
		return strings.TrimSpace(row.Version + " (possible)")
	}
	return row.Version
}

func fixText(fix catalogapi.Fix) string {
	switch {
	case len(fix.Versions) > 0:
		return strings.Join(fix.Versions, ",")
	case fix.State == catalogapi.FixNotYet:
		return "(not yet)"
	case fix.State == catalogapi.FixNotPlanned:
		return "(won't fix)"
	}
	return ""
}

func exceptionText(exception *catalogapi.Exception) string {
	if exception == nil {
		return ""
	}
	return fmt.Sprintf("%s (%s, expires %s)", exception.ID, exception.Status, relativeTime(&exception.ExpiresAt))
}
