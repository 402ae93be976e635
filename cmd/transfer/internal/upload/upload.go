// Package upload checks what a scanner wrote, and stores it under all of its names.
package upload

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/output"
	"github.com/stocktake-k8s/stocktake/internal/output/pvc"
	"github.com/stocktake-k8s/stocktake/internal/report"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/task"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// maxSize keeps an SBOM, which is read whole, within a Job's memory.
const maxSize = 256 << 20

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

	var store output.Store = pvc.Store(paths.VolumeDir)
	// The own name goes last: status may already hold a checksum for it, which a failed Job leaves in place.
	var names []string
	for _, ref := range t.Image.Refs {
		names = append(names, t.Output.RefName(ref, t.Format))
	}
	for _, name := range append(names, t.OwnName(image.ManifestDigest)) {
		if err := store.Put(ctx, name, data); err != nil {
			return report.Report{}, fmt.Errorf("storing %s: %w", t.Output.Location(name), err)
		}
	}
	fmt.Printf("Stored %d packages at %s\n", packages, t.Output.Location(t.OwnName(image.ManifestDigest)))
	return report.Report{Image: image, Stored: &report.Stored{Checksum: output.Checksum(data), PackageCount: packages}}, nil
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
	case info.Size() > maxSize:
		return nil, fmt.Errorf("its SBOM has %d bytes, over the limit of %d", info.Size(), maxSize)
	}
	data, err := fs.ReadFile(files, wanted)
	if err != nil {
		return nil, fmt.Errorf("its SBOM cannot be read: %w", err)
	}
	return data, nil
}
