package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/vuln/openvex"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func (a *app) newVEXCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "vex",
		Short: "Convert between OpenVEX documents and VulnerabilityExceptions",
		// Without these, cobra would answer a mistyped subcommand with the help and exit code 0.
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.newVEXExportCommand(), a.newVEXImportCommand())
	return command
}

func (a *app) newVEXExportCommand() *cobra.Command {
	var author string
	command := &cobra.Command{
		Use:   "export",
		Short: "Print the VulnerabilityExceptions as an OpenVEX document",
		Long: `Print the VulnerabilityExceptions as an OpenVEX document, of all namespaces unless -n is given.

OpenVEX has no patterns, so an exception with one is written as the images and packages that it covers now. It has no
namespaces either: whoever reads the document takes a statement to hold wherever its image runs.`,
		Example:           "  kubectl sbom vex export -n shop --author 'Payments team' > shop.openvex.json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, _ []string) error {
			return a.runVEXExport(ctx, c, author)
		}),
	}
	command.Flags().StringVar(&author, "author", "", "The `name` of the document's author")
	return command
}

func (a *app) runVEXExport(ctx context.Context, c *cluster.Cluster, author string) error {
	namespace := a.explicitNamespace(c)
	exceptions, err := cluster.QueryCatalog[[]catalogapi.Exception](ctx, c,
		"exceptions?"+catalogapi.FindingsQuery{Namespace: namespace}.Values().Encode())
	if err != nil {
		return err
	}

	options := openvex.ExportOptions{Author: author, Now: time.Now().UTC().Truncate(time.Second)}
	if len(exceptions) > 0 {
		query := catalogapi.FindingsQuery{Namespace: namespace, Excepted: true}
		findings, err := cluster.QueryCatalog[catalogapi.FindingsResult](ctx, c, "vulns?"+query.Values().Encode())
		if err != nil {
			return err
		}
		options.Findings = &findings
	}

	document, skipped, err := openvex.Export(exceptions, options)
	a.printSkipped(skipped)
	if err != nil {
		return err
	}
	return a.printJSON(document)
}

func (a *app) printSkipped(skipped []openvex.Skipped) {
	for _, item := range skipped {
		a.notef("Skipped %s", item)
	}
}
