// Command transfer does a Job's fetching and storing, on either side of its scanner.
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
`

func main() {
	paths := upload.Paths{OutDir: task.OutDir, PulledFile: task.PullReportFile, VolumeDir: task.VolumeDir}
	tarball := task.TarballFile
	report.Command{
		Usage:         usage,
		DefaultReason: stocktake.ReasonUploadFailed,
		Flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&tarball, "tarball", tarball, "the `file` that pull writes")
			flags.StringVar(&paths.OutDir, "out-dir", paths.OutDir, "the `directory` where the scanner leaves its SBOM")
			flags.StringVar(&paths.PulledFile, "pulled", paths.PulledFile, "the `file` with the report of the container that pulled")
			flags.StringVar(&paths.VolumeDir, "volume", paths.VolumeDir, "the `directory` where a claim is mounted")
		},
		Run: func(ctx context.Context, args []string) (report.Report, error) {
			t, err := task.FromEnv()
			switch command := strings.Join(args, " "); {
			case command != "pull" && command != "upload":
				return report.Report{}, report.UsageError(fmt.Sprintf("the commands are pull and upload, not %q", command))
			case err != nil:
				return report.Report{}, report.UsageError(err.Error())
			case t == nil:
				return report.Report{}, report.UsageError("$" + task.EnvVar + " is not set; the dispatcher sets it in each Job")
			case command == "pull":
				return save(ctx, t, tarball, paths.OutDir)
			}
			return upload.Run(ctx, t, paths)
		},
	}.Main()
}

func save(ctx context.Context, t *task.Task, tarball, outDir string) (said report.Report, err error) {
	client, err := pull.ForTask(t)
	if err != nil {
		return report.Report{}, err
	}
	err = client.WithImage(ctx, t.Image, func(image *pull.Image) error {
		said.Image = &image.Resolved
		return archive.Write(tarball, image)
	})
	// The scanner that writes to outDir may run as another user.
	if err = errors.Join(err, os.MkdirAll(outDir, 0o777), os.Chmod(outDir, 0o777)); err != nil {
		return report.Report{}, report.Classify(err, stocktake.ReasonScannerFailed)
	}
	return said, nil
}
