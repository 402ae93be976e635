// Package glob matches a path against hundreds of patterns in about the time that one pattern takes.
package glob

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Metacharacters are the characters that have a special meaning in a pattern.
const Metacharacters = `*?[]{}\`

// Pattern is a doublestar pattern without braces.
type Pattern struct {
	text string
	// base is the last element of text.
	base string
	// pathLiteral is a substring of every matching path, and nameLiteral is a substring of every matching file name.
	// Checking for them rejects most paths without running the pattern.
	pathLiteral, nameLiteral string
}

// Clean makes a pattern absolute, as Syft's file resolvers do. A pattern that starts with "**/" stays relative.
func Clean(pattern string) string {
	pattern = path.Clean("/" + strings.TrimSpace(pattern))
	if strings.HasPrefix(pattern, "/**/") {
		return pattern[1:]
	}
	return pattern
}

// IsLiteral reports whether a pattern matches only itself.
func IsLiteral(pattern string) bool { return !strings.ContainsAny(pattern, Metacharacters) }

// expandBraces returns a pattern for each combination of the alternatives in braces.
func expandBraces(text string) []Pattern {
	closing := strings.IndexByte(text, '}')
	opening := strings.LastIndexByte(text[:max(closing, 0)], '{')
	if opening < 0 {
		base := path.Base(text)
		return []Pattern{{text: text, base: base, pathLiteral: longestLiteral(text), nameLiteral: longestLiteral(base)}}
	}

	var patterns []Pattern
	for alternative := range strings.SplitSeq(text[opening+1:closing], ",") {
		patterns = append(patterns, expandBraces(text[:opening]+alternative+text[closing+1:])...)
	}
	return patterns
}

func longestLiteral(pattern string) string {
	// The characters in a class such as [abc] are not literal text.
	pattern, _, _ = strings.Cut(pattern, "[")
	endsLiteral := func(r rune) bool { return r == '/' || strings.ContainsRune(Metacharacters, r) }

	var longest string
	for literal := range strings.FieldsFuncSeq(pattern, endsLiteral) {
		if len(literal) > len(longest) {
			longest = literal
		}
	}
	return longest
}

// Match reports whether a whole path matches.
func (p Pattern) Match(filePath string) bool {
	return strings.Contains(filePath, p.pathLiteral) && doublestar.MatchUnvalidated(p.text, filePath)
}

// MatchName reports whether a file with this name could match, in some directory. It is always false for a pattern
// whose last element has no literal text, such as "lib/*".
func (p Pattern) MatchName(name string) bool {
	return p.nameLiteral != "" && strings.Contains(name, p.nameLiteral) && doublestar.MatchUnvalidated(p.base, name)
}

// Set is an index of patterns. It is safe for concurrent use.
type Set struct {
	// byText holds the expansion of each cleaned pattern.
	byText map[string][]Pattern
	// byExtension holds the patterns that require a literal extension or name, keyed by extensionOrName.
	byExtension map[string][]Pattern
	// unindexed holds the other patterns, which are tried for every path.
	unindexed []Pattern
}

// NewSet indexes patterns.
func NewSet(texts ...string) *Set {
	s := &Set{byText: map[string][]Pattern{}, byExtension: map[string][]Pattern{}}
	for _, text := range texts {
		text = Clean(text)
		if s.byText[text] != nil {
			continue
		}

		s.byText[text] = expandBraces(text)
		for _, p := range s.byText[text] {
			if key := extensionOrName(p.base); IsLiteral(key) {
				s.byExtension[key] = append(s.byExtension[key], p)
			} else {
				s.unindexed = append(s.unindexed, p)
			}
		}
	}
	return s
}

// extensionOrName returns a file name's extension, or the whole name if it has no extension.
func extensionOrName(name string) string { return name[max(strings.LastIndexByte(name, '.'), 0):] }

// Match reports whether any pattern matches an absolute path.
func (s *Set) Match(filePath string) bool {
	matches := func(p Pattern) bool { return p.Match(filePath) }
	indexed := s.byExtension[extensionOrName(path.Base(filePath))]
	return slices.ContainsFunc(indexed, matches) || slices.ContainsFunc(s.unindexed, matches)
}

// MatchName reports whether Pattern.MatchName is true for any pattern.
func (s *Set) MatchName(name string) bool {
	matches := func(p Pattern) bool { return p.MatchName(name) }
	indexed := s.byExtension[extensionOrName(name)]
	return slices.ContainsFunc(indexed, matches) || slices.ContainsFunc(s.unindexed, matches)
}

// NamePatterns returns the expansion of a cleaned pattern, if MatchName accepts every file that the pattern matches.
// It returns nil otherwise, and for a pattern that is not in the set.
func (s *Set) NamePatterns(text string) []Pattern {
	patterns := s.byText[text]
	if slices.ContainsFunc(patterns, func(p Pattern) bool { return p.nameLiteral == "" }) {
		return nil
	}
	return patterns
}
