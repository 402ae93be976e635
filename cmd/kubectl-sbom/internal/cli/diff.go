package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func (a *app) diff() *cobra.Command {
	var only choice
	command := &cobra.Command{
		Use:               "diff IMAGE_A IMAGE_B",
		Short:             "List the packages that were added, removed and changed; exit with 1 if any were",
		Example:           "  kubectl sbom diff shop:1.4 shop:1.5\n  kubectl sbom diff deploy/shop deploy/shop-canary -n prod",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.complete(imageNames),
		RunE: a.connected(func(ctx context.Context, c *cluster.Cluster, args []string) error {
			all, err := allImages(ctx, c)
			if err != nil {
				return err
			}
			var sides [2]catalogapi.ImageDetail
			for i, text := range args {
				if sides[i], err = a.contents(ctx, c, all, text, only); err != nil {
					return err
				}
			}
			difference := catalogapi.DiffResult{From: sides[0].Image, To: sides[1].Image, Changes: sbom.Diff(sides[0].Packages, sides[1].Packages)}
			if err := a.printDifference(difference); err != nil || len(difference.Changes) == 0 {
				return err
			}
			return exitNo
		}),
	}
	command.Flags().StringVar(&only.platform, "platform", "", "Which platform, such as linux/arm64")
	return a.withOutput(command)
}

func (a *app) contents(ctx context.Context, c *cluster.Cluster, all []catalogapi.Image, text string, only choice) (contents catalogapi.ImageDetail, err error) {
	records, err := a.resolve(ctx, c, all, text, only)
	if err != nil {
		return contents, err
	} else if err := one(text, records, "Name one by its digest, or with --platform."); err != nil {
		return contents, err
	}
	var data []byte
	if data, contents.Image, err = fetch(ctx, c, records); err == nil {
		contents.Packages, err = packagesOf(data, contents.Image)
	}
	return contents, err
}

func (a *app) printDifference(difference catalogapi.DiffResult) error {
	if a.structured() {
		return encode(a, difference)
	} else if len(difference.Changes) == 0 {
		a.note("They have the same packages.")
		return nil
	}
	t := a.table("CHANGE", "PACKAGE", "TYPE", "FROM", "TO")
	for _, change := range difference.Changes {
		t.row(change.Change, change.Name, change.Type, strings.Join(change.From, ", "), strings.Join(change.To, ", "))
	}
	return t.end()
}
