package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
)

const (
	columnGap = 3
	// minColumnWidth is the width below which no column is shortened.
	minColumnWidth = 20
)

// table prints aligned columns, and shows an empty cell as "-".
type table struct {
	out io.Writer
	// width is what the rows should fit in, or 0 for no limit.
	width int
	// visible has an entry for each heading, and flexible for each visible one.
	visible, flexible []bool
	rows              [][]string
	// limit is the number of rows to keep below the headings, or 0 for all. omitted counts the others.
	limit, omitted int
}

// newTable starts a table. A column whose heading starts with + is shown only with -o wide. One whose heading starts
// with ~ is shortened to fit a terminal, except with -o wide. One whose heading is empty is left out.
func (a *app) newTable(headings ...string) *table {
	t := &table{out: a.stdout}
	if a.format != formatWide {
		t.width = a.width
	}

	var titles []string
	for _, heading := range headings {
		title, wideOnly := strings.CutPrefix(heading, "+")
		title, flexible := strings.CutPrefix(title, "~")
		titles = append(titles, title)

		visible := title != "" && (!wideOnly || a.format == formatWide)
		t.visible = append(t.visible, visible)
		if visible {
			t.flexible = append(t.flexible, flexible)
		}
	}
	t.addRow(titles...)
	return t
}

// onlyIf returns a heading that leaves its column out unless shown is true.
func onlyIf(shown bool, heading string) string {
	if shown {
		return heading
	}
	return ""
}

// limitOnTerminal sets the limit, except with -o wide and for a file or a pipe.
func (t *table) limitOnTerminal(rows int) {
	if t.width > 0 {
		t.limit = rows
	}
}

func (t *table) addRow(cells ...string) {
	if t.limit > 0 && len(t.rows) > t.limit {
		t.omitted++
		return
	}

	var row []string
	for i, cell := range cells {
		if t.visible[i] {
			row = append(row, cmp.Or(inventory.Printable(cell), "-"))
		}
	}
	t.rows = append(t.rows, row)
}

func (t *table) flush() error {
	widths := t.columnWidths()
	out := tabwriter.NewWriter(t.out, 0, 8, columnGap, ' ', 0)
	for _, row := range t.rows {
		for i := range row {
			row[i] = shorten(row[i], widths[i])
		}
		_, _ = fmt.Fprintln(out, strings.Join(row, "\t")) // Flush reports write errors
	}
	return out.Flush()
}

// columnWidths narrows the widest flexible column until the rows fit, or none can be narrower.
func (t *table) columnWidths() []int {
	widths := make([]int, len(t.flexible))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	total := columnGap * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}

	for ; t.width > 0 && total > t.width; total-- {
		widest, most := -1, minColumnWidth
		for i, width := range widths {
			if t.flexible[i] && width > most {
				widest, most = i, width
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}

// shorten replaces the middle of a text with an ellipsis. It keeps more of the end, where paths and refs differ.
func shorten(text string, width int) string {
	if utf8.RuneCountInString(text) <= width {
		return text
	}
	runes, head := []rune(text), (width-1)/3
	return string(runes[:head]) + "…" + string(runes[len(runes)-(width-1-head):])
}

// firstAndCount returns the first of some names, and how many others there are, as in "shop +2".
func firstAndCount(names []string) string {
	if len(names) < 2 {
		return optionalArg(names)
	}
	return fmt.Sprintf("%s +%d", names[0], len(names)-1)
}
