package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// differ is one run of diff.
type differ struct {
	*app
	cluster   *cluster.Cluster
	filter    imageFilter
	container string
	inScope   bool
	// when has no At, because diff compares two moments.
	when catalogapi.When

	// scanned caches the result of listImages.
	scanned []catalogapi.Image
	// reportedGaps keeps a gap that holds both moments from being reported twice.
	reportedGaps []catalogapi.HistoryGap
	output       diffOutput
}

func (a *app) newDiffCommand() *cobra.Command {
	d := differ{app: a}
	command := &cobra.Command{
		Use:   "diff (IMAGE | KIND/NAME) [IMAGE | KIND/NAME]",
		Short: "List the packages and licences that differ between two images or two times; exit with 1 if any do",
		Long: `List the packages that were added, removed, changed and relicensed.

With one argument, diff compares what a workload or a tag ran at --since with what it runs now, or ran at --until.
Without a time, it compares the previous digest with the latest. With two arguments, --since applies to the first and
--until to the second. --at is the same as --since.

` + timeHelp + `

The exit code is 1 if anything differs, and 0 if nothing does. It is 3 if nothing differs, but one of the two moments
lies in a gap of the history. With one argument and no time, those are the latest rollout and now.`,
		Example: `  kubectl sbom diff shop:1.4 shop:1.5
  kubectl sbom diff deploy/shop deploy/shop-canary -n prod
  kubectl sbom diff deploy/shop --since 7d -n prod
  kubectl sbom diff shop:latest`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeWith(imageNames),
		PreRunE:           d.parse,
		RunE:              a.withCluster(d.run),
	}
	command.Flags().StringVar(&d.filter.platform, "platform", "", "The platform to compare, such as linux/arm64")
	addTimeFlags(command)
	command.Flag("since").Usage = "The `time` to compare from, such as 2026-03-03 or 7d"
	command.Flag("at").Usage = "The `time` to compare from, as in --since"
	command.Flag("until").Usage = "The `time` to compare to, instead of now"
	command.Flags().BoolVar(&d.inScope, "in-scope", false, inScopeUsage)
	a.addContainerFlag(command, &d.container)
	a.addOutputFlag(command)
	return command
}

func (d *differ) parse(command *cobra.Command, args []string) (err error) {
	if slices.ContainsFunc(args, func(arg string) bool { return strings.TrimSpace(arg) == "" }) {
		return errEmptyArgument
	}
	d.when, err = parseTimeFlags(command)
	if command.Flags().Changed("at") {
		d.when = catalogapi.When{Since: cmp.Or(d.when.At, d.when.Since)} // A whole day has Since instead of At.
	}
	return errors.Join(err, checkContainerFlag(command))
}

func (d *differ) run(ctx context.Context, c *cluster.Cluster, args []string) error {
	d.cluster = c
	pairs, err := d.choosePairs(ctx, args)
	if err != nil {
		return err
	}
	if err := d.compareAll(ctx, pairs); err != nil {
		return err
	}
	if err := d.printDiff(&d.output); err != nil {
		return err
	}
	return d.output.exitCode()
}

func (d *differ) choosePairs(ctx context.Context, args []string) ([]diffPair, error) {
	switch {
	case len(args) == 2:
		return d.pairOfNames(ctx, args[0], args[1])
	case d.when.IsZero():
		return d.pairsOfLatestRollouts(ctx, args[0])
	}
	return d.pairsOfMoments(ctx, args[0])
}
