// Package upload checks what a scanner wrote, and stores it under all of its names.
package upload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Paths are where the pod's volumes are.
type Paths struct {
	OutDir, PulledFile, VolumeDir string
}

// Run stores the SBOM, and returns the Job's report.
func Run(ctx context.Context, t *task.Task, paths Paths) (report.Report, error) {
	image, err := pulled(paths.PulledFile)
	if err != nil {
		return report.Report{}, report.Permanent(stocktake.ReasonScannerFailed, "the container that pulled left no report: %v", err)
	}
	data, err := read(paths.OutDir, t.OutFile())
	if err != nil {
		return report.Report{}, report.Permanent(stocktake.ReasonScannerFailed, "the scanner exited 0, but %v", err)
	}
	packages, err := sbom.CountPackages(data, t.Format)
	if err != nil {
		return report.Report{}, report.Permanent(stocktake.ReasonScannerFailed, "the scanner exited 0, but what it wrote is not %s: %v", t.Format, err)
	}

	store, err := open(ctx, t, paths)
	if err != nil {
		return report.Report{}, err
	}
	// The own name goes last: status may hold a checksum for it, which a failed Job must leave true.
	for _, ref := range t.Image.Refs {
		if _, err := put(ctx, store, t, output.Object{Name: t.Output.RefPath(ref, t.Format), File: output.FileName(ref, t.Format), Data: data}); err != nil {
			return report.Report{}, err
		}
	}
	own := t.DigestPath(image.ManifestDigest)
	kept, err := put(ctx, store, t, output.Object{Name: own, File: t.OutFile(), Data: data})
	if err != nil {
		return report.Report{}, err
	}
	if kept != nil {
		if packages, err = sbom.CountPackages(kept, t.Format); err != nil {
			return report.Report{}, report.Permanent(stocktake.ReasonUploadFailed, "%s cannot be replaced, and is not %s: %v", t.Output.Location(own), t.Format, err)
		}
		data = kept
	}
	fmt.Printf("%s lists %d packages\n", t.Output.Location(own), packages)
	return report.Report{Image: image, Stored: &report.Stored{Checksum: output.Checksum(data), PackageCount: packages}}, nil
}

// put returns what the store kept instead, if it refuses to overwrite the name.
func put(ctx context.Context, store output.Store, t *task.Task, object output.Object) (kept []byte, err error) {
	err = store.Put(ctx, object)
	if errors.Is(err, output.ErrRefused) {
		if kept, unreadable := output.Get(ctx, store, object.Name); unreadable == nil {
			fmt.Printf("Kept %s, which the store refused to overwrite: %v\n", t.Output.Location(object.Name), err)
			return kept, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("storing %s: %w", t.Output.Location(object.Name), err)
	}
	return nil, nil
}

func pulled(file string) (*report.Image, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	said, err := report.Decode(data)
	if err == nil && said.Image == nil {
		err = fmt.Errorf("%s names no image", file)
	}
	return said.Image, err
}

// read returns the file that the scanner was asked for or, failing that, its only JSON file. It
// follows no link, since this container can read credentials that the scanner must not.
func read(dir, wanted string) ([]byte, error) {
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() {
		return nil, fmt.Errorf("left no directory %s", dir)
	}
	files := os.DirFS(dir)
	found, _ := fs.Glob(files, "*.json") // the pattern is valid
	switch {
	case slices.Contains(found, wanted):
	case len(found) == 1:
		wanted = found[0]
	default:
		return nil, fmt.Errorf("wrote no SBOM to %s", path.Join(dir, wanted))
	}
	switch info, err := fs.Lstat(files, wanted); {
	case err != nil:
		return nil, fmt.Errorf("its SBOM cannot be read: %w", err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%.100q is not a regular file", wanted)
	case info.Size() > output.MaxSize:
		return nil, fmt.Errorf("its SBOM has %d bytes, over the limit of %d", info.Size(), output.MaxSize)
	}
	data, err := fs.ReadFile(files, wanted)
	if err != nil {
		return nil, fmt.Errorf("its SBOM cannot be read: %w", err)
	}
	return data, nil
}
