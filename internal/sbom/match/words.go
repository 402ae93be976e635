package match

import (
	"slices"
	"strings"
	"unicode"
)

// affixWords are words that distributions and articles put before or after a project's name.
var affixWords = []string{
	"apache", "python", "py", "node", "ruby", "rubygem", "perl", "php", "java", "js", "go", "golang", "framework",
}

// significantWords returns the words that a similar name must contain. It returns nil for a name with a wildcard,
// because the wildcard already says which other names the user wants.
func (t target) significantWords() []string {
	if strings.Contains(t.name, "*") {
		return nil
	}

	words := splitWords(t.name)
	for len(words) > 1 && isAffix(words[0]) {
		words = words[1:]
	}
	for len(words) > 1 && isAffix(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	return words
}

func isAffix(word string) bool { return slices.Contains(affixWords, trimNumber(word)) }

func trimNumber(word string) string { return strings.TrimRight(word, "0123456789") }

// splitWords returns the runs of letters and digits in a name, in lower case.
func splitWords(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// containsWords reports whether a name contains the searched words, or similar ones, one after another.
func containsWords(name string, searched []string) bool {
	return indexOfSequence(searched, splitWords(name), wordsAreSimilar) >= 0
}

// wordsAreSimilar ignores a "lib" prefix, and a trailing number that only one word has. For example, "webp" is
// similar to "libwebp7", and "log4j2" to "log4j".
func wordsAreSimilar(a, b string) bool {
	a = strings.TrimPrefix(a, "lib")
	b = strings.TrimPrefix(b, "lib")
	if a == b {
		return true
	}
	return a != "" && b != "" && (a == trimNumber(b) || trimNumber(a) == b)
}

// indexOfSequence returns the index in words at which the sequence starts. It returns -1 if the sequence is absent
// or empty.
func indexOfSequence(sequence, words []string, matches func(searched, word string) bool) int {
	if len(sequence) == 0 {
		return -1
	}
	for i := 0; i+len(sequence) <= len(words); i++ {
		if slices.EqualFunc(sequence, words[i:i+len(sequence)], matches) {
			return i
		}
	}
	return -1
}
