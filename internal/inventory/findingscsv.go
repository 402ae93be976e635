package inventory

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

var findingColumns = []string{
	"advisory", "aliases", "severity", "cvss", "epss", "known_exploited", "package", "version", "uncertain", "purl",
	"path", "fix_state", "fixed_in", "image", "digest", "namespace", "workload", "containers", "running", "owner",
	"scanned_by_tag", "first_seen", "exception", "exception_status", "exception_expires",
}

// WriteFindingsCSV is like WriteCSV for findings. The column "row" is "match", or "excepted" for a finding that an
// exception covers.
func WriteFindingsCSV(w io.Writer, result *catalogapi.FindingsResult) error {
	out := newCSVWriter(w, &result.Verdict, result.Time, findingColumns, nil)
	for row := range result.Rows() {
		kind := "match"
		if row.Exception != nil {
			kind = "excepted"
		}
		period := periodCells(row.Period, row.EarlierImages, row.NamespaceDeleted)
		if err := out.write(findingCells(&row), kind, "", period...); err != nil {
			return err
		}
	}
	return out.finish()
}

func findingCells(row *catalogapi.FindingRow) []string {
	advisory := row.Advisory
	cells := []string{
		advisory.ID, strings.Join(advisory.Aliases, "; "), string(advisory.Severity), formatScore(advisory.CVSS),
		formatScore(advisory.EPSS), strconv.FormatBool(advisory.KnownExploited),
		row.Package, row.Version, strconv.FormatBool(row.Uncertain), row.PURL, row.Path,
		string(row.Fix.State), strings.Join(row.Fix.Versions, "; "),
		row.RefsText(), row.Digest, row.Namespace, row.Workload, strings.Join(row.Containers, "; "), row.RunningText(),
		row.Owner, formatTime(row.ScannedByTag), formatTime(&row.FirstSeen),
	}
	if e := row.Exception; e != nil {
		return slices.Concat(cells, []string{e.ID, string(e.Status), formatTime(&e.ExpiresAt)})
	}
	return cells
}

// formatScore returns "" for zero, which means that there is no score.
func formatScore(score float64) string {
	if score == 0 {
		return ""
	}
	return strconv.FormatFloat(score, 'f', -1, 64)
}
