package scan

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/anchore/stereoscope/pkg/image"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"
	"github.com/anchore/syft/syft/pkg/cataloger/common/cpe"
	"github.com/anchore/syft/syft/sbom"
	"github.com/anchore/syft/syft/source"
	"github.com/anchore/syft/syft/source/stereoscopesource"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/license"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/rootfs"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/wanted"
	"github.com/stocktake-k8s/stocktake/internal/registry/pull"
)

// subject is an image, and what its SBOM calls it.
type subject struct {
	stereoscopesource.ImageConfig
	image.Metadata
	blobs []blob
}

// Pulled scans an image in a registry. The SBOM's subject is its repository and digest.
func (s *Scanner) Pulled(ctx context.Context, pulled *pull.Image) (*sbom.SBOM, error) {
	id := pulled.Resolved
	manifest, err := pulled.Manifest()
	if err != nil {
		return nil, err
	}
	sub, err := describe(pulled, len(manifest.Layers))
	if err != nil {
		return nil, err
	}
	sub.Reference, sub.Alias = pulled.Name.String(), source.Alias{Name: pulled.Name.Repository, Version: id.ResolvedDigest}
	sub.ManifestDigest, sub.RepoDigests, sub.MediaType = id.ManifestDigest, []string{pulled.Name.At(id.ResolvedDigest).String()}, manifest.MediaType
	if platform, err := v1.ParsePlatform(id.Platform); err == nil {
		sub.OS, sub.Architecture, sub.Variant = platform.OS, platform.Architecture, platform.Variant
	}
	for i, described := range manifest.Layers {
		sub.blobs[i].Descriptor, sub.blobs[i].Open = described, func() (io.ReadCloser, error) { return pulled.Blob(described.Digest) }
	}
	return s.image(ctx, sub)
}

// describe reads an image's config. The blobs have only their DiffID.
func describe(img v1.Image, layers int) (sub subject, err error) {
	config, err := img.ConfigFile()
	if err != nil {
		return sub, err
	}
	if len(config.RootFS.DiffIDs) != layers {
		return sub, damaged("it has %d layers, and its config lists %d", layers, len(config.RootFS.DiffIDs))
	}
	for _, id := range config.RootFS.DiffIDs {
		sub.blobs = append(sub.blobs, blob{Source: layer.Source{DiffID: id}})
	}
	name, err := img.ConfigName()
	raw, rawErr := img.RawConfigFile()
	sub.Metadata = image.Metadata{ID: name.String(), Config: *config, RawConfig: raw, OS: config.OS, Architecture: config.Architecture, Variant: config.Variant}
	return sub, errors.Join(err, rawErr)
}

func (s *Scanner) image(ctx context.Context, sub subject) (*sbom.SBOM, error) {
	go cpe.DictionaryFind(pkg.Package{}) // it builds its table while the first bytes arrive
	if !s.recall() {
		go license.Prepare()
	}
	files, err := s.ask(ctx, sub)
	if err != nil {
		return nil, fmt.Errorf("asking the catalogers what they read: %w", err)
	}
	layers, err := s.read(ctx, files, sub.blobs)
	if err != nil {
		return nil, err
	}
	defer closeAll(layers)
	root := rootfs.New(ctx, layers, files.Globs)
	document, err := s.catalog(ctx, withFiles{sub.source(layers), root})
	if failure := root.Err(); failure != nil {
		return nil, classify(failure)
	} else if err != nil {
		return nil, err
	}
	s.save(files, sub.blobs, layers)
	return document, nil
}

func (s *Scanner) ask(ctx context.Context, sub subject) (*wanted.Files, error) {
	return wanted.Ask(ctx, config().Packages, func(nothing file.Resolver) error {
		_, err := s.catalog(ctx, withFiles{sub.source(nil), nothing})
		return err
	})
}

// source describes the image in Syft's own words. It has no files.
func (sub subject) source(layers []*layer.Layer) source.Source {
	described := &image.Image{Metadata: sub.Metadata}
	for i, l := range layers {
		described.Metadata.Size += l.Size
		described.Layers = append(described.Layers, &image.Layer{Metadata: image.LayerMetadata{
			Index: uint(i), Digest: l.DiffID.String(), MediaType: sub.blobs[i].MediaType, Size: l.Size,
		}})
	}
	return stereoscopesource.New(described, sub.ImageConfig)
}
