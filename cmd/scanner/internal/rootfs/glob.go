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

// maxAccessPaths limits how many paths to one file are tried. Links to directories can give a file endless paths.
const maxAccessPaths = 64

// FilesByGlob implements file.Resolver. If several matching paths lead to one file, it returns the real path if that
// matches, and otherwise the path that sorts first.
func (f *FS) FilesByGlob(patterns ...string) ([]file.Location, error) {
	var all []match
	for _, pattern := range patterns {
		matches := f.glob(glob.Clean(pattern))
		slices.SortFunc(matches, func(a, b match) int {
			return cmp.Or(a.linkRank()-b.linkRank(), compareAccessPaths(a, b))
		})
		all = append(all, matches...)
	}
	return f.uniqueLocations(all), nil
}

// linkRank sorts real paths before paths through links.
func (m match) linkRank() int {
	if m.accessPath == m.path() {
		return 0
	}
	return 1
}

func (f *FS) glob(pattern string) []match {
	if expanded := f.globs.NamePatterns(pattern); expanded != nil && strings.HasPrefix(pattern, "**/") {
		if matches, complete := f.globByIndex(expanded); complete {
			return matches
		}
	}
	return f.globByWalking(strings.Split(strings.TrimPrefix(pattern, "/"), "/"))
}

// globByIndex checks only the few files in globCandidates. complete is false if one has too many paths to try.
func (f *FS) globByIndex(patterns []glob.Pattern) (matches []match, complete bool) {
	for _, candidate := range f.globCandidates {
		for _, pattern := range patterns {
			if !pattern.MatchName(candidate.name) {
				continue
			}
			matches, complete = f.appendIfMatching(matches, candidate, pattern)
			if !complete {
				return nil, false
			}
		}
	}
	return matches, true
}

// appendIfMatching appends the file that a candidate leads to, if some path to the candidate matches the pattern.
func (f *FS) appendIfMatching(matches []match, candidate entry, pattern glob.Pattern) (_ []match, complete bool) {
	target, ok := f.follow(candidate)
	if !ok || target.isDir() {
		return matches, true
	}

	accessPath, complete := f.findAccessPath(candidate, pattern)
	if accessPath != "" {
		matches = append(matches, match{entry: target, accessPath: accessPath})
	}
	return matches, complete
}

// findAccessPath returns a path to an entry that matches the pattern, or "". It tries the real path first, and then
// paths through links to the entry's ancestors. complete is false if it stopped at maxAccessPaths.
func (f *FS) findAccessPath(e entry, pattern glob.Pattern) (accessPath string, complete bool) {
	type route struct {
		start        *dir
		relativePath string
	}

	queue := []route{{start: e.dir, relativePath: e.name}}
	for i := 0; i < min(len(queue), maxAccessPaths); i++ {
		fullPath := join(queue[i].start.path, queue[i].relativePath)
		if pattern.Match(fullPath) {
			return fullPath, true
		}

		for ancestor := queue[i].start; ancestor != f.root && len(queue) < maxAccessPaths; ancestor = ancestor.parent {
			belowAncestor := fullPath[len(ancestor.path):]
			for _, link := range f.dirLinksTo[ancestor] {
				queue = append(queue, route{start: link.dir, relativePath: link.name + belowAncestor})
			}
		}
	}
	return "", len(queue) < maxAccessPaths
}

// globWalk matches a pattern against the tree, one path segment at a time.
type globWalk struct {
	*FS
	segments []string
	// visited stops the walk at a cycle of links.
	visited map[walkState]bool
	// throughLinks holds the directories that links lead to. They are visited last, so that real paths win.
	throughLinks []pendingVisit
	matches      []match
}

// walkState is a directory, and the index of the pattern segment that its entries must match.
type walkState struct {
	dir     *dir
	segment int
}

type pendingVisit struct {
	state      walkState
	accessPath string
}

func (f *FS) globByWalking(segments []string) []match {
	if segments[len(segments)-1] == "**" {
		segments = append(segments, "*")
	}

	w := &globWalk{FS: f, segments: segments, visited: map[walkState]bool{}}
	w.visitDir(walkState{dir: f.root}, "/")
	// A visit can add to the list.
	for i := 0; i < len(w.throughLinks); i++ {
		w.visitDir(w.throughLinks[i].state, w.throughLinks[i].accessPath)
	}
	return w.matches
}

func (w *globWalk) visitDir(state walkState, accessPath string) {
	if w.visited[state] {
		return
	}
	w.visited[state] = true

	segment := w.segments[state.segment]
	next := state.segment + 1
	switch {
	case glob.IsLiteral(segment):
		if e, ok := state.dir.lookup(segment); ok {
			w.visitEntry(e, next, join(accessPath, segment))
		}
	case segment == "**":
		// "**" matches either no directory, or one directory and then "**" again.
		w.visitDir(walkState{dir: state.dir, segment: next}, accessPath)
		w.visitSubdirs(state.dir, anyName, state.segment, accessPath)
	default:
		w.visitWildcard(state.dir, segment, next, accessPath)
	}
}

func (w *globWalk) visitWildcard(d *dir, segment string, next int, accessPath string) {
	literalPrefix := segment[:strings.IndexAny(segment, glob.Metacharacters)]
	matchesSegment := func(name string) bool {
		return strings.HasPrefix(name, literalPrefix) && doublestar.MatchUnvalidated(segment, name)
	}

	if next < len(w.segments) {
		w.visitSubdirs(d, matchesSegment, next, accessPath)
		return
	}
	for e := range d.entries(matchesSegment) {
		w.visitEntry(e, next, join(accessPath, e.name))
	}
}

// visitSubdirs continues the walk in the subdirectories, and the links to directories, whose names are accepted.
func (w *globWalk) visitSubdirs(d *dir, accept func(name string) bool, next int, accessPath string) {
	for _, name := range slices.Sorted(maps.Keys(d.subdirs)) {
		if accept(name) {
			w.visitDir(walkState{dir: d.subdirs[name], segment: next}, join(accessPath, name))
		}
	}
	for _, link := range w.dirLinksIn[d] {
		if accept(link.name) {
			w.visitEntry(link, next, join(accessPath, link.name))
		}
	}
}

// visitEntry continues the walk from an entry that has matched the segments before next.
func (w *globWalk) visitEntry(e entry, next int, accessPath string) {
	target, ok := w.follow(e)
	if !ok {
		return
	}

	if next == len(w.segments) {
		if !target.isDir() {
			w.matches = append(w.matches, match{entry: target, accessPath: accessPath})
		}
		return
	}

	state := walkState{dir: target.dir, segment: next}
	switch {
	case e.isDir():
		w.visitDir(state, accessPath)
	case target.isDir():
		w.throughLinks = append(w.throughLinks, pendingVisit{state: state, accessPath: accessPath})
	}
}
