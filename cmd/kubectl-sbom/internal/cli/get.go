package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func (a *app) get() *cobra.Command {
	var (
		only      choice
		dir, scan string
	)
	command := &cobra.Command{
		Use:   "get IMAGE | KIND/NAME",
		Short: "Print the SBOM of an image or a workload, once its checksum is verified",
		Long: `Print the SBOM of an image or a workload, once its checksum is verified.

An image is its ref, the end of its ref, its digest or its ImageScan. -o wide lists its packages.`,
		Example:           "  kubectl sbom get nginx:1.27 > nginx.cdx.json\n  kubectl sbom get deploy/web -n prod --dir sboms",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.complete(imageNames),
		RunE: a.connected(func(ctx context.Context, c *cluster.Cluster, args []string) error {
			all, err := allImages(ctx, c)
			if err != nil {
				return err
			}
			all = inventory.Filter(all, func(image catalogapi.Image) bool {
				return scan == "" || scan == image.Scan || scan == path.Base(image.Scan)
			})
			records, err := a.resolve(ctx, c, all, args[0], only)
			if err != nil {
				return err
			} else if dir != "" {
				return a.saveAll(ctx, c, records, dir)
			}
			if err := one(args[0], records, "Choose one with --image or --platform, or save them all with --dir."); err != nil {
				return err
			}
			data, from, err := fetch(ctx, c, records)
			if err != nil {
				return err
			}
			return a.printSBOM(data, from)
		}),
	}
	command.Flags().StringVar(&only.image, "image", "", "Which of a workload's images")
	command.Flags().StringVar(&only.platform, "platform", "", "Which platform, such as linux/arm64")
	command.Flags().StringVar(&scan, "scan", "", "Which scan's SBOM, where several cover the image")
	command.Flags().StringVar(&dir, "dir", "", "Save an SBOM for each image in this `directory`")
	return a.withOutput(command)
}

func (a *app) printSBOM(data []byte, from catalogapi.Image) error {
	if a.format == "wide" {
		packages, err := packagesOf(data, from)
		if err != nil {
			return err
		}
		t := a.table("PACKAGE", "VERSION", "URL")
		for _, p := range packages {
			t.row(p.Name, p.Version, p.PURL)
		}
		return t.end()
	} else if a.format == "yaml" || isTerminal(a.out) {
		return a.printJSON(data)
	}
	_, err := a.out.Write(data)
	return err
}

func packagesOf(data []byte, from catalogapi.Image) ([]sbom.Package, error) {
	packages, err := sbom.Packages(data, kusari.ScanFormat(from.SBOM.Format))
	if err != nil {
		return nil, fmt.Errorf("%s is not %s: %w", from.SBOM.Location, from.SBOM.Format, err)
	}
	return packages, nil
}

// saveAll goes on after an image that fails.
func (a *app) saveAll(ctx context.Context, c *cluster.Cluster, records []catalogapi.Image, dir string) (outcome error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, image := range inventory.Distinct(records) {
		data, from, err := fetch(ctx, c, inventory.Filter(records, func(other catalogapi.Image) bool { return other.ContentKey() == image.ContentKey() }))
		if err != nil {
			a.note("error: %v", err)
			outcome = exitError
			continue
		}
		file := filepath.Join(dir, path.Base(from.ID)+"."+sbom.Extension(kusari.ScanFormat(from.SBOM.Format)))
		if err := atomicfile.Write(file, func(w io.Writer) error { _, err := w.Write(data); return err }); err != nil {
			return err
		}
		_, _ = fmt.Fprintf(a.out, "%s\t%s\n", file, inventory.Printable(from.Name()))
	}
	return outcome
}
