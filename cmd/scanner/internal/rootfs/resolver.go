package rootfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"sync/atomic"

	stereoscope "github.com/anchore/stereoscope/pkg/file"
	"github.com/anchore/syft/syft/file"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/glob"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
)

// FS is a file.Resolver. It is safe for concurrent use.
type FS struct {
	// ctx is the scan's, since a resolver's methods have none.
	ctx    context.Context
	layers []*layer.Layer
	ids    []string
	root   *dir
	globs  *glob.Set
	// named holds the entries whose names one of globs may match.
	named []entry
	// linksIn and linksTo hold the links to directories, by where they are and where they lead.
	linksIn, linksTo map[*dir][]entry
	failure          atomic.Pointer[error]
}

// New stacks layers, the lowest first. globs are the patterns to answer quickly.
func New(ctx context.Context, layers []*layer.Layer, globs *glob.Set) *FS {
	f := &FS{ctx: ctx, layers: layers, globs: globs, linksIn: map[*dir][]entry{}, linksTo: map[*dir][]entry{}}
	parts := []part{{Dir: &layer.Dir{}, layer: -1}}
	for i, l := range layers {
		f.ids, parts = append(f.ids, l.DiffID.String()), append(parts, part{l.Root, i})
	}
	slices.Reverse(parts)
	f.root = stack("/", nil, parts)

	var links []entry
	f.root.walk(func(d *dir) bool {
		f.named = slices.AppendSeq(f.named, d.entries(globs.MatchName))
		for _, p := range d.parts {
			for name := range p.Links {
				if e, _ := d.lookup(name); e == (entry{d, name, p.layer}) {
					links = append(links, e)
				}
			}
		}
		return true
	})
	slices.SortFunc(links, func(a, b entry) int { return cmp.Or(cmp.Compare(a.dir.path, b.dir.path), cmp.Compare(a.name, b.name)) })
	for _, link := range links {
		if target, ok := f.follow(link); ok && target.isDir() {
			f.linksIn[link.dir], f.linksTo[target.dir] = append(f.linksIn[link.dir], link), append(f.linksTo[target.dir], link)
		}
	}
	return f
}

// Err returns the first failure to read a file. Catalogers pass over those, and would lose packages.
func (f *FS) Err() error {
	if failure := f.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (f *FS) note(err error) error {
	if _, disk := errors.AsType[*fs.PathError](err); disk {
		f.fail(err)
	}
	return err
}

func (f *FS) fail(err error) { f.failure.CompareAndSwap(nil, &err) }

func (f *FS) find(name string) (entry, bool) { return f.resolve(f.root, path.Clean("/"+name)) }

func (f *FS) location(m match) file.Location {
	at := m.path()
	location := file.NewLocationFromDirectory(at, f.ids[m.layer], stereoscope.Reference{RealPath: stereoscope.Path(at)})
	location.AccessPath = m.access
	return location
}

// locations keeps the first match of each file.
func (f *FS) locations(matches []match) []file.Location {
	locations, seen := make([]file.Location, 0, len(matches)), map[entry]bool{}
	for _, m := range matches {
		if !seen[m.entry] {
			locations, seen[m.entry] = append(locations, f.location(m)), true
		}
	}
	return locations
}

// HasPath implements file.Resolver.
func (f *FS) HasPath(name string) bool {
	_, found := f.find(name)
	return found
}

// FilesByPath implements file.Resolver.
func (f *FS) FilesByPath(names ...string) ([]file.Location, error) {
	var found []match
	for _, name := range names {
		if e, ok := f.find(name); ok && !e.isDir() {
			found = append(found, match{e, name})
		}
	}
	return f.locations(found), nil
}

// RelativeFileByPath implements file.Resolver.
func (f *FS) RelativeFileByPath(_ file.Location, name string) *file.Location {
	if found, _ := f.FilesByPath(name); len(found) > 0 {
		return &found[0]
	}
	return nil
}

// FilesByMIMEType implements file.Resolver, for the executables that may name packages.
func (f *FS) FilesByMIMEType(types ...string) ([]file.Location, error) {
	var found []match
	for i, l := range f.layers {
		for _, names := range []map[string]string{l.Executables, l.HardLinks} {
			for name := range names {
				origin, at := f.origin(i, name)
				if origin == nil || !slices.Contains(types, origin.Executables[at]) {
					continue
				}
				if e, ok := f.find(name); ok && !e.isDir() && e.layer == i && e.path() == name {
					found = append(found, match{e, name})
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b match) int { return cmp.Compare(a.access, b.access) })
	return f.locations(found), nil
}

// AllLocations implements file.Resolver.
func (f *FS) AllLocations(ctx context.Context) <-chan file.Location {
	all := make(chan file.Location, 256)
	send := func(e entry) bool {
		select {
		case all <- f.location(match{e, e.path()}):
			return true
		case <-ctx.Done():
			return false
		}
	}
	go func() {
		defer close(all)
		f.root.walk(func(d *dir) bool {
			if d.parent != nil && !send(d.entry()) {
				return false
			}
			for e := range d.entries(func(string) bool { return true }) {
				if !send(e) {
					return false
				}
			}
			return true
		})
	}()
	return all
}

// origin follows hard links to the layer and path that have the content. It returns nil if none does.
func (f *FS) origin(i int, name string) (*layer.Layer, string) {
	for range layer.MaxLinks {
		target, linked := f.layers[i].HardLinks[name]
		if !linked {
			return f.layers[i], name
		}
		for name = target; i >= 0; i-- {
			if d := f.layers[i].Root.Find(path.Dir(name)); d != nil && d.HasFile(path.Base(name)) {
				break
			}
		}
		if i < 0 {
			break
		}
	}
	return nil, ""
}

func (f *FS) open(e entry) (*io.SectionReader, error) {
	origin, at := f.origin(e.layer, e.path())
	if origin == nil {
		return nil, fs.ErrNotExist
	}
	content, err := origin.Content(f.ctx, at)
	if err != nil {
		f.fail(err)
	}
	return content, err
}

// FileContentsByLocation implements file.Resolver. The result also has ReadAt and Seek.
func (f *FS) FileContentsByLocation(location file.Location) (io.ReadCloser, error) {
	e, ok := f.find(location.RealPath)
	if !ok || e.isDir() {
		return nil, fs.ErrNotExist
	}
	content, err := f.open(e)
	if err != nil {
		return nil, err
	}
	return File{io.NewSectionReader(noted{content, f}, 0, content.Size())}, nil
}

// FileMetadataByLocation implements file.Resolver. It has a file's type and size, and no more.
func (f *FS) FileMetadataByLocation(location file.Location) (file.Metadata, error) {
	parent, ok := f.find(path.Dir(location.RealPath))
	var e entry
	if ok {
		e, ok = parent.dir.lookup(path.Base(location.RealPath))
	}
	if !ok {
		return file.Metadata{}, fs.ErrNotExist
	}
	about := info{ManualInfo: stereoscope.ManualInfo{NameValue: path.Base(location.RealPath)}}
	metadata := file.Metadata{FileInfo: &about, Path: location.RealPath, Type: stereoscope.TypeRegular}
	if target, linked := e.link(); linked {
		metadata.Type, metadata.LinkDestination, about.ModeValue = stereoscope.TypeSymLink, target, fs.ModeSymlink
	} else if e.isDir() {
		metadata.Type, about.ModeValue = stereoscope.TypeDirectory, fs.ModeDir
	} else {
		about.open = func() (*io.SectionReader, error) { return f.open(e) }
	}
	return metadata, nil
}
