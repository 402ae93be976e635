// Package wanted says which of an image's files the catalogers will read. It asks them, by running
// them over nothing, so that a new Syft's patterns take effect by themselves.
package wanted

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/anchore/syft/syft/cataloging/pkgcataloging"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/glob"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
)

// followUps are what catalogers read only once they have found something else. One that is missing
// here costs a second reading of its layer.
var followUps = []string{
	"**/dpkg/info/*.{md5sums,conffiles}", "**/opkg/info/*", "**/doc/*/copyright",
	"**/*.{dist-info,egg-info}/**", "**/*.{DIST-INFO,EGG-INFO}/*", "**/EGG-INFO/*", "**/pyvenv.cfg",
	"**/pacman/local/*/*", "**/db/pkg/*/*/*", "**/nix/db/schema", "**/nix/store/*.drv",
	"**/{libruby,libjulia,libjli}*.so*", "**/{VERSION*,application.ini,libman.json,META.json,MYMETA.json,AL2.0,LGPL2.1}",
	"**/php/**/*.so", "/usr/lib/os-release", "/usr/lib/*-release", "/root/buildinfo/**", "/var/lib/ubuntu-advantage/status.json",
}

// licenseNames start the names of licence files, in any case.
var licenseNames = []string{"licen", "unlicen", "mit-licen", "copying", "notice"}

// Files is a layer.Filter.
type Files struct {
	Globs *glob.Set
	// Fingerprint changes with what is wanted.
	Fingerprint string

	types []string
	// examiners are the catalogers that look at every executable. It is nil if there may be others.
	examiners []pkg.Cataloger
}

// Ask runs catalog, and notes what it looks for.
func Ask(ctx context.Context, config pkgcataloging.Config, catalog func(file.Resolver) error) (*Files, error) {
	var asked, askedByOurs recorder
	if err := catalog(&asked); err != nil {
		return nil, err
	}
	patterns := slices.Concat(asked.patterns, followUps)
	slices.Sort(patterns)
	files := &Files{Globs: glob.NewSet(patterns...), Fingerprint: names.Hash(patterns...), types: slices.Concat(asked.types...), examiners: examiners(config)}
	for _, cataloger := range files.examiners {
		_, _, _ = cataloger.Catalog(ctx, &askedByOurs)
	}
	if len(askedByOurs.types) != len(asked.types) {
		files.examiners = nil
	}
	return files, nil
}

// Wants implements layer.Filter.
func (f *Files) Wants(name string) bool {
	base := path.Base(name)
	return f.Globs.Match(name) || slices.ContainsFunc(licenseNames, func(start string) bool {
		return len(base) >= len(start) && strings.EqualFold(base[:len(start)], start)
	})
}

// recorder is an empty file system that notes what it is asked for.
type recorder struct {
	empty
	mu       sync.Mutex
	patterns []string
	types    [][]string
}

func (r *recorder) FilesByGlob(patterns ...string) ([]file.Location, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.patterns = append(r.patterns, patterns...)
	return nil, nil
}

func (r *recorder) FilesByPath(paths ...string) ([]file.Location, error) {
	return r.FilesByGlob(paths...)
}

func (r *recorder) FilesByMIMEType(types ...string) ([]file.Location, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.types = append(r.types, types)
	return nil, nil
}

// empty is a file system with nothing in it.
type empty struct{}

func (empty) HasPath(string) bool                                     { return false }
func (empty) FilesByPath(...string) ([]file.Location, error)          { return nil, nil }
func (empty) FilesByGlob(...string) ([]file.Location, error)          { return nil, nil }
func (empty) RelativeFileByPath(file.Location, string) *file.Location { return nil }

func (empty) FileContentsByLocation(file.Location) (io.ReadCloser, error) { return nil, io.EOF }

func (empty) FileMetadataByLocation(file.Location) (file.Metadata, error) {
	return file.Metadata{}, io.EOF
}

func (empty) AllLocations(context.Context) <-chan file.Location {
	none := make(chan file.Location)
	close(none)
	return none
}
