package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/versions"
)

func (a *app) find() *cobra.Command {
	var (
		q    inventory.Query
		purl string
	)
	command := &cobra.Command{
		Use:   "find [NAME | PACKAGE_URL]",
		Short: "List the workloads that run a package now",
		Long: `List the workloads that run a package now, in all namespaces unless -n is given.

A name or a licence is matched whole, in any case, and may hold *. A version that cannot be compared
with the range is listed, with a question mark. The exit code is 0 if something is found, 1 if
nothing is, and 3 if nothing is but the answer is not certain, for a reason that it gives.`,
		Example: `  kubectl sbom find log4j-core --version '<2.17.1'
  kubectl sbom find pkg:npm/lodash@4.17.20 -n prod
  kubectl sbom find --license 'AGPL*' -o csv`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: func(_ *cobra.Command, args []string) error {
			if q.Package = cmp.Or(purl, strings.Join(args, "")); q.Package+q.License == "" || purl != "" && len(args) > 0 {
				return errors.New("give one package, by its name or its URL, or --license")
			}
			_, err := versions.Parse(q.Version)
			return err
		},
		RunE: a.connected(func(ctx context.Context, c *cluster.Cluster, _ []string) error {
			q.Namespace = a.narrowed(c)
			found, err := cluster.Ask[inventory.Found](ctx, c, "find?"+q.Encode())
			if err == nil {
				err = a.printFound(&found)
			}
			switch {
			case err != nil || len(found.Matches) > 0:
				return err
			case found.Searched == 0 || found.Unsearched > 0 || len(found.BlockedScans) > 0 || len(found.Near) > 0:
				return exitUnsure
			}
			return exitNo
		}),
	}
	command.Flags().StringVar(&q.Version, "version", "", "A `range`, such as '<2.17.1', '>=2.0, <2.3.2 || =2.15.0' or 1.2.3")
	command.Flags().StringVar(&q.License, "license", "", "A licence's `identifier`, such as MIT or 'GPL-3*'")
	command.Flags().StringVar(&q.License, "licence", "", "")
	_ = command.Flags().MarkHidden("licence") // the flag exists
	command.Flags().StringVar(&purl, "purl", "", "A package `URL`, in place of the argument")
	return a.withOutput(command, "csv")
}

func (a *app) printFound(found *inventory.Found) (err error) {
	switch {
	case a.structured():
		type answer struct {
			Results []inventory.Row `json:"results"`
			Similar []string        `json:"similar,omitempty"`
			Near    []string        `json:"near,omitempty"`
			inventory.Gaps
		}
		return encode(a, answer{slices.AppendSeq([]inventory.Row{}, found.Rows()), found.Similar, found.Near, found.Gaps})
	case a.format == "csv":
		err = found.WriteCSV(a.out)
	case len(found.Matches) > 0:
		t := a.table("PACKAGE", "VERSION", "IMAGE", "NAMESPACE", "WORKLOAD", "+DIGEST", "+LICENCES", "+URL")
		for row := range found.Rows() {
			if row.Uncertain {
				row.Version += " (?)"
			}
			t.row(row.Package, row.Version, row.Refs(), row.Namespace, row.Workload, row.Digest, strings.Join(row.Licenses, ","), row.PURL)
		}
		err = t.end()
		a.note("")
	default:
		a.note("Nothing that was searched runs it.")
	}
	if len(found.Similar) > 0 {
		a.note("Similar names: %s.", strings.Join(found.Similar, ", "))
	}
	for _, sentence := range found.Near {
		a.note("%s", sentence)
	}
	a.printGaps(found.Gaps)
	return err
}

func (a *app) printGaps(gaps inventory.Gaps) {
	const shown = 5
	sentences := gaps.Sentences()
	a.note("%s", sentences[0])
	for i, image := range gaps.UnsearchedImages {
		if i == shown && a.format != "wide" {
			a.note("  and %d more, which -o wide lists", len(gaps.UnsearchedImages)-shown)
			break
		}
		a.note("  %s: %s: %s", image.Name(), image.Reason, image.Message)
	}
	for _, sentence := range sentences[1:] {
		a.note("%s", sentence)
	}
}
