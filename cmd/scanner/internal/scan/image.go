package scan

import (
	"context"
	"fmt"
	"io"

	"github.com/anchore/stereoscope/pkg/image"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/sbom"
	"github.com/anchore/syft/syft/source"
	"github.com/anchore/syft/syft/source/stereoscopesource"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/filefilter"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/rootfs"
	"github.com/stocktake-k8s/stocktake/internal/registry/pull"
)

// subject is the image that an SBOM describes.
type subject struct {
	// ImageConfig holds the names that the SBOM gives to the image.
	stereoscopesource.ImageConfig
	image.Metadata
	blobs []blob
}

// RegistryImage scans an image in a registry. The SBOM names the image by its repository and digest.
func (s *Scanner) RegistryImage(ctx context.Context, pulled *pull.Image) (*sbom.SBOM, error) {
	manifest, err := pulled.Manifest()
	if err != nil {
		return nil, err
	}
	img, err := subjectFromConfig(pulled, len(manifest.Layers))
	if err != nil {
		return nil, err
	}

	resolved := pulled.Resolved
	img.Reference = pulled.Name.String()
	img.Alias = source.Alias{Name: pulled.Name.Repository, Version: resolved.ResolvedDigest}
	img.ManifestDigest = resolved.ManifestDigest
	img.RepoDigests = []string{pulled.Name.At(resolved.ResolvedDigest).String()}
	img.MediaType = manifest.MediaType
	if platform, err := v1.ParsePlatform(resolved.Platform); err == nil {
		img.OS = platform.OS
		img.Architecture = platform.Architecture
		img.Variant = platform.Variant
	}

	for i, descriptor := range manifest.Layers {
		img.blobs[i].Descriptor = descriptor
		img.blobs[i].Open = func() (io.ReadCloser, error) { return pulled.Blob(descriptor.Digest) }
		img.blobs[i].registry = pulled.Registry
		img.blobs[i].canPull = func() bool { return pulled.CanPull(descriptor.Digest) }
	}
	return s.scanImage(ctx, img)
}

// subjectFromConfig reads an image's config. It sets only the DiffID of each blob, and the caller sets the rest.
func subjectFromConfig(img v1.Image, layerCount int) (subject, error) {
	config, err := img.ConfigFile()
	if err != nil {
		return subject{}, err
	}
	diffIDs := config.RootFS.DiffIDs
	if len(diffIDs) != layerCount {
		return subject{}, damagedImageError("it has %d layers, and its config lists %d", layerCount, len(diffIDs))
	}
	configDigest, err := img.ConfigName()
	if err != nil {
		return subject{}, err
	}
	rawConfig, err := img.RawConfigFile()
	if err != nil {
		return subject{}, err
	}

	blobs := make([]blob, len(diffIDs))
	for i, diffID := range diffIDs {
		blobs[i].DiffID = diffID
	}
	metadata := image.Metadata{
		ID:           configDigest.String(),
		Config:       *config,
		RawConfig:    rawConfig,
		OS:           config.OS,
		Architecture: config.Architecture,
		Variant:      config.Variant,
	}
	return subject{Metadata: metadata, blobs: blobs}, nil
}

func (s *Scanner) scanImage(ctx context.Context, img subject) (*sbom.SBOM, error) {
	filter, err := s.discoverFilter(ctx, img)
	if err != nil {
		return nil, fmt.Errorf("finding which files the catalogers read: %w", err)
	}
	loader := s.newLayerLoader(filter)
	layers, err := loader.load(ctx, img.blobs)
	if err != nil {
		return nil, err
	}
	defer loader.close(layers)

	root := rootfs.New(ctx, layers, filter.Globs)
	document, err := s.catalog(ctx, img.syftSource(layers, root))
	if readErr := root.Err(); readErr != nil {
		return nil, classifyLayerError(readErr)
	}
	if err != nil {
		return nil, err
	}

	s.readForRecord(ctx, document, root)
	loader.saveAgain(ctx, img.blobs, layers)
	return document, nil
}

func (s *Scanner) readForRecord(ctx context.Context, document *sbom.SBOM, files file.Resolver) {
	if s.Recorder == nil {
		return
	}
	s.Recorder.ReadInstalledLayers(document.Artifacts.Packages, files)
	// Without a licence matcher in the context, Syft would build one of its own.
	ctx, err := s.licenses.IntoContext(ctx, syftConfig().Licenses.Coverage)
	if err == nil {
		err = s.Recorder.ReadGoSymbols(ctx, syftConfig().Packages.Golang, document.Artifacts.Packages, files)
	}
	if err != nil {
		s.Log.Printf("The scan record lacks some Go symbols: %v", err)
	}
}

func (s *Scanner) discoverFilter(ctx context.Context, img subject) (*filefilter.Filter, error) {
	return filefilter.Discover(ctx, syftConfig().Packages, func(files file.Resolver) error {
		_, err := s.catalog(ctx, img.syftSource(nil, files))
		return err
	})
}

// syftSource describes the image as Syft's image source would, but reads its files from the given resolver.
func (img subject) syftSource(layers []*layer.Layer, files file.Resolver) source.Source {
	described := &image.Image{Metadata: img.Metadata}
	for i, l := range layers {
		described.Metadata.Size += l.Size
		described.Layers = append(described.Layers, &image.Layer{Metadata: image.LayerMetadata{
			Index:     uint(i),
			Digest:    l.DiffID.String(),
			MediaType: img.blobs[i].MediaType,
			Size:      l.Size,
		}})
	}
	return sourceWithFiles{Source: stereoscopesource.New(described, img.ImageConfig), files: files}
}
