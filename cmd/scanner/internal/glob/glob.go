// Package glob tests a path against hundreds of patterns in about the time of one.
package glob

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const special = `*?[]{}\`

// Pattern is a doublestar pattern without braces.
type Pattern struct {
	text, base string
	// inPath and inName are texts that every matching path, and its last element, contain.
	inPath, inName string
}

// Clean roots a pattern, as a resolver does.
func Clean(pattern string) string {
	if pattern = path.Clean("/" + strings.TrimSpace(pattern)); strings.HasPrefix(pattern, "/**/") {
		return pattern[1:]
	}
	return pattern
}

// Literal reports whether a pattern matches only itself.
func Literal(pattern string) bool { return !strings.ContainsAny(pattern, special) }

// expand returns a pattern for each choice in braces.
func expand(pattern string) (patterns []Pattern) {
	end := strings.IndexByte(pattern, '}')
	start := strings.LastIndexByte(pattern[:max(end, 0)], '{')
	if start < 0 {
		base := path.Base(pattern)
		return []Pattern{{text: pattern, base: base, inPath: longestLiteral(pattern), inName: longestLiteral(base)}}
	}
	for choice := range strings.SplitSeq(pattern[start+1:end], ",") {
		patterns = append(patterns, expand(pattern[:start]+choice+pattern[end+1:])...)
	}
	return patterns
}

func longestLiteral(pattern string) (longest string) {
	pattern, _, _ = strings.Cut(pattern, "[") // what a class holds is no literal
	for run := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r == '/' || strings.ContainsRune(special, r) }) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	return longest
}

// Match reports whether a whole path matches.
func (p Pattern) Match(name string) bool {
	return strings.Contains(name, p.inPath) && doublestar.MatchUnvalidated(p.text, name)
}

// MatchName reports whether a file of this name could match, in some directory.
func (p Pattern) MatchName(name string) bool {
	return p.inName != "" && strings.Contains(name, p.inName) && doublestar.MatchUnvalidated(p.base, name)
}

// Set is an index of patterns. It is safe for concurrent use.
type Set struct {
	byText map[string][]Pattern
	// byEnd holds patterns under the name or the extension that they demand, and rest all others.
	byEnd map[string][]Pattern
	rest  []Pattern
}

// NewSet indexes patterns.
func NewSet(texts ...string) *Set {
	s := &Set{byText: map[string][]Pattern{}, byEnd: map[string][]Pattern{}}
	for _, text := range texts {
		if text = Clean(text); s.byText[text] != nil {
			continue
		}
		s.byText[text] = expand(text)
		for _, p := range s.byText[text] {
			if end := ending(p.base); Literal(end) {
				s.byEnd[end] = append(s.byEnd[end], p)
			} else {
				s.rest = append(s.rest, p)
			}
		}
	}
	return s
}

// ending is a name's extension or, if it has none, all of it.
func ending(name string) string { return name[max(strings.LastIndexByte(name, '.'), 0):] }

// Match reports whether any pattern matches a rooted path.
func (s *Set) Match(name string) bool {
	matches := func(p Pattern) bool { return p.Match(name) }
	return slices.ContainsFunc(s.byEnd[ending(path.Base(name))], matches) || slices.ContainsFunc(s.rest, matches)
}

// MatchName reports whether any pattern's MatchName does.
func (s *Set) MatchName(name string) bool {
	matches := func(p Pattern) bool { return p.MatchName(name) }
	return slices.ContainsFunc(s.byEnd[ending(name)], matches) || slices.ContainsFunc(s.rest, matches)
}

// Named returns the patterns of a clean text, if it is in the set and matches only files that pass MatchName.
func (s *Set) Named(text string) []Pattern {
	if patterns := s.byText[text]; !slices.ContainsFunc(patterns, func(p Pattern) bool { return p.inName == "" }) {
		return patterns
	}
	return nil
}
