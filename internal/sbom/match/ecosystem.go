package match

import (
	"cmp"
	"regexp"
	"strings"
)

// ecosystem holds the rules for the names of one type of package URL. Letter case never counts.
type ecosystem struct {
	// language is set for a registry of libraries, whose names mean nothing in another.
	language bool
	// untyped is set where the type does not say where a package is from, so it may be any other's.
	untyped bool
	// owned is set where the namespace tells two packages of one name apart.
	owned bool
	// families is set where a project's packages share the start of their names.
	families bool
	// canonical makes the spellings of one name alike. It is nil where each name has one.
	canonical func(string) string
	// marks are the words by which distributions name their builds of these packages.
	marks []string
}

var punctuation = regexp.MustCompile(`(?:[-_. ]|::)+`)

func ignorePunctuation(name string) string { return punctuation.ReplaceAllString(name, "-") }

var ecosystems = map[string]ecosystem{
	"deb": {}, "rpm": {}, "apk": {}, "alpm": {}, "ebuild": {}, "nix": {}, "brew": {},

	"":        {untyped: true, canonical: ignorePunctuation},
	"generic": {untyped: true, canonical: ignorePunctuation},
	"conda":   {untyped: true, canonical: ignorePunctuation},
	"bitnami": {untyped: true},
	"github":  {untyped: true},
	"conan":   {untyped: true},
	"vcpkg":   {untyped: true},

	"pypi":     {language: true, canonical: ignorePunctuation, marks: []string{"python", "py"}},
	"cargo":    {language: true, canonical: strings.NewReplacer("_", "-").Replace, marks: []string{"rust"}},
	"cpan":     {language: true, canonical: strings.NewReplacer("::", "-").Replace, marks: []string{"perl"}},
	"maven":    {language: true, owned: true, families: true, marks: []string{"java"}},
	"nuget":    {language: true, families: true},
	"npm":      {language: true, marks: []string{"node", "nodejs", "libjs"}},
	"golang":   {language: true, owned: true},
	"composer": {language: true, owned: true, marks: []string{"php"}},
	"pear":     {language: true, marks: []string{"php"}},
	"gem":      {language: true, marks: []string{"ruby", "rubygem"}},
	"cran":     {language: true, marks: []string{"cran"}},
	"luarocks": {language: true, marks: []string{"lua"}},
	"swift":    {language: true, owned: true},

	"cocoapods": {language: true}, "hackage": {language: true}, "hex": {language: true}, "opam": {language: true},
	"otp": {language: true}, "pub": {language: true}, "swiplpack": {language: true}, "terraform": {language: true},
	"wordpress-plugin": {language: true}, "huggingface": {language: true, owned: true},
}

// otherKindNames are what scanners and people write for a type.
var otherKindNames = map[string]string{
	"alpine": "apk", "portage": "ebuild", "homebrew": "brew", "go": "golang", "pip": "pypi", "python": "pypi", "rubygems": "gem", "dotnet": "nuget",
}

func kindNamed(name string) string { return cmp.Or(otherKindNames[name], name) }

// same reports whether a name, which may hold *, spells another.
func (e ecosystem) same(pattern, name string) bool {
	if strings.Contains(pattern, "*") { // as loosely as the index finds it
		return glob(fold(pattern), fold(name))
	} else if e.canonical != nil {
		return e.canonical(pattern) == e.canonical(name)
	}
	return pattern == name
}

// glob matches a whole text against a pattern in which * is any text.
func glob(pattern, text string) bool {
	start, rest, wild := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, start)
	for ok && wild {
		var part string
		if part, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(text, part)
		}
		_, text, ok = strings.Cut(text, part)
	}
	return ok && text == ""
}
