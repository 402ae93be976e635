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

// Tarball scans a file that docker save wrote. The SBOM names the image by its first tag.
func (s *Scanner) Tarball(ctx context.Context, path string) (*sbom.SBOM, error) {
	open := func() (io.ReadCloser, error) { return os.Open(path) }
	manifests, err := tarball.LoadManifest(open)
	if err != nil {
		return nil, fmt.Errorf("reading %s as the output of docker save: %w", path, err)
	}
	if len(manifests) != 1 {
		return nil, fmt.Errorf("%s holds %d images: save one to a file", path, len(manifests))
	}
	manifest := manifests[0]

	saved, err := tarball.Image(open, nil)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	img, err := subjectFromConfig(saved, len(manifest.Layers))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}

	img.Reference, img.Alias = tarballImageName(path, manifest.RepoTags)
	img.MediaType = types.DockerManifestSchema2
	for i, name := range manifest.Layers {
		img.blobs[i].MediaType = types.DockerLayer
		img.blobs[i].Open = func() (io.ReadCloser, error) { return openTarEntry(path, name) }
	}
	return s.scanImage(ctx, img)
}

// tarballImageName uses the first tag, or the file's name if that tag is missing or invalid.
func tarballImageName(path string, tags []string) (reference string, alias source.Alias) {
	if len(tags) > 0 {
		if ref, err := imageref.Parse(tags[0]); err == nil {
			return tags[0], source.Alias{Name: ref.Repository, Version: imageref.TagDigest(ref.Tag)}
		}
	}
	return path, source.Alias{Name: filepath.Base(path)}
}

// openTarEntry opens a file in a tar archive, without decompressing it. It follows links, because Docker saves a
// repeated layer as a link to the first copy.
func openTarEntry(archivePath, name string) (io.ReadCloser, error) {
	file, err := os.Open(archivePath)
	if err != nil {
		return nil, err
	}

	entries := tar.NewReader(file)
	for range layer.MaxLinks {
		header, err := advanceTo(entries, name)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("looking for %.200q in %s: %w", name, archivePath, err), file.Close())
		}

		switch header.Typeflag {
		case tar.TypeSymlink:
			name = filepath.Join(filepath.Dir(name), header.Linkname)
		case tar.TypeLink:
			name = header.Linkname
		default:
			return readCloser{Reader: entries, Closer: file}, nil
		}
		// The link's target may be earlier in the archive, so search again from the start.
		entries = tar.NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
	}
	return nil, errors.Join(fmt.Errorf("%.200q in %s is a loop of links", name, archivePath), file.Close())
}

func advanceTo(entries *tar.Reader, name string) (*tar.Header, error) {
	for {
		header, err := entries.Next()
		if err != nil {
			return nil, err
		}
		if filepath.Clean(header.Name) == filepath.Clean(name) {
			return header, nil
		}
	}
}

type readCloser struct {
	io.Reader
	io.Closer
}
