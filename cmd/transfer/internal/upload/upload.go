// Package upload is the last step of a scan Job. It reads the SBOM that the scanner wrote, validates it, and
// writes it to the output.Store that package storefactory constructs: once for each of the image's refs, and
// once under the image's digest. The report that it returns goes to the dispatcher.
package upload

import (
	"context"
	"errors"
	"fmt"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Paths locate the upload's inputs and the output's volume in the pod.
type Paths struct {
	// OutDir is where the scanner wrote the SBOM.
	OutDir string
	// PullReportFile is the report of the container that pulled the image.
	PullReportFile string
	// VolumeDir is where the output's PVC is mounted.
	VolumeDir string
}

// Run stores the SBOM, and returns the Job's report.
func Run(ctx context.Context, t *task.Task, paths Paths) (report.Report, error) {
	image, err := readPullReport(paths.PullReportFile)
	if err != nil {
		return report.Report{}, report.Permanent(stocktake.ReasonScannerFailed,
			"the container that pulled left no report: %v", err)
	}
	data, err := readSBOM(paths.OutDir, t.OutFile())
	if err != nil {
		return report.Report{}, report.Permanent(stocktake.ReasonScannerFailed, "the scanner exited 0, but %v", err)
	}
	packages, err := sbom.CountPackages(data, t.Format)
	if err != nil {
		return report.Report{}, report.Permanent(stocktake.ReasonScannerFailed,
			"the scanner exited 0, but what it wrote is not %s: %v", t.Format, err)
	}

	store, err := openStore(ctx, t, paths)
	if err != nil {
		return report.Report{}, err
	}
	digestPath := t.DigestPath(image.ManifestDigest)
	existing, err := putAll(ctx, store, t, digestPath, data)
	if err != nil {
		return report.Report{}, err
	}

	// The report must describe the SBOM that the output holds, which may be an earlier one.
	location := t.Output.Location(digestPath)
	if existing != nil {
		data = existing
		packages, err = sbom.CountPackages(existing, t.Format)
		if err != nil {
			return report.Report{}, report.Permanent(stocktake.ReasonUploadFailed,
				"%s cannot be replaced, and is not %s: %v", location, t.Format, err)
		}
	}

	fmt.Printf("%s lists %d packages\n", location, packages)
	stored := &report.Stored{Checksum: output.Checksum(data), PackageCount: packages}
	return report.Report{Image: image, Stored: stored}, nil
}

// putAll writes the SBOM under each ref's path and under the digest path. It returns the result of put for
// the digest path. That write comes last, because an ImageScan may hold a checksum for the digest path,
// and the checksum must stay valid if the Job fails.
func putAll(
	ctx context.Context, store output.Store, t *task.Task, digestPath string, data []byte,
) (existing []byte, err error) {
	for _, ref := range t.Image.Refs {
		object := output.Object{Name: t.Output.RefPath(ref, t.Format), File: output.FileName(ref, t.Format), Data: data}
		if _, err := put(ctx, store, t.Output, object); err != nil {
			return nil, err
		}
	}
	return put(ctx, store, t.Output, output.Object{Name: digestPath, File: t.OutFile(), Data: data})
}

// put writes one object. If the name exists and the store forbids overwriting it, put succeeds and returns
// the existing content.
func put(
	ctx context.Context, store output.Store, destination output.Destination, object output.Object,
) (existing []byte, err error) {
	err = store.Put(ctx, object)
	if err == nil {
		return nil, nil
	}

	location := destination.Location(object.Name)
	if errors.Is(err, output.ErrRefused) {
		if existing, readErr := output.Get(ctx, store, object.Name); readErr == nil {
			fmt.Printf("Kept %s, which the output refused to overwrite: %v\n", location, err)
			return existing, nil
		}
	}
	return nil, fmt.Errorf("storing %s: %w", location, err)
}
