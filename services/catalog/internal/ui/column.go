package ui

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/stocktake-k8s/stocktake/internal/timerange"
)

// column describes one column of a table of T. It needs one of Text, Number and Time.
type column[T any] struct {
	// Key names it in the URL and in the CSV. A column without a Title is only filtered, and written to the CSV.
	Key, Title string
	// Text is what the filter reads and the CSV holds. Number or Time sorts the column if it is set, and Text otherwise.
	Text   func(T) string
	Number func(T) float64
	Time   func(T) time.Time
	// Cell defaults to the value.
	Cell func(T) cell
	// Class is "wide" for a cell that takes a whole line on a phone, and "number" for one that is aligned right.
	Class string
}

func (c *column[T]) csvValue(row T) string {
	switch {
	case c.Text != nil:
		return c.Text(row)
	case c.Number != nil && math.IsNaN(c.Number(row)):
		return ""
	case c.Number != nil:
		return strconv.FormatFloat(c.Number(row), 'f', -1, 64)
	case c.Time(row).IsZero():
		return ""
	}
	return c.Time(row).UTC().Format(time.RFC3339)
}

func (c *column[T]) cellOf(row T) cell {
	switch {
	case c.Cell != nil:
		return c.Cell(row)
	case c.csvValue(row) == "":
		return cell{}
	case c.Text != nil:
		return cellOf(text(c.Text(row)))
	case c.Time != nil:
		return cellOf(timePart(c.Time(row)))
	}
	return cellOf(text(formatNumber(int(c.Number(row)))))
}

func timePart(t time.Time) part {
	return part{Text: formatTime(t), Class: "time", Title: timerange.Format(t.UTC())}
}

// sorted returns the rows in the order of the column. Equal rows keep their order.
func (c *column[T]) sorted(rows []T, descending bool) []T {
	type keyed struct {
		number float64
		text   []byte
		index  int
	}
	keys, keyOf := make([]keyed, len(rows)), textKeys()
	for i, row := range rows {
		switch keys[i].index = i; {
		case c.Number != nil:
			keys[i].number = c.Number(row)
		case c.Time != nil:
			keys[i].number = float64(c.Time(row).Unix())
		default:
			keys[i].text = keyOf(c.Text(row))
		}
	}

	slices.SortFunc(keys, func(a, b keyed) int {
		order := cmp.Or(cmp.Compare(a.number, b.number), bytes.Compare(a.text, b.text))
		if descending {
			order = -order
		}
		return cmp.Or(order, a.index-b.index)
	})
	ordered := make([]T, len(rows))
	for i, key := range keys {
		ordered[i] = rows[key.index]
	}
	return ordered
}

// textKeys returns a function whose results sort text in any letter case, and with 1.9 before 1.10.
func textKeys() func(string) []byte {
	collator, buffer := collate.New(language.Und, collate.IgnoreCase, collate.Numeric), &collate.Buffer{}
	known := map[string][]byte{}
	return func(s string) []byte {
		key, ok := known[s]
		if !ok {
			key = collator.KeyFromString(buffer, s)
			known[s] = key
		}
		return key
	}
}

// filterRows keeps the rows that have each word of a filter in the text of some column, in any letter case.
func filterRows[T any](rows []T, columns []column[T], filter string) []T {
	words := sortedSet(strings.Fields(strings.ToLower(filter)))
	if len(words) == 0 {
		return rows
	}
	var line []byte
	return keep(rows, func(row T) bool {
		line = line[:0]
		for i := range columns {
			if columns[i].Text != nil {
				line = append(append(line, columns[i].Text(row)...), ' ')
			}
		}
		lower := bytes.ToLower(line)
		return !slices.ContainsFunc(words, func(word string) bool { return !bytes.Contains(lower, []byte(word)) })
	})
}

// countColumn links each number to its rows.
func countColumn[T any](key, title string, number func(T) int, url func(T) string) column[T] {
	return column[T]{
		Key: key, Title: title, Class: "number",
		Number: func(row T) float64 { return float64(number(row)) },
		Cell:   func(row T) cell { return cellOf(count(number(row), url(row))) },
	}
}

// unknownIf keeps a column from showing a zero where the number is not known. The CSV's cell is empty then.
func unknownIf[T any](c column[T], isUnknown func(T) bool) column[T] {
	changed := c
	changed.Cell = func(row T) cell {
		if isUnknown(row) {
			return cellOf(part{Text: "?", Class: "faint", Title: "Not known"})
		}
		return c.cellOf(row)
	}
	changed.Number = func(row T) float64 {
		if isUnknown(row) {
			return math.NaN()
		}
		return c.Number(row)
	}
	return changed
}

// partColumn shows one part for each row.
func partColumn[T any](key, title string, of func(T) part) column[T] {
	return column[T]{
		Key: key, Title: title,
		Text: func(row T) string { return of(row).Text },
		Cell: func(row T) cell { return cellOf(of(row)) },
	}
}

// partsColumn shows the first few of each row's parts. The filter and the CSV have them all.
func partsColumn[T any](key, title string, of func(T) []part) column[T] {
	return foldedColumn(key, title, 3, of)
}

// foldedColumn is partsColumn with a number of parts that are shown without a click.
func foldedColumn[T any](key, title string, limit int, of func(T) []part) column[T] {
	return column[T]{
		Key: key, Title: title, Class: "wide",
		Text: func(row T) string { return joinedParts(of(row)) },
		Cell: func(row T) cell { return foldedCell(of(row), limit) },
	}
}

func joinedParts(parts []part) string {
	texts := make([]string, len(parts))
	for i, p := range parts {
		texts[i] = p.Text
	}
	return joined(texts)
}
