// Package scan runs Syft's catalogers on an image or a directory, and encodes the resulting SBOM.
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
	"github.com/anchore/syft/syft/pkg"
	"github.com/anchore/syft/syft/pkg/cataloger/binary"
	"github.com/anchore/syft/syft/pkg/cataloger/common/cpe"
	"github.com/anchore/syft/syft/pkg/cataloger/java"
	"github.com/anchore/syft/syft/sbom"
	"github.com/anchore/syft/syft/source"
	"github.com/anchore/syft/syft/source/directorysource"
	_ "modernc.org/sqlite" // the RPM cataloger opens its database through database/sql

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/binaryscan"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/cache"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/jarscan"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/license"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/ownership"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/record"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/syftfix"
)

// Scanner creates SBOMs.
type Scanner struct {
	Limits layer.Limits
	// Cache is nil if layers are not cached.
	Cache cache.Store
	// FileOwnership relates each package to its files. SPDX shows these relationships, and CycloneDX does not.
	FileOwnership bool
	// Recorder is given what the scan record needs from an image's files. It is nil if no record is wanted.
	Recorder *record.Recorder
	// Log receives notes about problems that slow a scan down but do not fail it.
	Log *log.Logger

	licenses license.Matcher
}

var syftConfig = sync.OnceValue(func() *syft.CreateSBOMConfig {
	config := syft.DefaultCreateSBOMConfig().WithoutFiles()
	// This option would run the go command, which downloads modules.
	config.Packages.Golang.UsePackagesLib = false
	// Report a partly readable database even though some of its packages were found.
	config.Unknowns.RemoveWhenPackagesDefined = false
	// Package ownership does this faster.
	config.Relationships.PackageFileOwnershipOverlap = false
	config.Relationships.ExcludeBinaryPackagesWithFileOwnershipOverlap = false

	// These catalogers replace Syft's catalogers of the same names.
	classifier := binaryscan.Cataloger{Cataloger: binary.NewClassifierCataloger(config.Packages.Binary)}
	jars := jarscan.Cataloger{Cataloger: java.NewArchiveCataloger(config.Packages.JavaArchive)}
	conda := syftfix.CondaCataloger()
	selection := cataloging.NewSelectionRequest().WithRemovals("file", classifier.Name(), jars.Name(), conda.Name())
	return config.WithCatalogerSelection(selection).WithCatalogers(
		pkgcataloging.NewAlwaysEnabledCatalogerReference(classifier),
		pkgcataloging.NewAlwaysEnabledCatalogerReference(jars),
		pkgcataloging.NewAlwaysEnabledCatalogerReference(conda),
	)
})

// WarmUp builds in the background what every scan needs, so that it is ready when the registry has answered.
func WarmUp() {
	go syftConfig()
	// The first lookup parses Syft's CPE dictionary, which cannot be supplied from outside.
	go cpe.DictionaryFind(pkg.Package{})
	go license.Warm()
}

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

// catalog runs Syft on a source, and applies the corrections of package syftfix.
func (s *Scanner) catalog(ctx context.Context, src source.Source) (*sbom.SBOM, error) {
	config := *syftConfig()
	config.Relationships.PackageFileOwnership = s.FileOwnership
	ctx, err := s.licenses.IntoContext(ctx, config.Licenses.Coverage)
	if err != nil {
		return nil, err
	}
	files, err := src.FileResolver(source.SquashedScope)
	if err != nil {
		return nil, err
	}

	fixedSource := sourceWithFiles{Source: src, files: syftfix.Resolver{Resolver: files}}
	document, err := syft.CreateSBOM(ctx, fixedSource, &config)
	// An interrupted cataloger returns a partial result with no error, so check the context too.
	if err := errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}

	ownership.Add(document, files)
	syftfix.AddPackageURLs(document)
	dropHarmlessUnknowns(document, files)
	return document, addDamagedFiles(document, files)
}

// sourceWithFiles replaces the file resolver of a source.
type sourceWithFiles struct {
	source.Source
	files file.Resolver
}

func (s sourceWithFiles) FileResolver(source.Scope) (file.Resolver, error) { return s.files, nil }
