package imageref

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// Pattern is a glob in which * matches any characters. It is stored as the literal parts between the stars.
type Pattern []string

// Patterns match an image if any one of them does.
type Patterns []Pattern

const maxPatternLength = 512

var patternSyntax = regexp.MustCompile(`^[A-Za-z0-9*._:/@-]+$`)

// ParsePattern parses a glob. It ignores a URL scheme, and treats a trailing slash as "/*".
func ParsePattern(text string) (Pattern, error) {
	text = strings.TrimSpace(text)
	text = strings.TrimPrefix(text, "https://")
	text = strings.TrimPrefix(text, "http://")
	if strings.HasSuffix(text, "/") {
		text += "*"
	}

	if len(text) > maxPatternLength || !patternSyntax.MatchString(text) || strings.HasPrefix(text, "/") {
		return nil, errors.New(
			"no image could match that; write a name with * for any characters, as in registry.k8s.io/*")
	}
	return strings.Split(text, "*"), nil
}

// Match reports whether a pattern matches the ref in any form: as written, fully qualified, or shortened as
// Docker Hub allows, each with or without its tag. A pattern may also match just the ref's registry.
func (p Patterns) Match(text string) bool {
	if len(p) == 0 {
		return false
	}
	forms := equivalentForms(text)
	return slices.ContainsFunc(p, func(pattern Pattern) bool { return slices.ContainsFunc(forms, pattern.matches) })
}

// MatchName is a stricter Match. It does not look at the ref's digest, which a pattern such as *db* could match by
// chance, and it does not match a ref that cannot be parsed.
func (p Pattern) MatchName(text string) bool {
	ref, err := Parse(text)
	if err != nil {
		return false
	}
	ref.Digest = ""
	return slices.ContainsFunc(appendHubForms([]string{ref.Registry()}, ref.String(), ref.Repository), p.matches)
}

func equivalentForms(text string) []string {
	ref, err := Parse(text)
	if err != nil {
		return []string{text}
	}

	return appendHubForms([]string{text, ref.Registry()}, ref.String(), ref.Repository, ref.Repository+":"+ref.Tag)
}

// appendHubForms appends each fully qualified name, and the short forms that Docker Hub allows for it.
func appendHubForms(forms []string, names ...string) []string {
	for _, full := range names {
		withoutHub := strings.TrimPrefix(full, "docker.io/")
		withoutLibrary := strings.Replace(full, "docker.io/library/", "docker.io/", 1)
		withoutBoth := strings.TrimPrefix(withoutHub, "library/")
		forms = append(forms, full, withoutHub, withoutLibrary, withoutBoth)
	}
	return forms
}

func (p Pattern) matches(text string) bool {
	if len(p) == 1 {
		return text == p[0]
	}
	rest, ok := strings.CutPrefix(text, p[0])
	if !ok {
		return false
	}
	for _, part := range p[1 : len(p)-1] {
		_, rest, ok = strings.Cut(rest, part)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, p[len(p)-1])
}
