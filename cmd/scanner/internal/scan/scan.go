// Package scan runs Syft's catalogers over an image or a directory.
package scan

import (
	"context"
	"errors"
	"log"
	"os"
	"sync"

	"github.com/anchore/syft/syft"
	"github.com/anchore/syft/syft/cataloging"
	"github.com/anchore/syft/syft/cataloging/pkgcataloging"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg/cataloger/binary"
	"github.com/anchore/syft/syft/sbom"
	"github.com/anchore/syft/syft/source"
	"github.com/anchore/syft/syft/source/directorysource"
	_ "modernc.org/sqlite" // the RPM cataloger opens its database through database/sql

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/cache"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/correct"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/license"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/narrow"
)

// Scanner makes SBOMs.
type Scanner struct {
	Limits layer.Limits
	// Cache is used if it has a directory.
	Cache cache.Cache
	// OwnedFiles relates each package to its files, which SPDX shows and CycloneDX does not.
	OwnedFiles bool
	// Log is told what makes a scan slower than it could be.
	Log *log.Logger

	licenses license.Matcher
}

var config = sync.OnceValue(func() *syft.CreateSBOMConfig {
	config := syft.DefaultCreateSBOMConfig().WithoutFiles()
	// It would run the go command, which downloads modules.
	config.Packages.Golang.UsePackagesLib = false
	classifier := narrow.Cataloger{Cataloger: binary.NewClassifierCataloger(config.Packages.Binary)}
	// A database that was read in part has packages, and is still reported.
	config.Unknowns.RemoveWhenPackagesDefined = false
	conda := correct.Conda()
	return config.WithCatalogerSelection(cataloging.NewSelectionRequest().WithRemovals("file", classifier.Name(), conda.Name())).
		WithCatalogers(pkgcataloging.NewAlwaysEnabledCatalogerReference(classifier), pkgcataloging.NewAlwaysEnabledCatalogerReference(conda))
})

// Directory scans the files below dir.
func (s *Scanner) Directory(ctx context.Context, dir string) (*sbom.SBOM, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, err
	}
	src, err := directorysource.New(directorysource.Config{Path: dir, Base: dir})
	if err != nil {
		return nil, err
	}
	defer src.Close()
	return s.catalog(ctx, src)
}

func (s *Scanner) catalog(ctx context.Context, src source.Source) (*sbom.SBOM, error) {
	ctx, err := s.licenses.Install(ctx, config().Licenses.Coverage)
	if err != nil {
		return nil, err
	}
	files, err := src.FileResolver(source.SquashedScope)
	if err != nil {
		return nil, err
	}
	settings := *config()
	settings.Relationships.PackageFileOwnership = s.OwnedFiles
	document, err := syft.CreateSBOM(ctx, withFiles{src, correct.Resolver{Resolver: files}}, &settings)
	// Catalogers that are interrupted return what they have.
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	correct.AddPackageURLs(document)
	return document, keepUnreadable(document, files)
}

// withFiles is a source whose files come from elsewhere.
type withFiles struct {
	source.Source
	files file.Resolver
}

func (w withFiles) FileResolver(source.Scope) (file.Resolver, error) { return w.files, nil }
