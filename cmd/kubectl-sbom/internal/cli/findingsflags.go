package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

var errEmptyArgument = errors.New("the argument is empty: give a workload, such as deploy/shop, or an image")

// findingsFlags holds the flags that affected, vulns and fixes share.
type findingsFlags struct {
	query      catalogapi.FindingsQuery
	severities []string
}

// addScopeFlags adds the flags that choose the workloads.
func (a *app) addScopeFlags(command *cobra.Command, f *findingsFlags) {
	command.Flags().StringVar(&f.query.Owner, "owner", "", "Ask only about the workloads of this `owner`")
	command.Flags().BoolVar(&f.query.InScope, "in-scope", false, inScopeUsage)
	_ = command.RegisterFlagCompletionFunc("owner", a.completeWith(ownerNames)) // fails only for an unknown flag
}

// addRiskFlags adds the flags that choose the advisories.
func (f *findingsFlags) addRiskFlags(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.severities, "severity", nil,
		"Keep only these `severities`, such as critical,high")
	command.Flags().BoolVar(&f.query.KnownExploited, "kev", false, "Keep only what is known to be exploited")
	_ = command.RegisterFlagCompletionFunc("severity", completeList(severityNames...))
}

func (f *findingsFlags) addExceptedFlag(command *cobra.Command) {
	command.Flags().BoolVar(&f.query.Excepted, "excepted", false,
		"Also list the findings that a VulnerabilityException covers")
}

// parse completes the query. An empty filter, as from a script's unset variable, is an error and does not
// silently become a question about everything.
func (f *findingsFlags) parse(command *cobra.Command, targets []string) error {
	f.query.Target = strings.TrimSpace(optionalArg(targets))
	var emptyErr, severityErr, timeErr error
	switch {
	case len(targets) > 0 && f.query.Target == "":
		emptyErr = errEmptyArgument
	case command.Flags().Changed("owner") && strings.TrimSpace(f.query.Owner) == "":
		emptyErr = errors.New("--owner is empty: give an owner, or leave the flag out")
	}
	f.query.Severities, severityErr = catalogapi.ParseSeverities(strings.Join(f.severities, ","))
	if severityErr == nil && len(f.severities) > 0 && len(f.query.Severities) == 0 {
		severityErr = errors.New("--severity is empty: give a severity, or leave the flag out")
	}
	f.query.When, timeErr = parseTimeFlags(command)
	return cmp.Or(emptyErr, severityErr, timeErr)
}
