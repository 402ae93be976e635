// Command transfer runs in a scan Job, before and after the scanner.
//
// It reads its instructions from the task that the dispatcher puts in the pod. "transfer pull" saves the image
// as a tarball for a custom scanner; the built-in scanner pulls by itself. "transfer upload" validates the SBOM
// that the scanner wrote, stores it in the scan's output and sends it to the catalog. "transfer check" is the whole
// of a Job that only confirms an earlier SBOM. Each writes a report to the container's termination message, where
// the dispatcher reads it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/cmd/transfer/internal/archive"
	"github.com/stocktake-k8s/stocktake/cmd/transfer/internal/upload"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/pull"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const usage = `Do the part of a scan Job that $` + task.EnvVar + ` describes.

Usage:
  transfer pull      write the image as a docker-save tarball
  transfer upload    check the scanner's SBOM, and store it
  transfer check     confirm that the previous SBOM is still stored, and that its tag has not moved
`

type options struct {
	tarball string
	paths   upload.Paths
}

func main() {
	var o options
	report.Command{
		Usage:         usage,
		DefaultReason: stocktake.ReasonUploadFailed,
		Flags:         o.register,
		Run:           o.run,
	}.Main()
}

func (o *options) register(flags *pflag.FlagSet) {
	flags.StringVar(&o.tarball, "tarball", task.TarballFile, "the `file` that pull writes")
	flags.StringVar(&o.paths.OutDir, "out-dir", task.OutDir, "the `directory` where the scanner leaves its SBOM")
	flags.StringVar(&o.paths.PullReportFile, "pulled", task.PullReportFile,
		"the `file` with the report of the container that pulled the image")
	flags.StringVar(&o.paths.VolumeDir, "volume", task.VolumeDir, "the `directory` where the output's PVC is mounted")
	flags.StringVar(&o.paths.CatalogDir, "catalog-dir", task.CatalogDir,
		"the `directory` with the token for the catalog, and its certificate")
	flags.StringVar(&o.paths.RecordFile, "record", task.RecordFile, "the `file` with the built-in scanner's scan record")
}

func (o *options) run(ctx context.Context, args []string) (report.Report, error) {
	command := strings.Join(args, " ")
	if command != "pull" && command != "upload" && command != "check" {
		return report.Report{}, report.UsageError(fmt.Sprintf("the commands are pull, upload and check, not %q", command))
	}

	t, err := task.FromEnv()
	if err != nil {
		return report.Report{}, report.UsageError(err.Error())
	}
	if t == nil {
		return report.Report{}, report.UsageError("$" + task.EnvVar + " is not set; the dispatcher sets it in each Job")
	}

	switch command {
	case "pull":
		return o.pull(ctx, t)
	case "check":
		return upload.Check(ctx, t, o.paths)
	}
	return upload.Run(ctx, t, o.paths)
}

// pull saves the image as a tarball, and creates the directory for the scanner's SBOM.
func (o *options) pull(ctx context.Context, t *task.Task) (report.Report, error) {
	client, err := pull.ForTask(t)
	if err != nil {
		return report.Report{}, err
	}

	var result report.Report
	pullErr := client.WithImage(ctx, t.Image, func(image *pull.Image) error {
		result.Image = &image.Resolved
		return archive.Write(o.tarball, image)
	})

	// A custom scanner may run as any user, so the directory must be world-writable despite the umask.
	mkdirErr := os.MkdirAll(o.paths.OutDir, 0o777)
	chmodErr := os.Chmod(o.paths.OutDir, 0o777)

	if err := errors.Join(pullErr, mkdirErr, chmodErr); err != nil {
		return report.Report{}, report.Classify(err, stocktake.ReasonScannerFailed)
	}
	return result, nil
}
