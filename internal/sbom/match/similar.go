package match

import (
	"slices"
	"strings"
	"unicode"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
)

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func withoutNumber(word string) string { return strings.TrimRight(word, "0123456789") }

// decorations are words that distributions and articles put around a project's own name.
var decorations = []string{"apache", "python", "py", "node", "ruby", "rubygem", "perl", "php", "java", "js", "go", "golang", "framework"}

// words returns what a similar name must hold. It is empty for a pattern, which has said how far it reaches.
func (t target) words() []string {
	if strings.Contains(t.name, "*") {
		return nil
	}
	words := wordsOf(t.name)
	decoration := func(word string) bool { return slices.Contains(decorations, withoutNumber(word)) }
	for len(words) > 1 && decoration(words[0]) {
		words = words[1:]
	}
	for len(words) > 1 && decoration(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	return words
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

// Candidate is a package, and the images that hold it, by any numbering.
type Candidate struct {
	sbom.Package
	Images []int
}

// Similar returns the candidates that do not match but may be what was meant, as log4j-core is for
// log4j. One whose version is outside the range is not affected either way, and is left out.
func (q *Query) Similar(candidates []Candidate) (similar []sbom.Package) {
	ids := make([]identity, len(candidates))
	for i, c := range candidates {
		ids[i] = identify(c.Package)
	}
	type place struct {
		image int
		kind  string
	}
	for _, t := range q.targets {
		// Beside the very name, in its own ecosystem, a longer one is another package: bash-completion is not bash.
		named := map[place]bool{}
		for i, id := range ids {
			if !t.hint && (t.testName(id) != None || t.testSource(id) != None) {
				for _, image := range candidates[i].Images {
					named[place{image, id.kind}] = true
				}
			}
		}
		for i, id := range ids {
			alone := slices.ContainsFunc(candidates[i].Images, func(image int) bool { return !named[place{image, id.kind}] })
			if t.resembles(id, alone) && t.within.Match(id.scheme(), id.version) != versions.Outside && q.testLicenses(candidates[i].Package) != None {
				similar = append(similar, candidates[i].Package)
			}
		}
	}
	return similar
}

// resembles is told whether some image holds the package without the target's own name.
func (t target) resembles(id identity, alone bool) bool {
	if named := t.testName(id) != None; named || t.hint {
		return named && t.hint
	}
	asked, words, its := t.words(), wordsOf(id.names[0]), ecosystems[id.kind]
	at, inGroup := indexOf(asked, words, alike), id.kind == "maven" && t.namespace == "" && indexOf(asked, wordsOf(id.namespace), alike) >= 0
	sibling := its.families && at == 0 && (t.namespace == "" || !id.knownGroup || t.namespace == id.namespace)
	switch {
	case at < 0 && !inGroup && indexOf(asked, wordsOf(id.source), alike) < 0:
		return false
	case ecosystems[t.kind].language && t.kind == id.kind:
		return sibling || inGroup && alone
	case ecosystems[t.kind].language: // a distribution's build has a name of its own, as libspring-beans-java does
		return !its.language && slices.ContainsFunc(words, func(word string) bool { return slices.Contains(ecosystems[t.kind].marks, withoutNumber(word)) })
	}
	return (alone || sibling) && t.testKind(id) != None
}

// ResemblesFile reports whether a file's path is like a name that was asked for.
func (q *Query) ResemblesFile(file string) bool {
	// A package.json or a METADATA is named by the one or two directories above it.
	parts := strings.Split(file, "/")
	if parts = parts[max(len(parts)-3, 0):]; archiveName.MatchString(file) {
		parts = parts[len(parts)-1:]
	} else if len(parts) > 1 && !strings.Contains(parts[len(parts)-1], "-") {
		parts = parts[:len(parts)-1]
	}
	return slices.ContainsFunc(q.targets, func(t target) bool {
		asked := t.words()
		if strings.Contains(t.name, "*") {
			asked = wordsOf(t.name)
		}
		return indexOf(asked, wordsOf(strings.Join(parts, "/")), alike) >= 0
	})
}
