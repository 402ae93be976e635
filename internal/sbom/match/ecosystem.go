package match

import (
	"cmp"
	"regexp"
	"strings"
)

// ecosystem holds the naming rules of one package URL type. Names are always compared in lower case.
type ecosystem struct {
	// isLanguage is true for a registry of libraries. The same name in another registry is an unrelated package.
	isLanguage bool
	// isGeneric is true if the type does not say where a package came from, so it may belong to any ecosystem.
	isGeneric bool
	// namespaceIdentifies is true if packages with the same name and different namespaces are unrelated.
	namespaceIdentifies bool
	// sharesPrefixes is true if a project's packages start with its name, as log4j-core and log4j-api do.
	sharesPrefixes bool
	// normalize maps equivalent forms of a name to one form. It is nil if a name has only one form.
	normalize func(string) string
	// distroWords are the words that distributions add when they package these libraries, as in python3-requests.
	distroWords []string
}

// ecosystems is keyed by package URL type.
var ecosystems = map[string]ecosystem{
	"alpm":   {},
	"apk":    {},
	"brew":   {},
	"deb":    {},
	"ebuild": {},
	"nix":    {},
	"rpm":    {},

	"":        {isGeneric: true, normalize: normalizeSeparators},
	"bitnami": {isGeneric: true},
	"conan":   {isGeneric: true},
	"conda":   {isGeneric: true, normalize: normalizeSeparators},
	"generic": {isGeneric: true, normalize: normalizeSeparators},
	"github":  {isGeneric: true},
	"vcpkg":   {isGeneric: true},

	"cargo":       {isLanguage: true, normalize: replaceWithDash("_"), distroWords: []string{"rust"}},
	"composer":    {isLanguage: true, namespaceIdentifies: true, distroWords: []string{"php"}},
	"cpan":        {isLanguage: true, normalize: replaceWithDash("::"), distroWords: []string{"perl"}},
	"cran":        {isLanguage: true, distroWords: []string{"cran"}},
	"gem":         {isLanguage: true, distroWords: []string{"ruby", "rubygem"}},
	"golang":      {isLanguage: true, namespaceIdentifies: true},
	"huggingface": {isLanguage: true, namespaceIdentifies: true},
	"luarocks":    {isLanguage: true, distroWords: []string{"lua"}},
	"maven":       {isLanguage: true, namespaceIdentifies: true, sharesPrefixes: true, distroWords: []string{"java"}},
	"npm":         {isLanguage: true, distroWords: []string{"node", "nodejs", "libjs"}},
	"nuget":       {isLanguage: true, sharesPrefixes: true},
	"pear":        {isLanguage: true, distroWords: []string{"php"}},
	"pypi":        {isLanguage: true, normalize: normalizeSeparators, distroWords: []string{"python", "py"}},
	"swift":       {isLanguage: true, namespaceIdentifies: true},

	"cocoapods":        {isLanguage: true},
	"hackage":          {isLanguage: true},
	"hex":              {isLanguage: true},
	"opam":             {isLanguage: true},
	"otp":              {isLanguage: true},
	"pub":              {isLanguage: true},
	"swiplpack":        {isLanguage: true},
	"terraform":        {isLanguage: true},
	"wordpress-plugin": {isLanguage: true},
}

// typeAliases maps the other names that scanners and people use for a package URL type to the standard name.
var typeAliases = map[string]string{
	"alpine":   "apk",
	"dotnet":   "nuget",
	"go":       "golang",
	"homebrew": "brew",
	"pip":      "pypi",
	"portage":  "ebuild",
	"python":   "pypi",
	"rubygems": "gem",
}

func canonicalType(purlType string) string { return cmp.Or(typeAliases[purlType], purlType) }

// nameSeparators matches a run of the characters that separate words in a name. Examples: "_", ".", "::".
var nameSeparators = regexp.MustCompile(`(?:[-_. ]|::)+`)

func normalizeSeparators(name string) string { return nameSeparators.ReplaceAllString(name, "-") }

func replaceWithDash(separator string) func(string) string {
	return strings.NewReplacer(separator, "-").Replace
}

// nameMatches reports whether a name matches a pattern, which may contain the wildcard *.
func (e ecosystem) nameMatches(pattern, name string) bool {
	switch {
	case strings.Contains(pattern, "*"):
		// A wildcard matches every package that its index lookup finds.
		return matchWildcard(Key(pattern), Key(name))
	case e.normalize != nil:
		return e.normalize(pattern) == e.normalize(name)
	default:
		return pattern == name
	}
}

// matchWildcard matches the whole text against a pattern in which * stands for any characters.
func matchWildcard(pattern, text string) bool {
	prefix, pattern, hasWildcard := strings.Cut(pattern, "*")
	if !hasWildcard {
		return text == prefix
	}

	text, matched := strings.CutPrefix(text, prefix)
	for matched {
		var literal string
		literal, pattern, hasWildcard = strings.Cut(pattern, "*")
		if !hasWildcard {
			return strings.HasSuffix(text, literal)
		}
		_, text, matched = strings.Cut(text, literal)
	}
	return false
}
