// Package rootfs shows an image's layers to Syft's catalogers as the one file system that a
// container would see. It stacks them as overlayfs does, and copies nothing.
package rootfs

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
)

// dir is a directory, and the layers that show through in it, the highest first.
type dir struct {
	path   string
	parent *dir
	dirs   map[string]*dir
	parts  []part
}

type part struct {
	*layer.Dir
	layer int
}

// entry is a file or a link in dir or, with no name, dir itself.
type entry struct {
	dir   *dir
	name  string
	layer int
}

func (d *dir) entry() entry { return entry{dir: d, layer: d.parts[0].layer} }

func (e entry) isDir() bool { return e.name == "" }

func (e entry) path() string { return join(e.dir.path, e.name) }

func join(dir, name string) string {
	if name == "" {
		return dir
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

func (e entry) link() (target string, linked bool) {
	for _, p := range e.dir.parts {
		if p.layer == e.layer {
			target, linked = p.Links[e.name]
		}
	}
	return target, linked
}

func stack(at string, parent *dir, parts []part) *dir {
	if i := slices.IndexFunc(parts, func(p part) bool { return p.Opaque }); i >= 0 {
		parts = parts[:i+1]
	}
	d := &dir{path: at, parent: parent, parts: parts}
	for _, p := range parts {
		for name := range p.Dirs {
			if d.dirs[name] != nil {
				continue
			}
			if shown := partsOf(parts, name); len(shown) > 0 {
				if d.dirs == nil {
					d.dirs = map[string]*dir{}
				}
				d.dirs[name] = stack(join(at, name), d, shown)
			}
		}
	}
	return d
}

func partsOf(parts []part, name string) (shown []part) {
	for _, p := range parts {
		if sub := p.Dirs[name]; sub != nil {
			shown = append(shown, part{sub, p.layer})
		}
		if p.Hides(name) {
			break
		}
	}
	return shown
}

func (d *dir) lookup(name string) (entry, bool) {
	if sub := d.dirs[name]; sub != nil {
		return sub.entry(), true
	}
	for _, p := range d.parts {
		if _, linked := p.Links[name]; linked || p.HasFile(name) {
			return entry{d, name, p.layer}, true
		} else if p.Hides(name) {
			break
		}
	}
	return entry{}, false
}

// entries gives the files and links whose names pass.
func (d *dir) entries(passes func(name string) bool) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for i, p := range d.parts {
			offer := func(name string) bool {
				hidden := func(above part) bool { return above.Hides(name) || above.Dirs[name] != nil }
				return !passes(name) || slices.ContainsFunc(d.parts[:i], hidden) || yield(entry{d, name, p.layer})
			}
			for _, name := range p.Files {
				if !offer(name) {
					return
				}
			}
			for name := range p.Links {
				if !offer(name) {
					return
				}
			}
		}
	}
}

// walk visits d and the directories below it until visit returns false. It follows no link.
func (d *dir) walk(visit func(*dir) bool) bool {
	if !visit(d) {
		return false
	}
	for _, sub := range d.dirs {
		if !sub.walk(visit) {
			return false
		}
	}
	return true
}

// resolve follows a path from a directory, through every link. None leads above the root.
func (f *FS) resolve(from *dir, rest string) (entry, bool) {
	at := from.entry()
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		switch {
		case !at.isDir():
			return entry{}, false
		case name == ".." && at.dir.parent != nil:
			at = at.dir.parent.entry()
		case name != "" && name != "." && name != "..":
			next, found := at.dir.lookup(name)
			if !found {
				return entry{}, false
			}
			target, linked := next.link()
			if !linked {
				at = next
				continue
			}
			if links++; links > layer.MaxLinks || target == "" {
				return entry{}, false
			}
			if rest = target + "/" + rest; path.IsAbs(target) {
				at = f.root.entry()
			}
		}
	}
	return at, true
}

// follow returns what an entry leads to.
func (f *FS) follow(e entry) (entry, bool) { return f.resolve(e.dir, e.name) }
