package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func (a *app) newDBCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "db",
		Short: "Show or import the vulnerability database",
		// Without these two, cobra answers a mistyped subcommand with the help and exit code 0.
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.newDBStatusCommand(), a.newDBImportCommand())
	return command
}

func (a *app) newDBStatusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show which vulnerability database is in use",
		Long: `Show when the vulnerability database was built, where it came from, and why its latest update failed.

The exit code is 3 if there is no database, or if it is too old to rule an advisory out.`,
		Example: "  kubectl sbom db status",
		Args:    cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, _ []string) error {
			matching, err := cluster.QueryCatalog[catalogapi.Matching](ctx, c, "database")
			if err != nil {
				return err
			}
			return a.printDBStatus(matching)
		}),
	}
	a.addOutputFlag(command)
	return command
}

func (a *app) printDBStatus(matching catalogapi.Matching) error {
	var err error
	if a.format.isStructured() {
		err = a.printStructured(matching)
	} else {
		err = a.printDBLines(describeDBStatus(matching))
	}
	if err == nil && (matching.Database == nil || matching.Stale) {
		return exitNotCertain
	}
	return err
}

func (a *app) printDBLines(lines []string) error {
	for _, line := range lines {
		if err := a.printLine(line); err != nil {
			return err
		}
	}
	return nil
}

func describeDBStatus(matching catalogapi.Matching) (lines []string) {
	add := func(label, value string) { lines = append(lines, fmt.Sprintf("%-10s%s", label+":", value)) }
	if db := matching.Database; db == nil {
		add("Built", "there is no vulnerability database")
	} else {
		add("Built", fmt.Sprintf("%s (%s)", db.Built.UTC().Format(time.RFC3339), relativeTime(&db.Built)))
		add("Source", db.Source)
		add("ID", db.ID)
		if db.Sample {
			add("Sample", "it holds only a few advisories, for a demonstration")
		}
	}
	if matching.Stale {
		add("Stale", "it is too old to rule an advisory out")
	}
	if matching.Problem != "" {
		add("Problem", matching.Problem)
	}
	return lines
}
