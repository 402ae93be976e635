// Package cli implements the scanner's command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"

	"github.com/anchore/syft/syft/sbom"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/cache"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/scan"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/pull"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const usage = `Write the SBOM of an image or a directory.

Usage:
  scanner sbom scan --image REF      --format F --output F=PATH
  scanner sbom scan --image FILE.tar --format F --output F=PATH
  scanner sbom scan --path DIR       --format F --output F=PATH
`

const (
	// remoteSource is the only supported value of --image-src.
	remoteSource    = "remote"
	defaultPlatform = "linux/" + runtime.GOARCH
)

type options struct {
	image, imageSource, platform string
	path                         string
	formats, outputs             []string
	record                       string
	cacheDir                     string
	cacheSize, maxSize           resource.QuantityValue
	maxFiles                     int64
	maxNesting                   int
	cpuProfile                   string
}

// Command returns the scanner command.
func Command() report.Command {
	var o options
	return report.Command{
		Usage:         usage,
		DefaultReason: stocktake.ReasonScannerFailed,
		Flags:         o.register,
		Run:           o.run,
	}
}

func (o *options) register(flags *pflag.FlagSet) {
	flags.StringVar(&o.image, "image", "", "an image `reference`, or a tarball from docker save")
	flags.StringVar(&o.imageSource, "image-src", "",
		"set to remote to treat --image as a reference even if a file has that name")
	flags.StringVar(&o.platform, "image-platform", "",
		"the `os/arch` to pull from a registry (default "+defaultPlatform+")")
	flags.StringVar(&o.path, "path", "", "a `directory` to scan")

	flags.StringSliceVar(&o.formats, "format", nil,
		"cyclonedx-json (the default), spdx-2.3-json or spdx-3-json; repeatable")
	flags.StringArrayVar(&o.outputs, "output", nil,
		"`FORMAT=PATH` for each format, or just PATH for a single format; the default is standard output")
	flags.StringVar(&o.record, "record", "", "also write the scan record, in Syft's JSON format, to this `file`")

	o.cacheSize.Quantity = resource.MustParse("2Gi")
	flags.StringVar(&o.cacheDir, "cache-dir", "", "a `directory` for the layer cache; concurrent scans may share it")
	flags.Var(&o.cacheSize, "cache-size", "the maximum size of the layer cache")

	defaults := layer.DefaultLimits
	o.maxSize.Quantity = *resource.NewQuantity(defaults.Bytes, resource.BinarySI)
	flags.Var(&o.maxSize, "max-size", "the maximum unpacked size of an image")
	flags.Int64Var(&o.maxFiles, "max-files", defaults.Files, "the maximum number of files in an image")
	flags.IntVar(&o.maxNesting, "max-nesting", defaults.Nesting, "the maximum depth of archives within archives")

	flags.StringVar(&o.cpuProfile, "cpu-profile", "", "write a CPU profile to this `file`")
	flags.Bool("offline", false, "accepted for compatibility; the scanner never looks anything up online")
}

func (o *options) run(ctx context.Context, args []string) (report.Report, error) {
	if !slices.Equal(args, []string{"sbom", "scan"}) {
		return report.Report{}, usageErrorf(`the only command is "sbom scan", not %q`, strings.Join(args, " "))
	}
	outputs, err := parseOutputs(o.formats, o.outputs)
	if err != nil {
		return report.Report{}, err
	}
	if err := o.validate(); err != nil {
		return report.Report{}, err
	}

	if o.cpuProfile != "" {
		stop, err := startCPUProfile(o.cpuProfile)
		if err != nil {
			return report.Report{}, err
		}
		defer stop()
	}

	return o.scanAndWrite(ctx, outputs)
}

func (o *options) scanAndWrite(ctx context.Context, outputs []output) (report.Report, error) {
	scan.WarmUp()
	jobTask, err := task.FromEnv()
	if err != nil {
		return report.Report{}, err
	}
	scanner, record := o.newScanner(outputs), o.recordOutput(jobTask)
	scanner.Recorder = record.recorder
	if o.cacheDir != "" {
		dir := cache.Dir{Path: o.cacheDir, Size: o.cacheSize.Value()}
		scanner.Cache = dir
		defer dir.Trim()
	}

	document, pulled, err := o.scan(ctx, scanner, jobTask)
	if err != nil {
		return report.Report{}, err
	}
	for _, output := range outputs {
		if err := output.write(document); err != nil {
			return report.Report{}, fmt.Errorf("writing the SBOM: %w", err)
		}
	}
	record.write(document, scanner.Log)
	return report.Report{Image: pulled}, nil
}

func (o *options) validate() error {
	switch {
	case o.cacheSize.Value() <= 0 || o.maxSize.Value() <= 0 || o.maxFiles <= 0 || o.maxNesting <= 0:
		return report.UsageError("--cache-size, --max-size, --max-files and --max-nesting must be above zero")
	case (o.image == "") == (o.path == ""):
		return report.UsageError("give one of --image and --path")
	case o.imageSource != "" && o.imageSource != remoteSource:
		return usageErrorf("--image-src is %q: only remote is supported", o.imageSource)
	case o.platform != "" && !o.isRegistryImage():
		return report.UsageError("--image-platform is only for an image in a registry")
	case o.record != "" && !o.isRegistryImage():
		return report.UsageError("--record is only for an image in a registry")
	}
	return nil
}

func usageErrorf(format string, args ...any) error {
	return report.UsageError(fmt.Sprintf(format, args...))
}

func (o *options) newScanner(outputs []output) *scan.Scanner {
	isSPDX := func(o output) bool { return o.format != kusari.FormatCycloneDX }
	return &scan.Scanner{
		Limits:        layer.Limits{Bytes: o.maxSize.Value(), Files: o.maxFiles, Nesting: o.maxNesting},
		FileOwnership: slices.ContainsFunc(outputs, isSPDX),
		Log:           log.New(os.Stderr, "", 0),
	}
}

func startCPUProfile(path string) (stop func(), err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() {
		pprof.StopCPUProfile()
		_ = file.Close()
	}, nil
}

// scan returns a report.Image only for an image that it pulled from a registry.
func (o *options) scan(
	ctx context.Context, scanner *scan.Scanner, jobTask *task.Task,
) (*sbom.SBOM, *report.Image, error) {
	if o.isRegistryImage() {
		return o.scanRegistryImage(ctx, scanner, jobTask)
	}
	if o.path != "" {
		document, err := scanner.Directory(ctx, o.path)
		return document, nil, err
	}
	document, err := scanner.Tarball(ctx, o.image)
	return document, nil, err
}

func (o *options) scanRegistryImage(
	ctx context.Context, scanner *scan.Scanner, jobTask *task.Task,
) (*sbom.SBOM, *report.Image, error) {
	client := pull.Client{Keychain: authn.DefaultKeychain}
	source := imageref.Source{Refs: []string{o.image}, Platform: cmp.Or(o.platform, defaultPlatform)}

	// In a Job, the task gives the digest and the platform that are running, and the registry settings.
	var err error
	if jobTask != nil {
		client, err = pull.ForTask(jobTask)
		if err != nil {
			return nil, nil, err
		}
		source = jobTask.Image
		// The image is streamed, so the Job's disk limits only the kept files, and not the download.
		client.MaxBytes = 0
		scanner.Limits.Disk = jobTask.ScratchBytes
		if scanner.Cache == nil && client.Cache != nil {
			scanner.Cache = cache.Catalog{Client: client.Cache}
		}
	}

	var document *sbom.SBOM
	var pulled *report.Image
	err = client.WithImage(ctx, source, func(image *pull.Image) (err error) {
		pulled = &image.Resolved
		document, err = scanner.RegistryImage(ctx, image)
		return err
	})
	return document, pulled, err
}

func (o *options) isRegistryImage() bool {
	return o.path == "" && (o.imageSource == remoteSource || !isTarball(o.image))
}

// isTarball is also true for a missing file that looks like a path, so that a typo is not sent to a registry.
func isTarball(image string) bool {
	if info, err := os.Stat(image); err == nil && !info.IsDir() {
		return true
	}
	return strings.HasPrefix(image, "/") || strings.HasPrefix(image, ".") || strings.HasSuffix(image, ".tar")
}
