package rootfs

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/anchore/syft/syft/file"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/glob"
)

// maxAliases bounds the other paths of a file that are tried, since links can give it any number.
const maxAliases = 64

// match is a file, and the path by which a pattern found it.
type match struct {
	entry
	access string
}

func (m match) rank() int {
	if m.access == m.path() {
		return 0
	}
	return 1
}

// FilesByGlob implements file.Resolver. Of the paths to one file it gives the real one, else the first.
func (f *FS) FilesByGlob(patterns ...string) ([]file.Location, error) {
	var all []match
	for _, text := range patterns {
		var (
			found []match
			whole bool
		)
		text = glob.Clean(text)
		if named := f.globs.Named(text); named != nil && strings.HasPrefix(text, "**/") {
			found, whole = f.byName(named)
		}
		if !whole {
			found = f.byWalking(strings.Split(strings.TrimPrefix(text, "/"), "/"))
		}
		slices.SortFunc(found, func(a, b match) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.access, b.access)) })
		all = append(all, found...)
	}
	return f.locations(all), nil
}

// byName looks only at the few files whose names some cataloger asks for. It gives up on one with too many paths.
func (f *FS) byName(patterns []glob.Pattern) (found []match, whole bool) {
	for _, e := range f.named {
		for _, pattern := range patterns {
			if !pattern.MatchName(e.name) {
				continue
			}
			if target, ok := f.follow(e); ok && !target.isDir() {
				if access, sure := f.alias(e, pattern); !sure {
					return nil, false
				} else if access != "" {
					found = append(found, match{target, access})
				}
			}
		}
	}
	return found, true
}

// alias returns a path to an entry that matches: its own, or one through links to its directories.
func (f *FS) alias(e entry, pattern glob.Pattern) (access string, sure bool) {
	type way struct {
		dir  *dir
		rest string
	}
	queue := []way{{e.dir, e.name}}
	for i := 0; i < min(len(queue), maxAliases); i++ {
		whole := join(queue[i].dir.path, queue[i].rest)
		if pattern.Match(whole) {
			return whole, true
		}
		for d := queue[i].dir; d.parent != nil && len(queue) < maxAliases; d = d.parent {
			for _, link := range f.linksTo[d] {
				queue = append(queue, way{link.dir, link.name + whole[len(d.path):]})
			}
		}
	}
	return "", len(queue) < maxAliases
}

// step is a directory that a search has reached, and how many of its segments that took.
type step struct {
	dir     *dir
	segment int
}

type search struct {
	*FS
	segments []string
	seen     map[step]bool
	// linked holds the steps through links, which are taken last so that real paths win.
	linked []func()
	found  []match
}

func (f *FS) byWalking(segments []string) []match {
	if segments[len(segments)-1] == "**" {
		segments = append(segments, "*")
	}
	s := &search{FS: f, segments: segments, seen: map[step]bool{}}
	s.enter(step{f.root, 0}, "/")
	for i := 0; i < len(s.linked); i++ {
		s.linked[i]()
	}
	return s.found
}

func (s *search) enter(at step, access string) {
	if s.seen[at] {
		return
	}
	s.seen[at] = true
	segment, next := s.segments[at.segment], at.segment+1
	if glob.Literal(segment) {
		if e, ok := at.dir.lookup(segment); ok {
			s.take(e, next, join(access, segment))
		}
		return
	}
	prefix := segment[:strings.IndexAny(segment, `*?[]{}\`)]
	passes := func(name string) bool {
		return strings.HasPrefix(name, prefix) && doublestar.MatchUnvalidated(segment, name)
	}
	if segment == "**" {
		s.enter(step{at.dir, next}, access)
		next, passes = at.segment, func(string) bool { return true }
	}
	if next == len(s.segments) {
		for e := range at.dir.entries(passes) {
			s.take(e, next, join(access, e.name))
		}
		return
	}
	for _, name := range slices.Sorted(maps.Keys(at.dir.dirs)) {
		if passes(name) {
			s.enter(step{at.dir.dirs[name], next}, join(access, name))
		}
	}
	for _, link := range s.linksIn[at.dir] {
		if passes(link.name) {
			s.take(link, next, join(access, link.name))
		}
	}
}

// take goes on from an entry that has matched the segments before next.
func (s *search) take(e entry, next int, access string) {
	target, ok := s.follow(e)
	switch last := next == len(s.segments); {
	case !ok || last == target.isDir():
	case last:
		s.found = append(s.found, match{target, access})
	case e.isDir():
		s.enter(step{target.dir, next}, access)
	default:
		s.linked = append(s.linked, func() { s.enter(step{target.dir, next}, access) })
	}
}
