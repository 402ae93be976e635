package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func (a *app) newVulnsCommand() *cobra.Command {
	var (
		flags  findingsFlags
		failOn []string
		limit  *threshold
	)
	command := &cobra.Command{
		Use:   "vulns [[NAMESPACE/]KIND/NAME | IMAGE]",
		Short: "List the known vulnerabilities of the cluster, a workload or an image",
		Long: `List the known vulnerabilities, in all namespaces unless -n is given.

Those that are known to be exploited come first, and the rest follow by EPSS and severity. -o wide has a row for each
workload.

--at and --since apply today's advisories to what ran in the past.
` + timeHelp + `

The exit code is 0 after a listing. With --fail-on it is 1 if a finding that no exception covers reaches the threshold,
and 3 if none does but one could: something is missing, or a finding has no severity to compare.`,
		Example: `  kubectl sbom vulns --kev
  kubectl sbom vulns --kev --since 30d
  kubectl sbom vulns --owner payments --severity critical,high --fixable
  kubectl sbom vulns deploy/shop -n prod --fail-on high,kev -o sarif > shop.sarif`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeWith(imageNames),
		PreRunE: func(command *cobra.Command, args []string) (err error) {
			if err := flags.parse(command, args); err != nil || !command.Flags().Changed("fail-on") {
				return err
			}
			limit, err = parseThreshold(strings.Join(failOn, ","), &flags.query)
			return err
		},
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, _ []string) error {
			return a.runVulns(ctx, c, flags.query, limit)
		}),
	}

	a.addScopeFlags(command, &flags)
	flags.addRiskFlags(command)
	flags.addExceptedFlag(command)
	command.Flags().BoolVar(&flags.query.Fixable, "fixable", false, "Keep only what has a fixed version")
	command.Flags().StringArrayVar(&failOn, "fail-on", nil,
		"Exit with 1 at this `threshold`: a severity or higher, kev, or both as in high,kev")
	_ = command.RegisterFlagCompletionFunc("fail-on", completeList(append([]string{"kev"}, severityNames...)...))
	addTimeFlags(command)
	a.addOutputFlag(command, findingsFormats...)
	return command
}

// runVulns lists the findings. limit is nil without --fail-on.
func (a *app) runVulns(
	ctx context.Context, c *cluster.Cluster, query catalogapi.FindingsQuery, limit *threshold,
) error {
	query.Namespace = a.explicitNamespace(c)
	result, err := cluster.QueryCatalog[catalogapi.FindingsResult](ctx, c, "vulns?"+query.Values().Encode())
	if err != nil {
		return err
	}
	if err := a.checkAnswer(&result.Verdict, query.When, result.Time); err != nil {
		return err
	}
	if err := a.printFindings(&result, a.printVulns); err != nil || limit == nil {
		return err
	}

	code, explanation := limit.decide(&result)
	a.notef("%s", explanation)
	return code
}

func (a *app) printVulns(result *catalogapi.FindingsResult) error {
	defer a.notef("")
	if a.format == formatWide {
		return a.printFindingRows(result)
	}
	return a.printFindingGroups(result)
}
