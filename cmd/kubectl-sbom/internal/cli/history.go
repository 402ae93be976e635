package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func (a *app) newHistoryCommand() *cobra.Command {
	var (
		query     catalogapi.FindingsQuery
		container string
	)
	command := &cobra.Command{
		Use:   "history [NAMESPACE/]KIND/NAME",
		Short: "List a workload's rollouts, with the packages and findings that each added and removed",
		Long: `List a workload's rollouts, oldest first, with the packages and findings that each added and removed.

The list starts with any earlier rollout whose image was still in use at the start of the time. The summary counts those
apart from the rollouts within it. The findings are those of today's advisories.
` + timeHelp + `

The exit code is 0 if anything is listed, even if only an earlier rollout, and 1 if the workload certainly did not run
in that time. Otherwise it is 3, and the answer says what is missing.`,
		Example: `  kubectl sbom history deploy/shop -n prod
  kubectl sbom history prod/deploy/shop --since 30d -c app -o wide`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeWith(workloadNames),
		PreRunE: func(command *cobra.Command, args []string) (err error) {
			query.Target = strings.TrimSpace(args[0])
			if parts := strings.Split(query.Target, "/"); len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
				return fmt.Errorf("%.200q is not a workload: give KIND/NAME, such as deploy/shop", args[0])
			}
			query.When, err = parseTimeFlags(command)
			return errors.Join(err, checkContainerFlag(command))
		},
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, _ []string) error {
			return a.runHistory(ctx, c, query, container)
		}),
	}
	addTimeFlags(command)
	command.Flags().BoolVar(&query.InScope, "in-scope", false, inScopeUsage)
	a.addContainerFlag(command, &container)
	a.addOutputFlag(command)
	return command
}

func (a *app) addContainerFlag(command *cobra.Command, container *string) {
	command.Flags().StringVarP(container, "container", "c", "", "Look only at the workload's container with this `name`")
	_ = command.RegisterFlagCompletionFunc("container", a.completeContainers) // fails only for an unknown flag
}

func checkContainerFlag(command *cobra.Command) error {
	if flag := command.Flag("container"); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
		return errors.New("--container is empty: give a container, or leave the flag out")
	}
	return nil
}

func (a *app) runHistory(
	ctx context.Context, c *cluster.Cluster, query catalogapi.FindingsQuery, container string,
) error {
	query.Namespace = a.listNamespace(c)
	if hasNamespace := strings.Count(query.Target, "/") == 2; hasNamespace {
		query.Namespace = a.explicitNamespace(c)
	}
	result, err := cluster.QueryCatalog[catalogapi.HistoryResult](ctx, c, "history?"+query.Values().Encode())
	if err != nil {
		return err
	}
	if err := a.checkAnswer(&result.Verdict, query.When, result.Time); err != nil {
		return err
	}

	omitted := omittedText(&result)
	if container != "" && len(result.Rollouts) > 0 {
		if err := keepContainer(&result, container, query.When); err != nil {
			return err
		}
	}
	if err := a.printHistory(&result); err != nil {
		return err
	}
	a.printVerdict(&result.Verdict)
	if omitted != "" {
		a.notef("%s", omitted)
	}
	return exitCodeByAnswer[result.Answer]
}

// omittedText says how to ask for the rollouts that did not fit into the answer. It is "" if all did.
func omittedText(result *catalogapi.HistoryResult) string {
	if result.Omitted == 0 || len(result.Rollouts) == 0 || result.Time == nil {
		return ""
	}
	return fmt.Sprintf("The answer leaves out %s, which --since %q --until %q lists.",
		english.Plural(result.Omitted, "older rollout", ""), zonedTime(result.Time.From), zonedTime(result.Rollouts[0].From))
}

// keepContainer narrows a result and its verdict to one container. A name that the whole history lacks is an error, so
// that a typing mistake is not answered with "no".
func keepContainer(result *catalogapi.HistoryResult, container string, when catalogapi.When) error {
	all := sets.New[string]()
	for _, rollout := range result.Rollouts {
		all.Insert(rollout.Container)
	}
	result.Rollouts = slices.DeleteFunc(result.Rollouts, func(r catalogapi.Rollout) bool {
		return r.Container != container
	})
	result.RolloutCount = 0
	for i := range result.Rollouts {
		if !result.Rollouts[i].Earlier {
			result.RolloutCount++
		}
	}

	others := english.WordSeries(sets.List(all), "and")
	switch {
	case len(result.Rollouts) > 0:
		result.Summary = inventory.DecideRollouts(result, container).Summary
	case when.IsZero() && result.Omitted == 0:
		return unknownContainerError(container, all)
	case len(result.Missing) > 0 || result.Omitted > 0:
		result.Answer = catalogapi.NotCertain
		result.Summary = fmt.Sprintf("Not certain. The container %s was not seen running, unlike %s.", container, others)
	default:
		result.Answer = catalogapi.No
		result.Summary = fmt.Sprintf("The container %s did not run in that time, unlike %s.", container, others)
	}
	return nil
}

func unknownContainerError(container string, known sets.Set[string]) error {
	return fmt.Errorf("the workload has no container %q: use %s", container, english.WordSeries(sets.List(known), "or"))
}
