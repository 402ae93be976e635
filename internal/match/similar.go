package match

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/versions"
)

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func withoutNumber(word string) string { return strings.TrimRight(word, "0123456789") }

// packaging are words that distributions put around a project's own name.
var packaging = []string{"apache", "python", "py", "node", "ruby", "rubygem", "perl", "php", "java", "js"}

// words returns what a similar name must hold. It is empty for a pattern, which has said how far it reaches.
func (t target) words() []string {
	if strings.Contains(t.name, "*") {
		return nil
	}
	all := wordsOf(t.name)
	if own := slices.DeleteFunc(slices.Clone(all), func(word string) bool { return slices.Contains(packaging, withoutNumber(word)) }); len(own) > 0 {
		return own
	}
	return all
}

// alike allows for a lib before a word, and a number after it: webp and libwebp7, log4j2 and log4j.
func alike(asked, word string) bool {
	asked, word = strings.TrimPrefix(asked, "lib"), strings.TrimPrefix(word, "lib")
	return asked == word || asked != "" && word != "" && (asked == withoutNumber(word) || withoutNumber(asked) == word)
}

// indexOf returns where the words that were asked for follow each other, or -1.
func indexOf(asked, words []string, same func(a, b string) bool) int {
	for i := 0; len(asked) > 0 && i+len(asked) <= len(words); i++ {
		if slices.EqualFunc(asked, words[i:i+len(asked)], same) {
			return i
		}
	}
	return -1
}

// SimilarKeys returns those of an index's keys that may lead to a similar package.
func (q *Query) SimilarKeys(all []string) (keys []string) {
	for _, t := range q.targets {
		asked := t.words()
		if len(asked) == 0 {
			continue
		}
		stem := withoutNumber(strings.TrimPrefix(asked[0], "lib"))
		for _, key := range all {
			if strings.Contains(key, stem) && indexOf(asked, wordsOf(key), alike) >= 0 {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// Similar returns the candidates that do not match but may be what was meant, as log4j-core is for
// log4j. One whose version is outside the range is not affected either way, and is left out.
func (q *Query) Similar(candidates []sbom.Package) (similar []sbom.Package) {
	ids := make([]identity, len(candidates))
	for i, p := range candidates {
		ids[i] = identify(p)
	}
	for _, t := range q.targets {
		// Where the name itself is known, it is most likely what was meant.
		var known []string
		for _, id := range ids {
			if t.testName(id) != None || t.testSource(id) != None {
				known = append(known, id.kind)
			}
		}
		slices.Sort(known)
		known = slices.Compact(known)
		for i, id := range ids {
			if t.resembles(id, known) && t.within.Test(id.scheme(), id.version) != versions.Outside && q.testLicenses(candidates[i]) != None {
				similar = append(similar, candidates[i])
			}
		}
	}
	return similar
}

// resembles takes the types in which the target's own name was found.
func (t target) resembles(id identity, known []string) bool {
	asked, words, its := t.words(), wordsOf(id.names[0]), ecosystems[id.kind]
	at := indexOf(asked, words, alike)
	if at < 0 && indexOf(asked, wordsOf(id.source), alike) < 0 || t.testName(id) != None {
		return false
	}
	// A distribution's build of a library has a name of its own, as libspring-beans-java does.
	repackages := func(kind string) bool {
		return !its.language && slices.ContainsFunc(words, func(word string) bool { return slices.Contains(ecosystems[kind].marks, withoutNumber(word)) })
	}
	sibling := its.families && at == 0 && (t.namespace == "" || !id.knownGroup || t.namespace == id.namespace)
	switch {
	case ecosystems[t.kind].language:
		return repackages(t.kind) || t.kind == id.kind && sibling
	case len(known) > 0:
		return slices.ContainsFunc(known, repackages) || slices.Contains(known, id.kind) && sibling
	}
	return t.kind == "" || t.testKind(id) != None
}

// Suggests reports whether a file's name is like one that was asked for.
func (q *Query) Suggests(file string) bool {
	name := path.Base(file)
	if !archiveName.MatchString(name) { // a package.json or a METADATA is named by its directory
		name = path.Base(path.Dir(file))
	}
	return slices.ContainsFunc(q.targets, func(t target) bool {
		return indexOf(t.words(), wordsOf(name), alike) == 0 || strings.Trim(t.name, "*") != "" && strings.Contains(t.name, "*") && glob(fold(t.name), fold(name))
	})
}
