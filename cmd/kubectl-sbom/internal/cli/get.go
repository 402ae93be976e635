package cli

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

type getOptions struct {
	filter imageFilter
	scan   string
	dir    string
	when   catalogapi.When
	// inScope matters only with a time, because the present has no verdict.
	inScope bool
}

// ofScan applies --scan.
func (o getOptions) ofScan(images []catalogapi.Image) []catalogapi.Image {
	return inventory.Filter(images, func(image catalogapi.Image) bool {
		return o.scan == "" || o.scan == image.Scan || o.scan == path.Base(image.Scan)
	})
}

func (a *app) newGetCommand() *cobra.Command {
	var opts getOptions
	command := &cobra.Command{
		Use:   "get IMAGE | KIND/NAME",
		Short: "Print the SBOM of an image or a workload, once its checksum is verified",
		Long: `Print the SBOM of an image or a workload, once its checksum is verified.

Name an image by its ref, the end of its ref, its digest or its ImageScan. -o wide lists its packages. An image that
no ImageScan knows any more is taken from the history.

--at and --since ask for what ran in the past. If nothing did, the exit code is 1, or 3 if that is not certain.
` + timeHelp,
		Example: `  kubectl sbom get nginx:1.27 > nginx.cdx.json
  kubectl sbom get deploy/web -n prod --dir sboms
  kubectl sbom get deploy/web -n prod --at "2026-03-03 14:30"`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeWith(imageNames),
		PreRunE: func(command *cobra.Command, args []string) (err error) {
			if strings.TrimSpace(args[0]) == "" {
				return errEmptyArgument
			}
			opts.when, err = parseTimeFlags(command)
			return err
		},
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, args []string) error {
			return a.runGet(ctx, c, args[0], opts)
		}),
	}

	flags := command.Flags()
	flags.StringVar(&opts.filter.image, "image", "", "The ref or digest of the image to use, if the workload has several")
	flags.StringVar(&opts.filter.platform, "platform", "", "The platform to use, such as linux/arm64")
	flags.StringVar(&opts.scan, "scan", "", "The scan whose SBOM to use, if several cover the image")
	flags.StringVar(&opts.dir, "dir", "", "Save an SBOM for each image in this `directory`")
	addTimeFlags(command)
	flags.BoolVar(&opts.inScope, "in-scope", false, inScopeUsage)
	a.addOutputFlag(command)
	return command
}

func (a *app) runGet(ctx context.Context, c *cluster.Cluster, name string, opts getOptions) error {
	resolve := a.imagesThatRan
	if opts.when.IsZero() {
		resolve = a.currentOrFormerImages
	}
	candidates, err := resolve(ctx, c, name, opts)
	if err != nil {
		return err
	}
	if opts.dir != "" {
		return a.saveSBOMs(ctx, c, candidates, opts.dir)
	}

	const advice = "Choose one with --image or --platform, or save them all with --dir."
	if err := requireOneImage(name, candidates, advice); err != nil {
		return err
	}
	if span := spanOfImages(candidates); span != nil {
		a.notef("Image: %s.", describeImage(candidates[0], span))
	}
	downloaded, err := downloadSBOM(ctx, c, candidates)
	if err != nil {
		return err
	}
	return a.printSBOM(downloaded)
}

func (a *app) printSBOM(downloaded *downloadedSBOM) error {
	if a.format == formatWide {
		return a.printPackages(downloaded)
	}
	if a.format == formatYAML || isTerminal(a.stdout) {
		return a.printJSON(downloaded.data)
	}

	// A file or a pipe gets the exact bytes, so that the checksum still matches.
	_, err := a.stdout.Write(downloaded.data)
	return err
}

func (a *app) printPackages(downloaded *downloadedSBOM) error {
	packages, err := downloaded.packages()
	if err != nil {
		return err
	}

	t := a.newTable("PACKAGE", "VERSION", "URL")
	for _, p := range packages {
		t.addRow(p.Name, p.Version, p.PURL)
	}
	return t.flush()
}

// saveSBOMs writes one file for each distinct image. After a failed download it continues, and returns exitError.
func (a *app) saveSBOMs(ctx context.Context, c *cluster.Cluster, images []catalogapi.Image, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}

	var result error
	for _, image := range inventory.Distinct(images) {
		downloaded, err := downloadSBOM(ctx, c, withSameContent(images, image))
		if err != nil {
			a.notef("error: %v", err)
			result = exitError
			continue
		}

		file, err := downloaded.save(dir)
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(a.stdout, "%s\t%s\n", file, inventory.Printable(downloaded.image.Name()))
	}
	return result
}
