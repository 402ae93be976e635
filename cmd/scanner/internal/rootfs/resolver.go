package rootfs

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	stereoscope "github.com/anchore/stereoscope/pkg/file"
	"github.com/anchore/syft/syft/file"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/glob"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
)

// FS is the merged file system of an image. It implements file.Resolver, and is safe for concurrent use.
type FS struct {
	// ctx is the scan's context. It is stored because most methods of file.Resolver take none.
	ctx    context.Context
	layers []*layer.Layer
	// layerIDs holds the DiffID of each layer.
	layerIDs []string
	root     *dir

	globs *glob.Set
	// globCandidates holds the entries whose file names could match one of the globs.
	globCandidates []entry
	// dirLinksIn and dirLinksTo index the symbolic links to directories, by parent and by target.
	dirLinksIn, dirLinksTo map[*dir][]entry

	firstError atomic.Pointer[error]
}

// New merges layers, given from the lowest to the highest. FilesByGlob answers the patterns in globs from an index,
// and other patterns by walking the tree.
func New(ctx context.Context, layers []*layer.Layer, globs *glob.Set) *FS {
	f := &FS{ctx: ctx, layers: layers, globs: globs, dirLinksIn: map[*dir][]entry{}, dirLinksTo: map[*dir][]entry{}}

	// The empty bottom layer gives a root directory to an image that has no layers.
	roots := []layerDir{{Dir: &layer.Dir{}, layerIndex: -1}}
	for i, l := range layers {
		f.layerIDs = append(f.layerIDs, l.DiffID.String())
		roots = append(roots, layerDir{Dir: l.Root, layerIndex: i})
	}
	slices.Reverse(roots)
	f.root = merge("/", nil, roots)

	var links []entry
	f.root.walk(func(d *dir) bool {
		f.globCandidates = slices.AppendSeq(f.globCandidates, d.entries(globs.MatchName))
		links = d.appendLinks(links)
		return true
	})
	f.indexDirLinks(links)
	return f
}

// indexDirLinks sorts the links first, so that a search finds the same paths in every run.
func (f *FS) indexDirLinks(links []entry) {
	slices.SortFunc(links, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.dir.path, b.dir.path), cmp.Compare(a.name, b.name))
	})
	for _, link := range links {
		if target, ok := f.follow(link); ok && target.isDir() {
			f.dirLinksIn[link.dir] = append(f.dirLinksIn[link.dir], link)
			f.dirLinksTo[target.dir] = append(f.dirLinksTo[target.dir], link)
		}
	}
}

// Err returns the first error in reading a file. Check it after cataloging: catalogers ignore such errors, and the
// SBOM would silently lack packages.
func (f *FS) Err() error {
	if err := f.firstError.Load(); err != nil {
		return *err
	}
	return nil
}

func (f *FS) recordError(err error) { f.firstError.CompareAndSwap(nil, &err) }

// match is a file, and the path by which a search reached it. That path may pass through symbolic links.
type match struct {
	entry
	accessPath string
}

func compareAccessPaths(a, b match) int { return cmp.Compare(a.accessPath, b.accessPath) }

func (f *FS) location(m match) file.Location {
	realPath := m.path()
	reference := stereoscope.Reference{RealPath: stereoscope.Path(realPath)}
	location := file.NewLocationFromDirectory(realPath, f.layerIDs[m.layerIndex], reference)
	location.AccessPath = m.accessPath
	return location
}

// uniqueLocations keeps the first match of each file.
func (f *FS) uniqueLocations(matches []match) []file.Location {
	// Syft looks up every file of every package, one at a time.
	if len(matches) == 1 {
		return []file.Location{f.location(matches[0])}
	}
	locations := make([]file.Location, 0, len(matches))
	seen := map[entry]bool{}
	for _, m := range matches {
		if !seen[m.entry] {
			seen[m.entry] = true
			locations = append(locations, f.location(m))
		}
	}
	return locations
}

// HasPath implements file.Resolver.
func (f *FS) HasPath(filePath string) bool {
	_, found := f.find(filePath)
	return found
}

// FilesByPath implements file.Resolver.
func (f *FS) FilesByPath(paths ...string) ([]file.Location, error) {
	var matches []match
	for _, filePath := range paths {
		if e, ok := f.find(filePath); ok && !e.isDir() {
			matches = append(matches, match{entry: e, accessPath: filePath})
		}
	}
	return f.uniqueLocations(matches), nil
}

// RelativeFileByPath implements file.Resolver.
func (f *FS) RelativeFileByPath(_ file.Location, filePath string) *file.Location {
	if locations, _ := f.FilesByPath(filePath); len(locations) > 0 {
		return &locations[0]
	}
	return nil
}

// FilesByMIMEType implements file.Resolver. It finds only the executables that the layer filter kept.
func (f *FS) FilesByMIMEType(mimeTypes ...string) ([]file.Location, error) {
	var matches []match
	for i, l := range f.layers {
		// A hard link may point to an executable in a lower layer.
		for _, paths := range []map[string]string{l.Executables, l.HardLinks} {
			for filePath := range paths {
				if e, ok := f.visibleExecutable(i, filePath, mimeTypes); ok {
					matches = append(matches, match{entry: e, accessPath: filePath})
				}
			}
		}
	}
	slices.SortFunc(matches, compareAccessPaths)
	return f.uniqueLocations(matches), nil
}

// visibleExecutable returns a layer's file if it has one of the MIME types, and no higher layer hides it.
func (f *FS) visibleExecutable(layerIndex int, filePath string, mimeTypes []string) (entry, bool) {
	owner, ownerPath := f.followHardLinks(layerIndex, filePath)
	if owner == nil || !slices.Contains(mimeTypes, owner.Executables[ownerPath]) {
		return entry{}, false
	}
	e, found := f.find(filePath)
	return e, found && !e.isDir() && e.layerIndex == layerIndex && e.path() == filePath
}

// AllLocations implements file.Resolver.
func (f *FS) AllLocations(ctx context.Context) <-chan file.Location {
	locations := make(chan file.Location, 256)
	send := func(e entry) bool {
		select {
		case locations <- f.location(match{entry: e, accessPath: e.path()}):
			return true
		case <-ctx.Done():
			return false
		}
	}
	sendDir := func(d *dir) bool {
		if d != f.root && !send(d.entry()) {
			return false
		}
		for e := range d.entries(anyName) {
			if !send(e) {
				return false
			}
		}
		return true
	}

	go func() {
		defer close(locations)
		f.root.walk(sendDir)
	}()
	return locations
}
