// Package archive writes an image as `docker save` does, for scanners that read nothing else.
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

// Write saves the image under its repository and digest. Its layers are gzip or plain, never zstd.
func Write(path string, image *pull.Image) error {
	tag, err := name.NewTag(image.Name.Repository + ":" + imageref.DigestTag(image.Resolved.ResolvedDigest))
	if err != nil {
		return err
	}
	spool, err := os.MkdirTemp("", "layers")
	if err != nil {
		return err
	}
	defer os.RemoveAll(spool)
	converted, err := withoutZstd(image.Image, spool)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error { return tarball.Write(tag, converted, w) })
}

// relayered has its image's config, so the diff IDs hold, and layers of its own.
type relayered struct {
	v1.Image
	layers []v1.Layer
}

// Manifest is only where the tarball's writer looks up each layer's size and type.
func (r relayered) Manifest() (*v1.Manifest, error) {
	var manifest v1.Manifest
	for _, layer := range r.layers {
		described, err := partial.Descriptor(layer)
		if err != nil {
			return nil, err
		}
		manifest.Layers = append(manifest.Layers, *described)
	}
	return &manifest, nil
}

func (r relayered) Layers() ([]v1.Layer, error) { return r.layers, nil }

func withoutZstd(image v1.Image, spool string) (v1.Image, error) {
	layers, err := image.Layers()
	if err != nil {
		return nil, err
	}
	for i, layer := range layers {
		kind, err := layer.MediaType()
		if err == nil && (kind == types.OCILayerZStd || kind == "application/vnd.docker.image.rootfs.diff.tar.zstd") {
			layers[i], err = regzip(layer, spool)
		}
		if err != nil {
			return nil, err
		}
	}
	return &relayered{image, layers}, nil
}

// regzip goes through a file, since a tar entry's size has to be known before its content.
func regzip(layer v1.Layer, spool string) (v1.Layer, error) {
	content, err := layer.Uncompressed()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	file, err := os.CreateTemp(spool, "")
	if err != nil {
		return nil, err
	}
	zipper, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // a valid level
	_, err = io.Copy(zipper, content)
	if err = errors.Join(err, zipper.Close(), file.Close()); err != nil {
		return nil, err
	}
	return tarball.LayerFromFile(file.Name())
}
