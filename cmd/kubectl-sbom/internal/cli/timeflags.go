package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/internal/timerange"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

const timeHelp = `A time is a date (2026-03-03), a local time (2026-03-03 14:30), RFC 3339, or a duration ago (30d).`

var errNoHistory = errors.New(
	"the catalog has no history, and ignored the time: upgrade the chart to this plugin's release")

// addTimeFlags adds --at, --since and --until, which parseTimeFlags reads.
func addTimeFlags(command *cobra.Command) {
	command.Flags().String("at", "", "Ask about this `time`, or this whole day, such as 2026-03-03 or 30d")
	command.Flags().String("since", "", "Ask about everything from this `time` on")
	command.Flags().String("until", "", "The `time` at which --since ends, instead of now")

	complete := cobra.FixedCompletions(
		[]string{"today", "yesterday", "1h", "7d", "30d", "90d"}, cobra.ShellCompDirectiveNoFileComp)
	for _, name := range []string{"at", "since", "until"} {
		_ = command.RegisterFlagCompletionFunc(name, complete) // fails only for an unknown flag
	}
}

// parseTimeFlags returns the flags in RFC 3339, because the catalog does not know the local zone. The result is zero
// if none is given. An empty flag, as from a script's unset variable, is an error and not a question about the present.
func parseTimeFlags(command *cobra.Command) (catalogapi.When, error) {
	var typed catalogapi.When
	for name, text := range map[string]*string{"at": &typed.At, "since": &typed.Since, "until": &typed.Until} {
		if !command.Flags().Changed(name) {
			continue
		}
		if *text = strings.TrimSpace(command.Flag(name).Value.String()); *text == "" {
			return typed, fmt.Errorf("--%s is empty: give a time, or leave the flag out", name)
		}
	}
	if typed.IsZero() {
		return typed, nil
	}

	asked, err := timerange.Parse(typed, time.Now(), "--")
	from, to := asked.From.UTC().Format(time.RFC3339), asked.To.UTC().Format(time.RFC3339)
	switch {
	case typed.At != "" && from == to:
		return catalogapi.When{At: from}, err
	case typed.At == "" && typed.Until == "":
		return catalogapi.When{Since: from}, err // The catalog's clock decides when now is.
	}
	return catalogapi.When{Since: from, Until: to}, err
}

// confirmTime prints the time that the catalog understood. It returns an error if the catalog ignored the one that was
// asked, because its answer is then about the present.
func (a *app) confirmTime(asked catalogapi.When, understood *catalogapi.TimeRange) error {
	if understood != nil {
		a.notef("Time: %s.", rangeText(*understood))
	} else if !asked.IsZero() {
		return errNoHistory
	}
	return nil
}
