package scan

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/anchore/syft/syft/sbom"
	"github.com/anchore/syft/syft/source"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/stocktake-k8s/stocktake/internal/imageref"
)

// Tarball scans a docker-save file. The SBOM's subject is its first tag.
func Tarball(ctx context.Context, path string) (*sbom.SBOM, error) {
	open := func() (io.ReadCloser, error) { return os.Open(path) }
	manifest, err := tarball.LoadManifest(open)
	if err != nil {
		return nil, fmt.Errorf("reading %s as the output of docker save: %w", path, err)
	}
	if len(manifest) != 1 {
		return nil, fmt.Errorf("%s holds %d images: save one to a file", path, len(manifest))
	}
	image, err := tarball.Image(open, nil)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	subject, reference := source.Alias{Name: filepath.Base(path)}, path
	if tags := manifest[0].RepoTags; len(tags) > 0 {
		if ref, err := imageref.Parse(tags[0]); err == nil {
			subject, reference = source.Alias{Name: ref.Repository, Version: imageref.TagDigest(ref.Tag)}, tags[0]
		}
	}
	return scanImage(ctx, image, subject, reference)
}
