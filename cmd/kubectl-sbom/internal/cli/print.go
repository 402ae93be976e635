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
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
)

// format is the value of -o. It is empty for the default table.
type format string

const (
	formatJSON = "json"
	formatYAML = "yaml"
	formatWide = "wide"
	formatCSV  = "csv"
)

func (f format) isStructured() bool { return f == formatJSON || f == formatYAML }

// formatFlag is a pflag.Value that accepts only the given choices.
type formatFlag struct {
	value   *format
	choices []string
}

func (f formatFlag) String() string { return string(*f.value) }

func (formatFlag) Type() string { return "format" }

func (f formatFlag) Set(text string) error {
	if !slices.Contains(f.choices, text) {
		return fmt.Errorf("use one of %s", strings.Join(f.choices, ", "))
	}
	*f.value = format(text)
	return nil
}

// addOutputFlag adds -o, which accepts json, yaml, wide and the extra formats.
func (a *app) addOutputFlag(command *cobra.Command, extra ...string) {
	choices := append([]string{formatJSON, formatYAML, formatWide}, extra...)
	flag := formatFlag{value: &a.format, choices: choices}
	command.Flags().VarP(flag, "output", "o", "One of "+strings.Join(choices, ", "))

	complete := cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
	_ = command.RegisterFlagCompletionFunc("output", complete) // fails only for an unknown flag
}

// notef writes a line to standard error, with control characters escaped.
func (a *app) notef(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stderr, inventory.Printable(fmt.Sprintf(format, args...)))
}

// printLine writes a line to standard output, with control characters escaped.
func (a *app) printLine(line string) error {
	_, err := fmt.Fprintln(a.stdout, inventory.Printable(line))
	return err
}

// printStructured prints a value as JSON, or as YAML with -o yaml.
func (a *app) printStructured(value any) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return a.printJSON(data.Bytes())
}

// printJSON prints encoded JSON, and converts it to YAML with -o yaml.
func (a *app) printJSON(data []byte) error {
	if a.format != formatYAML {
		_, err := a.stdout.Write(printableJSON(data))
		return err
	}

	converted, err := printableYAML(data)
	if err != nil {
		return err
	}
	_, err = a.stdout.Write(converted)
	return err
}

// table prints aligned columns, and shows an empty cell as "-".
type table struct {
	out *tabwriter.Writer
	// visible has an entry for each column.
	visible []bool
}

// newTable starts a table. A column whose heading starts with + is shown only with -o wide.
func (a *app) newTable(headings ...string) *table {
	t := &table{out: tabwriter.NewWriter(a.stdout, 0, 8, 3, ' ', 0)}
	var titles []string
	for _, heading := range headings {
		title, wideOnly := strings.CutPrefix(heading, "+")
		titles = append(titles, title)
		t.visible = append(t.visible, !wideOnly || a.format == formatWide)
	}
	t.addRow(titles...)
	return t
}

func (t *table) addRow(cells ...string) {
	var visibleCells []string
	for i, cell := range cells {
		if t.visible[i] {
			visibleCells = append(visibleCells, cmp.Or(inventory.Printable(cell), "-"))
		}
	}
	_, _ = fmt.Fprintln(t.out, strings.Join(visibleCells, "\t")) // flush reports write errors
}

func (t *table) flush() error { return t.out.Flush() }

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// relativeTime formats a time as "in 5m" or "5m ago", and nil as "".
func relativeTime(t *metav1.Time) string {
	if t == nil {
		return ""
	}
	if remaining := time.Until(t.Time); remaining > 0 {
		return "in " + duration.HumanDuration(remaining)
	}
	return duration.HumanDuration(time.Since(t.Time)) + " ago"
}

// collapseSpaces trims text, and replaces each run of white space with one space.
func collapseSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }
