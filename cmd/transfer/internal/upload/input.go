package upload

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
)

// readPullReport returns the digests and the platform of the image that was pulled.
func readPullReport(file string) (*report.Image, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	result, err := report.Decode(data)
	if err != nil {
		return nil, err
	}
	if result.Image == nil {
		return nil, fmt.Errorf("%s names no image", file)
	}
	return result.Image, nil
}

// readSBOM returns the file that the scanner was told to write or, failing that, the only JSON file in dir.
// It follows no symlinks, because this container can read credentials that the scanner must not get.
// Its errors continue the sentence "the scanner exited 0, but".
func readSBOM(dir, name string) ([]byte, error) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("left no directory %s", dir)
	}

	files := os.DirFS(dir)
	found, _ := fs.Glob(files, "*.json") // The pattern is valid.
	if !slices.Contains(found, name) {
		if len(found) != 1 {
			return nil, fmt.Errorf("wrote no SBOM to %s", path.Join(dir, name))
		}
		name = found[0]
	}

	info, err := fs.Lstat(files, name)
	switch {
	case err != nil:
		return nil, fmt.Errorf("its SBOM cannot be read: %w", err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%.100q is not a regular file", name)
	case info.Size() > output.MaxSize:
		return nil, fmt.Errorf("its SBOM has %d bytes, over the limit of %d", info.Size(), output.MaxSize)
	}

	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, fmt.Errorf("its SBOM cannot be read: %w", err)
	}
	return data, nil
}
