package inventory

import (
	"encoding/csv"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

var matchColumns = []string{
	"package", "version", "uncertain", "purl", "licenses", "image", "digest", "namespace", "workload",
	"container", "running", "path", "match", "scanned_by_tag",
}

// periodColumns end the rows of an answer about the past. In the verdict's row, from and to are the question's time.
var periodColumns = []string{"from", "to", "end_unknown", "intermittent", "earlier_images", "namespace_deleted"}

// WriteCSV writes the matches, then the verdict, then the missing items and the notes. A search with no match thus
// never produces an empty file, which could be mistaken for the answer "no".
func WriteCSV(w io.Writer, result *catalogapi.FindResult) error {
	out := newCSVWriter(w, &result.Verdict, result.Time, matchColumns, []string{"owner"})
	for row := range result.Rows() {
		err := out.write([]string{
			row.Package, row.Version, strconv.FormatBool(row.Uncertain), row.PURL, strings.Join(row.Licenses, "; "),
			row.RefsText(), row.Digest, row.Namespace, row.Workload, row.Container, row.RunningText(), row.Path,
			string(row.Match), formatTime(row.ScannedByTag), row.Owner,
		}, "match", "", periodCells(row.Period, row.EarlierImages, row.NamespaceDeleted)...)
		if err != nil {
			return err
		}
	}
	return out.finish()
}

// WriteTableCSV is like WriteCSV for any table.
func WriteTableCSV(w io.Writer, verdict *catalogapi.Verdict, headings []string, rows iter.Seq[[]string]) error {
	out := newCSVWriter(w, verdict, nil, headings, nil)
	for row := range rows {
		if err := out.write(row, "match", ""); err != nil {
			return err
		}
	}
	return out.finish()
}

func periodCells(period *catalogapi.Period, earlierImages int, namespaceDeleted bool) []string {
	if period == nil {
		return nil
	}
	return append(rangeCells(period.From, period.To), strconv.FormatBool(period.EndUnknown),
		strconv.FormatBool(period.Intermittent), strconv.Itoa(earlierImages), strconv.FormatBool(namespaceDeleted))
}

func rangeCells(from, to time.Time) []string {
	return []string{formatTime(&metav1.Time{Time: from}), formatTime(&metav1.Time{Time: to})}
}

// csvWriter gives every row the columns row, verdict and detail. They come between the leading and the trailing
// columns, so that a new column does not move those that scripts already read.
type csvWriter struct {
	out               *csv.Writer
	verdict           *catalogapi.Verdict
	leading, trailing int
	// asked is nil unless the answer is about the past.
	asked *catalogapi.TimeRange
}

func newCSVWriter(
	w io.Writer, verdict *catalogapi.Verdict, asked *catalogapi.TimeRange, leading, trailing []string,
) *csvWriter {
	headings := slices.Concat(leading, []string{"row", "verdict", "detail"}, trailing)
	if asked != nil {
		headings = append(headings, periodColumns...)
	}
	out := csv.NewWriter(w)
	_ = out.Write(headings) // finish reports a failure
	return &csvWriter{out: out, verdict: verdict, leading: len(leading), trailing: len(trailing), asked: asked}
}

// write takes the leading cells followed by the trailing ones. Those that it is not given stay empty.
func (c *csvWriter) write(given []string, rowKind, detail string, period ...string) error {
	cells := make([]string, c.leading+c.trailing)
	copy(cells, given)
	cells = slices.Insert(cells, c.leading, rowKind, string(c.verdict.Answer), detail)
	if c.asked != nil {
		cells = append(cells, make([]string, len(periodColumns))...)
		copy(cells[len(cells)-len(periodColumns):], period)
	}
	for i, cell := range cells {
		cells[i] = escapeCell(cell)
	}
	return c.out.Write(cells)
}

// finish writes the verdict and its reasons, and returns the first error of any write.
func (c *csvWriter) finish() error {
	var asked []string
	if c.asked != nil {
		asked = rangeCells(c.asked.From, c.asked.To)
	}
	_ = c.write(nil, "verdict", c.verdict.Summary, asked...)
	for _, reason := range c.verdict.Missing {
		_ = c.write(nil, "missing", reason.Message)
	}
	for _, reason := range c.verdict.Notes {
		_ = c.write(nil, "note", reason.Message)
	}
	c.out.Flush()
	return c.out.Error()
}

// escapeCell escapes control characters, and keeps a spreadsheet from evaluating the cell as a formula.
func escapeCell(cell string) string {
	looksLikeFormula := strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0
	if looksLikeFormula {
		return "'" + Printable(cell)
	}
	return Printable(cell)
}

// formatTime returns RFC 3339 in UTC, or "" for nil and the zero time.
func formatTime(t *metav1.Time) string {
	if t.IsZero() {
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
