package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func (a *app) find() *cobra.Command {
	var (
		q               catalogapi.Query
		purls, versions []string
	)
	command := &cobra.Command{
		Use:   "find [PACKAGE [VERSIONS]][, ...]",
		Short: "List the workloads that run a package",
		Long: `List the workloads that run a package, in all namespaces unless -n is given.

Paste a package as its advisory gives it: a name, a package URL or Maven coordinates, with or without
versions. A name may hold *. Put commas between several.

The exit code is 0 if anything matches, even possibly. It is 1 only if everything in the question was
searched and nothing could be what you meant. Otherwise it is 3, and the answer says what is missing.`,
		Example: `  kubectl sbom find log4j-core --version '<2.17.1'
  kubectl sbom find 'lodash <4.17.21, minimist <1.2.6' --in-scope
  kubectl sbom find pkg:npm/lodash@4.17.20 -n prod
  kubectl sbom find --license GPL,AGPL -o csv`,
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				purls = append(purls, strings.Join(args, " "))
			}
			q.Package, q.Version = strings.Join(purls, ", "), strings.Join(versions, " || ")
			_, err := match.Parse(q.Package, q.Version, q.Licenses)
			return err
		},
		RunE: a.connected(func(ctx context.Context, c *cluster.Cluster, _ []string) error {
			q.Namespace = a.narrowed(c)
			found, err := cluster.Ask[catalogapi.FindResult](ctx, c, "find?"+q.Encode())
			if err != nil {
				return err
			}
			code, known := exitCodes[found.Answer]
			if !known {
				return errors.New("the catalog gave no verdict: upgrade the chart to this plugin's release")
			} else if err := a.printFound(&found); err != nil {
				return err
			}
			return code
		}),
	}
	flags := command.Flags()
	flags.StringArrayVar(&versions, "version", nil, "A `range`, such as '<2.17.1', '>=2.0, <2.3.2 || =2.15.0' or 1.2.3; repeat it for alternatives")
	flags.StringArrayVar(&q.Licenses, "license", nil, "`Licences`, such as MIT, AGPL or 'GPL-3*'; list or repeat them for any of several")
	flags.StringArrayVar(&purls, "purl", nil, "A package `URL`, in place of the argument")
	flags.BoolVar(&q.InScope, "in-scope", false, "Ask only about the namespaces and images that the scans are meant to cover")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.Replace(name, "licence", "license", 1))
	})
	return a.withOutput(command, "csv")
}

var exitCodes = map[catalogapi.Answer]exit{catalogapi.Yes: 0, catalogapi.No: exitNo, catalogapi.NotCertain: exitUnsure}

func (a *app) printFound(found *catalogapi.FindResult) (err error) {
	switch {
	case a.structured():
		type answer struct {
			catalogapi.Verdict
			Results []catalogapi.Row `json:"results"`
			catalogapi.Gaps
		}
		return encode(a, answer{found.Verdict, slices.AppendSeq([]catalogapi.Row{}, found.Rows()), found.Gaps})
	case a.format == "csv":
		err = inventory.WriteCSV(a.out, found)
	case len(found.Matches) > 0:
		t := a.table("PACKAGE", "VERSION", "MATCH", "IMAGE", "NAMESPACE", "WORKLOAD", "CONTAINER", "RUNNING", "PATH", "+DIGEST", "+LICENCES", "+URL")
		for row := range found.Rows() {
			image := row.Refs()
			if row.ScannedByTag != nil {
				image += " (by tag, " + relative(row.ScannedByTag) + ")"
			}
			t.row(row.Package, row.Version, string(row.Match), image, row.Namespace, row.Workload, row.Container, row.IsRunning(), row.Path,
				row.Digest, strings.Join(row.Licenses, ","), row.PURL)
		}
		err = t.end()
		a.note("")
	}
	a.note("%s", found.Summary)
	a.printReasons("Missing", found.Missing)
	a.printReasons("Notes", found.Notes)
	return err
}

func (a *app) printReasons(heading string, reasons []catalogapi.Reason) {
	const few = 5
	if a.format != "wide" {
		reasons = inventory.TruncateReasons(reasons, few, "-o wide")
	}
	if len(reasons) > 0 {
		a.note("%s:", heading)
	}
	for _, reason := range reasons {
		a.note("  %s", reason.Message)
	}
}
