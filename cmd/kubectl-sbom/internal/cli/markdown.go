package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
)

// markdown builds a document in GitHub's Markdown. Its methods escape all the text that they are given.
type markdown struct{ strings.Builder }

func (m *markdown) heading(level int, text string) {
	m.endBlock()
	fmt.Fprintf(m, "%s %s\n", strings.Repeat("#", level), markdownText(text))
}

// paragraph starts with the label in bold, unless it is empty.
func (m *markdown) paragraph(label, text string) {
	m.endBlock()
	fmt.Fprintln(m, labelled(label, text))
}

// listItem is an entry of a list. Its label may be empty.
type listItem struct{ label, text string }

// list leaves out the items that have no text.
func (m *markdown) list(items ...listItem) {
	m.endBlock()
	for _, item := range items {
		if item.text != "" {
			fmt.Fprintln(m, "-", labelled(item.label, item.text))
		}
	}
}

// table starts a table, to which row adds.
func (m *markdown) table(headings ...string) {
	m.endBlock()
	m.row(headings...)
	fmt.Fprintln(m, strings.Repeat("|---", len(headings))+"|")
}

func (m *markdown) row(cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(m, "| %s ", cmp.Or(markdownText(cell), "-"))
	}
	fmt.Fprintln(m, "|")
}

func (m *markdown) endBlock() {
	if m.Len() > 0 {
		fmt.Fprintln(m)
	}
}

func labelled(label, text string) string {
	if label == "" {
		return markdownText(text)
	}
	return "**" + markdownText(label) + ":** " + markdownText(text)
}

// plainWord matches the names, numbers and times that mean nothing to a Markdown renderer.
var plainWord = regexp.MustCompile(`^\(?(?:[\pL\pN]+(?:[-/'][\pL\pN]+)*|[-+]?\d[-\d.:TZ]*%?)$`)

// markdownText returns one line in which every word that could be markup is in a code span. Backslashes would not do,
// because renderers make links of addresses and mentions after they have removed them.
func markdownText(text string) string {
	words := strings.Fields(text)
	for i, word := range words {
		word = inventory.Printable(word)
		core := cmp.Or(strings.TrimRight(word, ".,:;)"), word)
		if words[i] = word; !plainWord.MatchString(core) {
			words[i] = codeSpan(core) + word[len(core):]
		}
	}
	return strings.Join(words, " ")
}

// codeEscapes covers what renderers disagree about: whether a bar ends a table's cell, and how long a fence may be.
var codeEscapes = strings.NewReplacer("|", `\x7c`, "``", `\x60\x60`)

func codeSpan(word string) string {
	if word = codeEscapes.Replace(word); strings.Contains(word, "`") {
		return "`` " + word + " ``"
	}
	return "`" + word + "`"
}
