package ui

import (
	"cmp"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultPageSize = 50
	maxFilterLength = 200
)

// tableSpec describes a table of T.
type tableSpec[T any] struct {
	// ID names its element and its CSV. Title may be empty, if the page's title says it all.
	ID, Title string
	// Noun is what one row is.
	Noun string
	// IsSecondary starts the names of its parameters with its ID. A page has one table for which it is false.
	IsSecondary bool
	// Rows is not changed. It is in the order that applies until the user chooses one.
	Rows []T
	// Order is the value of the parameter sort that applies until then, if the rows are in no useful order.
	Order    string
	Columns  []column[T]
	PageSize int
	// Empty says why there are no rows, and what to do next.
	Empty string
}

// table is one page of the rows that the filter keeps, in the chosen order.
type table struct {
	ID, Title, Empty string
	// Note goes below the title, and Verdict replaces the page's in the CSV.
	Note    string
	Verdict *verdict
	// Choices narrow the rows.
	Choices []choice

	Headings []heading
	Rows     [][]cell
	// Total counts the rows before the filter, and Status says which are shown.
	Total  int
	Status string

	// Action, FilterName, Filter and Others describe the form of the filter.
	Action, FilterName, Filter string
	Others                     url.Values

	ClearURL, CSVURL, PreviousURL, NextURL string

	csvHeadings []string
	csvRows     iter.Seq[[]string]
	err         error
}

type heading struct {
	Title, Class, URL string
	// Order is the value of aria-sort, or empty.
	Order string
}

func newTable[T any](r *request, spec tableSpec[T]) *table {
	t := &table{ID: spec.ID, Title: spec.Title, Empty: spec.Empty, Total: len(spec.Rows), Action: r.path() + "#" + spec.ID}
	t.FilterName = spec.param("filter")
	t.Filter, t.Others = r.params.Get(t.FilterName), r.without(t.FilterName)
	t.ClearURL, t.CSVURL = r.with(t.FilterName, "")+"#"+t.ID, r.with("csv", t.ID)
	if !spec.IsSecondary {
		t.Action, t.ClearURL = r.path(), r.with(t.FilterName, "")
	}
	if len(t.Filter) > maxFilterLength {
		t.err = badRequest("a filter may have at most %d bytes", maxFilterLength)
		return t
	}

	rows, order := filterRows(spec.Rows, spec.Columns, t.Filter), cmp.Or(r.params.Get(spec.param("sort")), spec.Order)
	key, descending := strings.CutPrefix(order, "-")
	if i := slices.IndexFunc(spec.Columns, func(c column[T]) bool { return c.Key == key }); i >= 0 {
		rows = spec.Columns[i].sorted(rows, descending)
	}
	spec.addHeadings(r, t, key, descending)
	spec.addPage(r, t, rows)
	spec.addCSV(t, rows)
	return t
}

func (s *tableSpec[T]) param(name string) string {
	if s.IsSecondary {
		return s.ID + "." + name
	}
	return name
}

func (s *tableSpec[T]) linkWith(r *request, name, value string) string {
	return r.with(s.param(name), value) + "#" + s.ID
}

func (s *tableSpec[T]) addHeadings(r *request, t *table, sortedBy string, descending bool) {
	for _, c := range s.Columns {
		// Numbers and times start with the highest.
		h, nextDescends := heading{Title: c.Title, Class: c.Class}, c.Number != nil || c.Time != nil
		if c.Key == sortedBy {
			h.Order, nextDescends = "ascending", !descending
			if descending {
				h.Order = "descending"
			}
		}
		if h.URL = s.linkWith(r, "sort", c.Key); nextDescends {
			h.URL = s.linkWith(r, "sort", "-"+c.Key)
		}
		if c.Title != "" {
			t.Headings = append(t.Headings, h)
		}
	}
}

// addPage shows the last page for a number beyond it, because rows may have gone since the link was made.
func (s *tableSpec[T]) addPage(r *request, t *table, rows []T) {
	size := cmp.Or(s.PageSize, defaultPageSize)
	pages := max((len(rows)+size-1)/size, 1)
	number, _ := strconv.Atoi(r.params.Get(s.param("page")))
	number = min(max(number, 1), pages)
	first, end := (number-1)*size, min(number*size, len(rows))

	for _, row := range rows[first:end] {
		var cells []cell
		for _, c := range s.Columns {
			if c.Title != "" {
				cells = append(cells, c.cellOf(row))
			}
		}
		t.Rows = append(t.Rows, cells)
	}

	if t.Status = plural(len(rows), s.Noun); len(rows) < t.Total {
		t.Status = formatNumber(len(rows)) + " of " + plural(t.Total, s.Noun)
	}
	if pages > 1 {
		t.Status += fmt.Sprintf(", page %s of %s", formatNumber(number), formatNumber(pages))
	}
	if number > 1 {
		t.PreviousURL = s.linkWith(r, "page", strconv.Itoa(number-1))
	}
	if number < pages {
		t.NextURL = s.linkWith(r, "page", strconv.Itoa(number+1))
	}
}

func (s *tableSpec[T]) addCSV(t *table, rows []T) {
	for _, c := range s.Columns {
		t.csvHeadings = append(t.csvHeadings, c.Key)
	}
	t.csvRows = func(yield func([]string) bool) {
		values := make([]string, len(s.Columns))
		for _, row := range rows {
			for i := range s.Columns {
				values[i] = s.Columns[i].csvValue(row)
			}
			if !yield(values) {
				return
			}
		}
	}
}

// toggle returns a choice that sets a parameter to a value, or removes it if it has that value.
func (r *request) toggle(title, name, value string) choice {
	if r.params.Get(name) == value {
		return choice{Text: title, URL: r.with(name, ""), Current: true}
	}
	return choice{Text: title, URL: r.with(name, value)}
}

// keep returns the rows that pass a test, and leaves the slice as it is.
func keep[T any](rows []T, test func(T) bool) (kept []T) {
	for _, row := range rows {
		if test(row) {
			kept = append(kept, row)
		}
	}
	return kept
}

func pointersTo[T any](values []T) []*T {
	pointers := make([]*T, len(values))
	for i := range values {
		pointers[i] = &values[i]
	}
	return pointers
}
