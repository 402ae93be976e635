package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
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

	formatSARIF     = "sarif"
	formatCycloneDX = "cyclonedx"
	formatMarkdown  = "markdown"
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
	a.addFormatFlag(command, append([]string{formatJSON, formatYAML, formatWide}, extra...)...)
}

// addFormatFlag adds -o, which accepts only the choices.
func (a *app) addFormatFlag(command *cobra.Command, choices ...string) {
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
	data, err := encodeJSON(value, "")
	if err != nil {
		return err
	}
	return a.printJSON(data)
}

// encodeJSON returns indented JSON, in which each line after the first starts with prefix.
func encodeJSON(value any, prefix string) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, "  ")
	err := encoder.Encode(value)
	return data.Bytes(), err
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

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// terminalWidth returns the number of columns, or 0 if w is not a terminal.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok {
		return 0
	}
	width, _, _ := term.GetSize(int(file.Fd())) // the width is 0 after an error
	return width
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
