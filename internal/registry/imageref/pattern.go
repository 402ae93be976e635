package imageref

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// Pattern is text in which * stands for any characters. It is held as the parts between them.
type Pattern []string

// Patterns match an image if any one does.
type Patterns []Pattern

var patternText = regexp.MustCompile(`^[A-Za-z0-9*._:/@-]+$`)

// ParsePattern drops a scheme, and takes a last slash to mean everything below it.
func ParsePattern(text string) (Pattern, error) {
	text = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(text), "https://"), "http://")
	if strings.HasSuffix(text, "/") {
		text += "*"
	}
	if len(text) > 512 || !patternText.MatchString(text) || strings.HasPrefix(text, "/") {
		return nil, errors.New("no image could match that; write a name with * for any characters, as in registry.k8s.io/*")
	}
	return strings.Split(text, "*"), nil
}

// Match compares a ref as it is spelled and in full, with and without its tag, and its registry alone.
func (p Patterns) Match(text string) bool {
	if len(p) == 0 {
		return false
	}
	spellings := []string{text}
	if ref, err := Parse(text); err == nil {
		spellings = append(spellings, ref.Registry())
		for _, full := range []string{ref.String(), ref.Repository, ref.Repository + ":" + ref.Tag} {
			onHub := strings.TrimPrefix(full, "docker.io/")
			spellings = append(spellings, full, onHub, strings.TrimPrefix(onHub, "library/"), strings.Replace(full, "docker.io/library/", "docker.io/", 1))
		}
	}
	return slices.ContainsFunc(p, func(pattern Pattern) bool { return slices.ContainsFunc(spellings, pattern.matches) })
}

func (p Pattern) matches(text string) bool {
	rest, ok := strings.CutPrefix(text, p[0])
	if len(p) == 1 || !ok {
		return ok && rest == ""
	}
	for _, part := range p[1 : len(p)-1] {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, p[len(p)-1])
}
