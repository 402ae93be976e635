package scan

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/anchore/syft/syft/sbom"
	"github.com/anchore/syft/syft/source"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
)

// Tarball scans a docker-save file. The SBOM's subject is its first tag.
func (s *Scanner) Tarball(ctx context.Context, path string) (*sbom.SBOM, error) {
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
	sub, err := describe(image, len(manifest[0].Layers))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	sub.Reference, sub.Alias, sub.MediaType = path, source.Alias{Name: filepath.Base(path)}, types.DockerManifestSchema2
	if tags := manifest[0].RepoTags; len(tags) > 0 {
		if ref, err := imageref.Parse(tags[0]); err == nil {
			sub.Reference, sub.Alias = tags[0], source.Alias{Name: ref.Repository, Version: imageref.TagDigest(ref.Tag)}
		}
	}
	for i, name := range manifest[0].Layers {
		sub.blobs[i].MediaType, sub.blobs[i].Open = types.DockerLayer, func() (io.ReadCloser, error) { return member(path, name) }
	}
	return s.image(ctx, sub)
}

// member opens a file in a tar as it is stored. Docker saves a repeated layer as a link to the first.
func member(archive, name string) (io.ReadCloser, error) {
	file, err := os.Open(archive)
	if err != nil {
		return nil, err
	}
	entries := tar.NewReader(file)
	for links := 0; links < layer.MaxLinks; {
		header, err := entries.Next()
		switch {
		case err != nil:
			return nil, errors.Join(fmt.Errorf("looking for %.200q in %s: %w", name, archive, err), file.Close())
		case filepath.Clean(header.Name) != filepath.Clean(name):
			continue
		case header.Typeflag == tar.TypeSymlink:
			name = filepath.Join(filepath.Dir(name), header.Linkname)
		case header.Typeflag == tar.TypeLink:
			name = header.Linkname
		default:
			return struct {
				io.Reader
				io.Closer
			}{entries, file}, nil
		}
		links, entries = links+1, tar.NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
	}
	return nil, errors.Join(fmt.Errorf("%.200q in %s is a loop of links", name, archive), file.Close())
}
