// Package scan runs Syft's catalogers over an image or a directory.
package scan

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/anchore/stereoscope/pkg/file"
	"github.com/anchore/stereoscope/pkg/image"
	"github.com/anchore/syft/syft"
	"github.com/anchore/syft/syft/cataloging"
	"github.com/anchore/syft/syft/sbom"
	"github.com/anchore/syft/syft/source"
	"github.com/anchore/syft/syft/source/directorysource"
	"github.com/anchore/syft/syft/source/stereoscopesource"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	_ "modernc.org/sqlite" // the RPM cataloger opens its database through database/sql

	"github.com/stocktake-k8s/stocktake/internal/pull"
)

// Pulled scans an image in a registry. The SBOM's subject is its repository and digest.
func Pulled(ctx context.Context, pulled *pull.Image) (*sbom.SBOM, error) {
	id := pulled.Identity
	return scanImage(ctx, pulled.Image, source.Alias{Name: pulled.Name.Repository, Version: id.ResolvedDigest}, pulled.Name.String(),
		image.WithManifestDigest(id.ManifestDigest), image.WithRepoDigests(pulled.Name.At(id.ResolvedDigest).String()), image.WithPlatform(id.Platform))
}

func scanImage(ctx context.Context, layers v1.Image, subject source.Alias, reference string, metadata ...image.AdditionalMetadata) (document *sbom.SBOM, err error) {
	temporary := file.NewTempDirGenerator("stocktake")
	defer func() { err = errors.Join(err, temporary.Cleanup()) }()
	dir, err := temporary.NewDirectory("layers")
	if err != nil {
		return nil, err
	}
	unpacked := image.New(layers, temporary, dir, metadata...)
	if err := unpacked.Read(ctx); err != nil {
		return nil, fmt.Errorf("reading the layers: %w", err)
	}
	return catalog(ctx, stereoscopesource.New(unpacked, stereoscopesource.ImageConfig{Reference: reference, Alias: subject}))
}

// Directory scans the files below dir.
func Directory(ctx context.Context, dir string) (*sbom.SBOM, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, err
	}
	src, err := directorysource.New(directorysource.Config{Path: dir, Base: dir})
	if err != nil {
		return nil, err
	}
	return catalog(ctx, src)
}

func catalog(ctx context.Context, src source.Source) (*sbom.SBOM, error) {
	config := syft.DefaultCreateSBOMConfig().WithoutFiles().
		WithCatalogerSelection(cataloging.NewSelectionRequest().WithRemovals("file"))
	// It would run the go command, which downloads modules.
	config.Packages.Golang.UsePackagesLib = false
	document, err := syft.CreateSBOM(ctx, src, config)
	// Catalogers that are interrupted return what they have.
	if err = errors.Join(err, ctx.Err(), src.Close()); err != nil {
		return nil, err
	}
	return document, nil
}
