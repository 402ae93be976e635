package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func (a *app) newDiffCommand() *cobra.Command {
	var filter imageFilter
	command := &cobra.Command{
		Use:   "diff IMAGE_A IMAGE_B",
		Short: "List the packages that were added, removed and changed; exit with 1 if any were",
		Example: `  kubectl sbom diff shop:1.4 shop:1.5
  kubectl sbom diff deploy/shop deploy/shop-canary -n prod`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completeWith(imageNames),
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, args []string) error {
			return a.runDiff(ctx, c, args[0], args[1], filter)
		}),
	}
	command.Flags().StringVar(&filter.platform, "platform", "", "The platform to compare, such as linux/arm64")
	a.addOutputFlag(command)
	return command
}

func (a *app) runDiff(ctx context.Context, c *cluster.Cluster, fromName, toName string, filter imageFilter) error {
	images, err := listImages(ctx, c)
	if err != nil {
		return err
	}
	from, err := a.loadPackages(ctx, c, images, fromName, filter)
	if err != nil {
		return err
	}
	to, err := a.loadPackages(ctx, c, images, toName, filter)
	if err != nil {
		return err
	}

	result := catalogapi.DiffResult{From: from.Image, To: to.Image, Changes: sbom.Diff(from.Packages, to.Packages)}
	if err := a.printDiff(result); err != nil {
		return err
	}
	if len(result.Changes) > 0 {
		return exitNo
	}
	return nil
}

// loadPackages downloads and parses the SBOM of the one image that name refers to.
func (a *app) loadPackages(
	ctx context.Context, c *cluster.Cluster, images []catalogapi.Image, name string, filter imageFilter,
) (*catalogapi.ImageDetail, error) {
	candidates, err := a.resolveImages(ctx, c, images, name, filter)
	if err != nil {
		return nil, err
	}
	if err := requireOneImage(name, candidates, "Name one by its digest, or with --platform."); err != nil {
		return nil, err
	}

	downloaded, err := downloadSBOM(ctx, c, candidates)
	if err != nil {
		return nil, err
	}
	packages, err := downloaded.packages()
	if err != nil {
		return nil, err
	}
	return &catalogapi.ImageDetail{Image: downloaded.image, Packages: packages}, nil
}

func (a *app) printDiff(result catalogapi.DiffResult) error {
	if a.format.isStructured() {
		return a.printStructured(result)
	}
	if len(result.Changes) == 0 {
		a.notef("They have the same packages.")
		return nil
	}

	t := a.newTable("CHANGE", "PACKAGE", "TYPE", "FROM", "TO")
	for _, change := range result.Changes {
		t.addRow(change.Change, change.Name, change.Type, strings.Join(change.From, ", "), strings.Join(change.To, ", "))
	}
	return t.flush()
}
