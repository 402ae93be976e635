package inventory

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

var csvHeader = []string{
	"package", "version", "uncertain", "purl", "licenses", "image", "digest", "namespace", "workload",
	"container", "running", "path", "match", "scanned_by_tag", "row", "verdict", "detail",
}

// WriteCSV writes the matches, then the verdict, then what is missing, so that a file with no match
// is never empty. A spreadsheet takes no cell for a formula.
func WriteCSV(w io.Writer, f *catalogapi.FindResult) error {
	out := csv.NewWriter(w)
	write := func(match []string, kind, detail string) {
		cells := make([]string, len(csvHeader)-3, len(csvHeader))
		copy(cells, match)
		cells = append(cells, kind, string(f.Answer), detail)
		for i, cell := range cells {
			if cells[i] = Printable(cell); strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
				cells[i] = "'" + cells[i]
			}
		}
		_ = out.Write(cells) // Error reports it
	}
	_ = out.Write(csvHeader)
	for row := range f.Rows() {
		var byTag string
		if row.ScannedByTag != nil {
			byTag = row.ScannedByTag.UTC().Format(time.RFC3339)
		}
		write([]string{
			row.Package, row.Version, strconv.FormatBool(row.Uncertain), row.PURL, strings.Join(row.Licenses, "; "), row.Refs(), row.Digest, row.Namespace, row.Workload,
			row.Container, row.IsRunning(), row.Path, string(row.Match), byTag,
		}, "match", "")
		if err := out.Error(); err != nil {
			return err
		}
	}
	write(nil, "verdict", f.Summary)
	for _, reason := range f.Missing {
		write(nil, "missing", reason.Message)
	}
	for _, reason := range f.Notes {
		write(nil, "note", reason.Message)
	}
	out.Flush()
	return out.Error()
}

// Printable spells out what would move a terminal's cursor, or reorder the text around it.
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
