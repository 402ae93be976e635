// Package archive writes an image from package pull as a `docker save` tarball, which a custom scanner then reads.
package archive

import (
	"compress/gzip"
	"errors"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/pull"
	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
)

const dockerLayerZstd types.MediaType = "application/vnd.docker.image.rootfs.diff.tar.zstd"

// Write saves the image, tagged with its repository and digest. It converts zstd layers to gzip, so every layer
// in the tarball is gzipped or uncompressed.
func Write(path string, image *pull.Image) error {
	tag, err := name.NewTag(image.Name.Repository + ":" + imageref.DigestTag(image.Resolved.ResolvedDigest))
	if err != nil {
		return err
	}

	tempDir, err := os.MkdirTemp("", "layers")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tempDir)

	converted, err := withoutZstd(image.Image, tempDir)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error { return tarball.Write(tag, converted, w) })
}

// recompressedImage replaces an image's layers and keeps its config. The config's diff IDs stay valid,
// because they are digests of the uncompressed layers.
type recompressedImage struct {
	v1.Image
	layers []v1.Layer
}

// Manifest fills in only the layers. The tarball writer uses it just to look up their sizes and media types.
func (r recompressedImage) Manifest() (*v1.Manifest, error) {
	var manifest v1.Manifest
	for _, layer := range r.layers {
		descriptor, err := partial.Descriptor(layer)
		if err != nil {
			return nil, err
		}
		manifest.Layers = append(manifest.Layers, *descriptor)
	}
	return &manifest, nil
}

func (r recompressedImage) Layers() ([]v1.Layer, error) { return r.layers, nil }

func withoutZstd(image v1.Image, tempDir string) (v1.Image, error) {
	layers, err := image.Layers()
	if err != nil {
		return nil, err
	}
	for i, layer := range layers {
		mediaType, err := layer.MediaType()
		if err != nil {
			return nil, err
		}
		if mediaType != types.OCILayerZStd && mediaType != dockerLayerZstd {
			continue
		}
		layers[i], err = toGzip(layer, tempDir)
		if err != nil {
			return nil, err
		}
	}
	return &recompressedImage{Image: image, layers: layers}, nil
}

// toGzip writes the layer to a temporary file, because a tar entry's size must be known before its content.
func toGzip(layer v1.Layer, tempDir string) (v1.Layer, error) {
	content, err := layer.Uncompressed()
	if err != nil {
		return nil, err
	}
	defer content.Close()

	file, err := os.CreateTemp(tempDir, "")
	if err != nil {
		return nil, err
	}
	compressor, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // The level is valid.
	_, copyErr := io.Copy(compressor, content)
	if err := errors.Join(copyErr, compressor.Close(), file.Close()); err != nil {
		return nil, err
	}
	return tarball.LayerFromFile(file.Name())
}
