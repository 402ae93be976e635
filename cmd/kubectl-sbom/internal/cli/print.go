package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
)

// format is the value of -o. It is empty for a table.
type format string

type formatFlag struct {
	*format
	choices []string
}

func (f formatFlag) String() string { return string(*f.format) }

func (formatFlag) Type() string { return "format" }

func (f formatFlag) Set(text string) error {
	if *f.format = format(text); !slices.Contains(f.choices, text) {
		return fmt.Errorf("use one of %s", strings.Join(f.choices, ", "))
	}
	return nil
}

// withOutput adds -o, with the usual formats and any more.
func (a *app) withOutput(command *cobra.Command, more ...string) *cobra.Command {
	choices := append([]string{"json", "yaml", "wide"}, more...)
	command.Flags().VarP(formatFlag{&a.format, choices}, "output", "o", "One of "+strings.Join(choices, ", "))
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return command
}

func (a *app) structured() bool { return a.format == "json" || a.format == "yaml" }

// encode prints a value as JSON or YAML.
func encode[T any](a *app, value T) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return a.printJSON(text.Bytes())
}

func (a *app) printJSON(data []byte) (err error) {
	if a.format == "yaml" {
		data, err = printableYAML(data)
	} else {
		data = printableJSON(data)
	}
	if err == nil {
		_, err = a.out.Write(data)
	}
	return err
}

// table aligns cells. Columns whose heading starts with + are only for -o wide.
type table struct {
	out   *tabwriter.Writer
	shown []bool
}

func (a *app) table(headings ...string) *table {
	t := &table{out: tabwriter.NewWriter(a.out, 0, 8, 3, ' ', 0)}
	for i, heading := range headings {
		var wide bool
		headings[i], wide = strings.CutPrefix(heading, "+")
		t.shown = append(t.shown, !wide || a.format == "wide")
	}
	t.row(headings...)
	return t
}

func (t *table) row(cells ...string) {
	var shown []string
	for i, cell := range cells {
		if t.shown[i] {
			shown = append(shown, cmp.Or(inventory.Printable(cell), "-"))
		}
	}
	_, _ = fmt.Fprintln(t.out, strings.Join(shown, "\t")) // end reports it
}

func (t *table) end() error { return t.out.Flush() }

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
