package ui

import (
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"k8s.io/apimachinery/pkg/util/duration"
)

// part is a piece of text, which may be a link or a badge. The templates escape it.
type part struct {
	Text, URL, Class string
	// Title is a tooltip. It must not be the only place for anything that matters.
	Title string
}

// cell has a line of parts, and may have a fainter one below it.
type cell struct {
	Parts, Below []part
	// Stacked puts each of the Parts on a line of its own.
	Stacked bool
	// Each of the Lists is folded away behind its title.
	Lists []list
	Bar   *bar
}

type list struct {
	Title  string
	Items  [][]part
	IsOpen bool
}

// bar is a period within a range of time, in percent.
type bar struct{ Start, Width float64 }

func text(s string) part        { return part{Text: s} }
func link(s, url string) part   { return part{Text: s, URL: url} }
func code(s string) part        { return part{Text: s, Class: "code"} }
func faint(s string) part       { return part{Text: s, Class: "faint"} }
func badge(s, tone string) part { return part{Text: s, Class: "badge " + tone} }
func cellOf(parts ...part) cell { return cell{Parts: parts} }

// below returns the cell with those of the parts added that have any text.
func (c cell) below(parts ...part) cell {
	for _, p := range parts {
		if p.Text != "" {
			c.Below = append(c.Below, p)
		}
	}
	return c
}

// count links a number to its rows, unless it is zero.
func count(n int, url string) part {
	if n == 0 {
		return faint("0")
	}
	return link(formatNumber(n), url)
}

// firstFew keeps a list short enough for a cell.
func firstFew(parts []part, limit int) []part {
	if len(parts) <= limit {
		return parts
	}
	return append(parts[:limit:limit], more(len(parts)-limit))
}

// firstFewOf is firstFew for plain texts. It does not copy those that it leaves out.
func firstFewOf(texts []string, limit int) []part {
	parts := partsOf(texts[:min(len(texts), limit)], text)
	if len(texts) > limit {
		parts = append(parts, more(len(texts)-limit))
	}
	return parts
}

func more(n int) part { return faint("and " + formatNumber(n) + " more") }

func partsOf(texts []string, toPart func(string) part) []part {
	parts := make([]part, len(texts))
	for i, s := range texts {
		parts[i] = toPart(s)
	}
	return parts
}

func formatNumber(n int) string { return humanize.Comma(int64(n)) }

func plural(n int, noun string) string {
	return formatNumber(n) + " " + english.PluralWord(n, noun, "")
}

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// formatDuration is like the AGE column of kubectl.
func formatDuration(d time.Duration) string { return duration.HumanDuration(max(d, 0)) }

func joined(texts []string) string { return strings.Join(texts, ", ") }

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// maxFolded limits a list that is folded away in a cell.
const maxFolded = 50

// foldedCell shows some parts one below the other, and folds the rest away.
func foldedCell(parts []part, limit int) cell {
	c := cell{Stacked: true, Parts: parts[:min(len(parts), limit)]}
	if rest := parts[len(c.Parts):]; len(rest) > 0 {
		c.Lists = []list{
			{Title: formatNumber(len(rest)) + " more", Items: slices.Collect(slices.Chunk(firstFew(rest, maxFolded), 1))},
		}
	}
	return c
}
