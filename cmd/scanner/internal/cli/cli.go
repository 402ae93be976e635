// Package cli is the scanner's command line.
package cli

import (
	"cmp"
	"context"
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

type options struct {
	image, source, platform, path string
	formats, outputs              []string
	cacheSize, maxSize            resource.QuantityValue
	profile                       string
	scanner                       scan.Scanner
}

// Command returns the scanner.
func Command() report.Command {
	var o options
	o.scanner.Limits, o.scanner.Log = layer.DefaultLimits, log.New(os.Stderr, "", 0)
	o.cacheSize.Quantity, o.maxSize.Quantity = resource.MustParse("2Gi"), *resource.NewQuantity(layer.DefaultLimits.Bytes, resource.BinarySI)
	return report.Command{
		Usage:         usage,
		DefaultReason: stocktake.ReasonScannerFailed,
		Flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&o.image, "image", "", "an image `reference`, or a docker-save tarball")
			flags.StringVar(&o.source, "image-src", "", "remote, to take --image as a reference even if a file has that name")
			flags.StringVar(&o.platform, "image-platform", "", "the `os/arch` to take from a registry (default linux/"+runtime.GOARCH+")")
			flags.StringVar(&o.path, "path", "", "a `directory` to scan")
			flags.StringSliceVar(&o.formats, "format", nil, "cyclonedx-json (the default), spdx-2.3-json or spdx-3-json; repeatable")
			flags.StringArrayVar(&o.outputs, "output", nil, "`FORMAT=PATH` for each format, or PATH alone for one; the default is standard output")
			flags.StringVar(&o.scanner.Cache.Dir, "cache-dir", "", "a `directory` in which to keep what is read of layers; scans may share it")
			flags.Var(&o.cacheSize, "cache-size", "how much the cache may hold")
			flags.Var(&o.maxSize, "max-size", "how much an image may unpack to")
			flags.Int64Var(&o.scanner.Limits.Files, "max-files", layer.DefaultLimits.Files, "how many files an image may have")
			flags.IntVar(&o.scanner.Limits.Nesting, "max-nesting", layer.DefaultLimits.Nesting, "how deep archives may be within archives")
			flags.StringVar(&o.profile, "cpu-profile", "", "write a CPU profile to this `file`")
			flags.Bool("offline", false, "accepted for compatibility: nothing is ever looked up online")
		},
		Run: o.run,
	}
}

func (o *options) run(ctx context.Context, args []string) (report.Report, error) {
	if !slices.Equal(args, []string{"sbom", "scan"}) {
		return report.Report{}, report.UsageError(fmt.Sprintf(`the only command is "sbom scan", not %q`, strings.Join(args, " ")))
	}
	outputs, err := parseOutputs(o.formats, o.outputs)
	if err != nil {
		return report.Report{}, err
	}
	o.scanner.OwnedFiles = slices.ContainsFunc(outputs, func(o output) bool { return o.format != kusari.FormatCycloneDX })
	o.scanner.Cache.Size, o.scanner.Limits.Bytes = o.cacheSize.Value(), o.maxSize.Value()
	if limits := o.scanner.Limits; min(o.scanner.Cache.Size, limits.Bytes, limits.Files, int64(limits.Nesting)) <= 0 {
		return report.Report{}, report.UsageError("--cache-size, --max-size, --max-files and --max-nesting must be above zero")
	}
	if o.profile != "" {
		file, err := os.Create(o.profile)
		if err != nil {
			return report.Report{}, err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return report.Report{}, err
		}
		defer pprof.StopCPUProfile()
	}
	document, identity, err := o.scan(ctx)
	if err != nil {
		return report.Report{}, err
	}
	for _, output := range outputs {
		if err := output.write(document); err != nil {
			return report.Report{}, fmt.Errorf("writing the SBOM: %w", err)
		}
	}
	return report.Report{Image: identity}, nil
}

// scan returns an identity only for an image that it pulled.
func (o *options) scan(ctx context.Context) (document *sbom.SBOM, identity *report.Image, err error) {
	switch {
	case (o.image == "") == (o.path == ""):
		err = report.UsageError("give one of --image and --path")
	case o.source != "" && o.source != "remote":
		err = report.UsageError(fmt.Sprintf("--image-src is %q: only remote is supported", o.source))
	case o.path == "" && (o.source == "remote" || !isTarball(o.image)):
		return o.scanRemote(ctx)
	case o.platform != "":
		err = report.UsageError("--image-platform is only for an image in a registry")
	case o.path != "":
		document, err = o.scanner.Directory(ctx, o.path)
	default:
		document, err = o.scanner.Tarball(ctx, o.image)
	}
	return document, nil, err
}

func (o *options) scanRemote(ctx context.Context) (document *sbom.SBOM, identity *report.Image, err error) {
	// In a Job, the task adds the digest and the platform that run, and the way to the registry.
	t, err := task.FromEnv()
	if err != nil {
		return nil, nil, err
	}
	client, wanted := pull.Client{Keychain: authn.DefaultKeychain}, imageref.Source{Refs: []string{o.image}, Platform: cmp.Or(o.platform, "linux/"+runtime.GOARCH)}
	if t != nil {
		wanted = t.Image
		if client, err = pull.ForTask(t); err != nil {
			return nil, nil, err
		}
		// The image is streamed, so only what is kept of it has to fit.
		client.MaxBytes, o.scanner.Limits.Disk = 0, t.ScratchBytes
	}
	err = client.WithImage(ctx, wanted, func(image *pull.Image) (err error) {
		identity = &image.Resolved
		document, err = o.scanner.Pulled(ctx, image)
		return err
	})
	return document, identity, err
}

// isTarball also takes a missing file for one, so that a mistyped path is not sent to a registry.
func isTarball(image string) bool {
	info, err := os.Stat(image)
	return err == nil && !info.IsDir() || strings.HasPrefix(image, "/") || strings.HasPrefix(image, ".") || strings.HasSuffix(image, ".tar")
}
