package layer

import (
	"path"
	"slices"
	"strings"
)

// MaxLinks is how many symbolic links a path may lead through, as in Linux.
const MaxLinks = 40

// Dir is what one layer says of a directory. Files are most of an image, so each costs only its name.
type Dir struct {
	Dirs  map[string]*Dir
	Links map[string]string
	// Files, and the names that whiteouts remove from lower layers, are sorted.
	Files, Gone []string
	// Opaque hides what lower layers have in it.
	Opaque bool
}

// HasFile reports whether name is neither a directory nor a symbolic link, and is there.
func (d *Dir) HasFile(name string) bool {
	_, found := slices.BinarySearch(d.Files, name)
	return found
}

// Hides reports whether what lower layers have under a name is out of sight. A directory adds to theirs.
func (d *Dir) Hides(name string) bool {
	_, gone := slices.BinarySearch(d.Gone, name)
	_, link := d.Links[name]
	return gone || link || d.HasFile(name)
}

// Find returns the directory at a clean path, without following links, or nil.
func (d *Dir) Find(dir string) *Dir {
	for name := range strings.SplitSeq(dir, "/") {
		if name != "" && d != nil {
			d = d.Dirs[name]
		}
	}
	return d
}

// enter returns a directory and its real path. It follows this layer's links, which cannot lead
// above the root, and makes what is missing; made counts those.
func (d *Dir) enter(dir string) (found *Dir, at string, made int64) {
	found, at = d, "/"
	for links, rest := 0, dir; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		target, linked := found.Links[name]
		switch {
		case name == "" || name == ".":
		case name == "..":
			at = path.Dir(at)
			found = d.Find(at)
		case linked && links < MaxLinks:
			if links, rest = links+1, target+"/"+rest; path.IsAbs(target) {
				found, at = d, "/"
			}
		default:
			if found.Dirs[name] == nil {
				found.addDir(name)
				made++
			}
			found, at = found.Dirs[name], path.Join(at, name)
		}
	}
	return found, at, made
}

// Each of these replaces what an earlier entry put under the name. They copy it, since it is a part of a longer string.

func (d *Dir) addDir(name string) {
	if delete(d.Links, name); d.Dirs == nil {
		d.Dirs = map[string]*Dir{}
	}
	if d.Dirs[name] == nil {
		d.Dirs[strings.Clone(name)] = &Dir{}
	}
}

func (d *Dir) addLink(name, target string) {
	if delete(d.Dirs, name); d.Links == nil {
		d.Links = map[string]string{}
	}
	d.Links[strings.Clone(name)] = target
}

func (d *Dir) addFile(name string) {
	delete(d.Dirs, name)
	delete(d.Links, name)
	d.Files = append(d.Files, strings.Clone(name))
}

// seal sorts the names, and drops the files that were replaced.
func (d *Dir) seal() {
	slices.Sort(d.Files)
	slices.Sort(d.Gone)
	d.Files = slices.DeleteFunc(slices.Compact(d.Files), func(name string) bool {
		_, link := d.Links[name]
		return link || d.Dirs[name] != nil
	})
	for _, sub := range d.Dirs {
		sub.seal()
	}
}
