package inventory

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

var (
	// matchColumns are filled only in the rows that describe a match.
	matchColumns = []string{
		"package", "version", "uncertain", "purl", "licenses", "image", "digest", "namespace", "workload",
		"container", "running", "path", "match", "scanned_by_tag",
	}
	csvHeader = slices.Concat(matchColumns, []string{"row", "verdict", "detail"})
)

// WriteCSV writes the matches, then the verdict, then the missing items and the notes. A search with no match thus
// never produces an empty file, which could be mistaken for the answer "no".
func WriteCSV(w io.Writer, result *catalogapi.FindResult) error {
	out := csv.NewWriter(w)
	write := func(matchCells []string, rowKind, detail string) {
		cells := make([]string, len(matchColumns), len(csvHeader))
		copy(cells, matchCells)
		cells = append(cells, rowKind, string(result.Answer), detail)
		for i, cell := range cells {
			cells[i] = escapeCell(cell)
		}
		_ = out.Write(cells) // out.Error reports a failure
	}

	_ = out.Write(csvHeader)
	for row := range result.Rows() {
		write([]string{
			row.Package, row.Version, strconv.FormatBool(row.Uncertain), row.PURL, strings.Join(row.Licenses, "; "),
			row.RefsText(), row.Digest, row.Namespace, row.Workload, row.Container, row.RunningText(), row.Path,
			string(row.Match), formatTime(row.ScannedByTag),
		}, "match", "")
		if err := out.Error(); err != nil {
			return err
		}
	}

	write(nil, "verdict", result.Summary)
	for _, reason := range result.Missing {
		write(nil, "missing", reason.Message)
	}
	for _, reason := range result.Notes {
		write(nil, "note", reason.Message)
	}
	out.Flush()
	return out.Error()
}

// escapeCell escapes control characters, and keeps a spreadsheet from evaluating the cell as a formula.
func escapeCell(cell string) string {
	looksLikeFormula := strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0
	if looksLikeFormula {
		return "'" + Printable(cell)
	}
	return Printable(cell)
}

// formatTime returns RFC 3339 in UTC, or "" for nil.
func formatTime(t *metav1.Time) string {
	if t == nil {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// Printable replaces non-printable characters with Go escape sequences, so that untrusted text cannot move a
// terminal's cursor or reorder the text around it.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}
