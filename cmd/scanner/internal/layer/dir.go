package layer

import (
	"path"
	"slices"
	"strings"
)

// MaxLinks is how many symbolic links a path may pass through, as in Linux.
const MaxLinks = 40

// Dir is one layer's view of a directory. An image has millions of files, so only their names are stored.
type Dir struct {
	Dirs map[string]*Dir
	// Links maps the names of symbolic links to their targets.
	Links map[string]string
	// Files holds the sorted names of all other entries.
	Files []string
	// Gone holds the sorted names that this layer's whiteouts remove from lower layers.
	Gone []string
	// Opaque hides everything that lower layers have in this directory.
	Opaque bool
}

// HasFile reports whether the directory has an entry of this name that is neither a directory nor a symbolic link.
func (d *Dir) HasFile(name string) bool {
	_, found := slices.BinarySearch(d.Files, name)
	return found
}

// Hides reports whether this layer removes or replaces a name in lower layers. A subdirectory hides nothing,
// because it is merged with lower directories of the same name.
func (d *Dir) Hides(name string) bool {
	_, removed := slices.BinarySearch(d.Gone, name)
	_, isLink := d.Links[name]
	return removed || isLink || d.HasFile(name)
}

// Find returns the directory at a clean path, or nil. It does not follow links.
func (d *Dir) Find(dirPath string) *Dir {
	for name := range strings.SplitSeq(dirPath, "/") {
		if name != "" && d != nil {
			d = d.Dirs[name]
		}
	}
	return d
}

// mkdirAll returns the directory at a path below the root d, its real path, and the number of directories that it
// had to create. It follows this layer's symbolic links, but never above the root.
func (d *Dir) mkdirAll(dirPath string) (current *Dir, realPath string, created int64) {
	current = d
	realPath = "/"
	linksFollowed := 0

	for rest := dirPath; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		target, isLink := current.Links[name]

		switch {
		case name == "" || name == ".":
			continue
		case name == "..":
			realPath = path.Dir(realPath)
			current = d.Find(realPath)
		case isLink && linksFollowed < MaxLinks:
			linksFollowed++
			rest = target + "/" + rest
			if path.IsAbs(target) {
				current = d
				realPath = "/"
			}
		default:
			if current.Dirs[name] == nil {
				current.addDir(name)
				created++
			}
			current = current.Dirs[name]
			realPath = path.Join(realPath, name)
		}
	}
	return current, realPath, created
}

// follow returns the path that a path below the root d leads to, through this layer's symbolic links.
func (d *Dir) follow(rest string) string {
	realPath := "/"
	for linksFollowed := 0; rest != "" && linksFollowed <= MaxLinks; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		parent := d.Find(realPath)
		if parent == nil || parent.Links[name] == "" {
			realPath = path.Join(realPath, name)
			continue
		}
		linksFollowed++
		rest = parent.Links[name] + "/" + rest
		if path.IsAbs(rest) {
			realPath = "/"
		}
	}
	return realPath
}

// addDir, addLink and addFile replace any earlier entry of the same name. They clone the name, which would otherwise
// keep the entry's whole path in memory.

func (d *Dir) addDir(name string) {
	delete(d.Links, name)
	if d.Dirs == nil {
		d.Dirs = map[string]*Dir{}
	}
	if d.Dirs[name] == nil {
		d.Dirs[strings.Clone(name)] = &Dir{}
	}
}

func (d *Dir) addLink(name, target string) {
	delete(d.Dirs, name)
	if d.Links == nil {
		d.Links = map[string]string{}
	}
	d.Links[strings.Clone(name)] = target
}

func (d *Dir) addFile(name string) {
	delete(d.Dirs, name)
	delete(d.Links, name)
	d.Files = append(d.Files, strings.Clone(name))
}

// finalize sorts the names in the whole tree, and drops the files that a later link or directory replaced.
func (d *Dir) finalize() {
	slices.Sort(d.Files)
	slices.Sort(d.Gone)
	d.Files = slices.DeleteFunc(slices.Compact(d.Files), func(name string) bool {
		_, isLink := d.Links[name]
		return isLink || d.Dirs[name] != nil
	})
	for _, subdir := range d.Dirs {
		subdir.finalize()
	}
}
