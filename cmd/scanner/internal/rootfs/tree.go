// Package rootfs presents an image's layers to Syft's catalogers as the single file system that a container would
// see. It merges the layers as overlayfs does, without copying them.
package rootfs

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
)

// dir is a directory of the merged file system.
type dir struct {
	path    string
	parent  *dir
	subdirs map[string]*dir
	// layers holds each layer's version of the directory, from the highest layer to the lowest visible one.
	layers []layerDir
}

// layerDir is one layer's version of a directory.
type layerDir struct {
	*layer.Dir
	layerIndex int
}

// entry is a file or a symbolic link in dir. If name is empty, the entry is dir itself.
type entry struct {
	dir        *dir
	name       string
	layerIndex int
}

func (d *dir) entry() entry { return entry{dir: d, layerIndex: d.layers[0].layerIndex} }

func (e entry) isDir() bool { return e.name == "" }

func (e entry) path() string { return join(e.dir.path, e.name) }

func (e entry) linkTarget() (target string, isLink bool) {
	for _, l := range e.dir.layers {
		if l.layerIndex == e.layerIndex {
			target, isLink = l.Links[e.name]
		}
	}
	return target, isLink
}

// join is a faster path.Join for a directory that is already clean.
func join(dirPath, name string) string {
	if name == "" {
		return dirPath
	}
	return strings.TrimSuffix(dirPath, "/") + "/" + name
}

// merge builds the merged tree from each layer's version of a directory, given from the highest layer down.
func merge(dirPath string, parent *dir, layers []layerDir) *dir {
	if i := slices.IndexFunc(layers, func(l layerDir) bool { return l.Opaque }); i >= 0 {
		layers = layers[:i+1]
	}

	d := &dir{path: dirPath, parent: parent, layers: layers}
	for _, l := range layers {
		for name := range l.Dirs {
			if d.subdirs[name] == nil {
				d.mergeSubdir(name)
			}
		}
	}
	return d
}

// mergeSubdir adds a subdirectory, unless a higher layer hides every version of it.
func (d *dir) mergeSubdir(name string) {
	var visible []layerDir
	for _, l := range d.layers {
		if subdir := l.Dirs[name]; subdir != nil {
			visible = append(visible, layerDir{Dir: subdir, layerIndex: l.layerIndex})
		}
		if l.Hides(name) {
			break
		}
	}
	if len(visible) == 0 {
		return
	}

	if d.subdirs == nil {
		d.subdirs = map[string]*dir{}
	}
	d.subdirs[name] = merge(join(d.path, name), d, visible)
}

// lookup returns the visible entry with a name. It does not follow links.
func (d *dir) lookup(name string) (entry, bool) {
	if subdir := d.subdirs[name]; subdir != nil {
		return subdir.entry(), true
	}
	for _, l := range d.layers {
		if _, isLink := l.Links[name]; isLink || l.HasFile(name) {
			return entry{dir: d, name: name, layerIndex: l.layerIndex}, true
		}
		if l.Hides(name) {
			break
		}
	}
	return entry{}, false
}

func anyName(string) bool { return true }

// entries iterates over the visible files and symbolic links whose names are accepted.
func (d *dir) entries(accept func(name string) bool) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for position := range d.layers {
			if !d.yieldLayerEntries(position, accept, yield) {
				return
			}
		}
	}
}

// yieldLayerEntries yields the entries of d.layers[position]. It returns false if yield stopped the iteration.
func (d *dir) yieldLayerEntries(position int, accept func(name string) bool, yield func(entry) bool) bool {
	current := d.layers[position]
	higher := d.layers[:position]
	yieldIfVisible := func(name string) bool {
		if !accept(name) || anyReplaces(higher, name) {
			return true
		}
		return yield(entry{dir: d, name: name, layerIndex: current.layerIndex})
	}

	for _, name := range current.Files {
		if !yieldIfVisible(name) {
			return false
		}
	}
	for name := range current.Links {
		if !yieldIfVisible(name) {
			return false
		}
	}
	return true
}

// anyReplaces reports whether one of the layers removes or replaces a lower layer's file or link.
func anyReplaces(layers []layerDir, name string) bool {
	return slices.ContainsFunc(layers, func(l layerDir) bool { return l.Hides(name) || l.Dirs[name] != nil })
}

// appendLinks appends the directory's visible symbolic links.
func (d *dir) appendLinks(links []entry) []entry {
	for _, l := range d.layers {
		for name := range l.Links {
			link := entry{dir: d, name: name, layerIndex: l.layerIndex}
			if visible, _ := d.lookup(name); visible == link {
				links = append(links, link)
			}
		}
	}
	return links
}

// walk visits d and the directories below it, until visit returns false. It does not follow links.
func (d *dir) walk(visit func(*dir) bool) bool {
	if !visit(d) {
		return false
	}
	for _, subdir := range d.subdirs {
		if !subdir.walk(visit) {
			return false
		}
	}
	return true
}

// find returns the file or directory at a path, following symbolic links.
func (f *FS) find(filePath string) (entry, bool) { return f.resolve(f.root, path.Clean("/"+filePath)) }

// follow returns the file or directory that an entry leads to.
func (f *FS) follow(e entry) (entry, bool) { return f.resolve(e.dir, e.name) }

// resolve follows a path from a directory, through every symbolic link. No path leads above the root.
func (f *FS) resolve(start *dir, rest string) (entry, bool) {
	current := start.entry()
	linksFollowed := 0

	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next, found := current.step(name)
		if !found {
			return entry{}, false
		}

		target, isLink := next.linkTarget()
		if !isLink {
			current = next
			continue
		}

		linksFollowed++
		if linksFollowed > layer.MaxLinks || target == "" {
			return entry{}, false
		}
		rest = target + "/" + rest
		if path.IsAbs(target) {
			current = f.root.entry()
		}
	}
	return current, true
}

// step moves from a directory along one path element. The parent of the root is the root.
func (e entry) step(name string) (entry, bool) {
	switch {
	case !e.isDir():
		return entry{}, false
	case name == ".." && e.dir.parent != nil:
		return e.dir.parent.entry(), true
	case name == "" || name == "." || name == "..":
		return e, true
	default:
		return e.dir.lookup(name)
	}
}
