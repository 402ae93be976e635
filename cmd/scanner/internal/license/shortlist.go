package license

import (
	"slices"
	"strings"
	"sync"

	"github.com/google/licensecheck"
)

// A licence is on a text's shortlist if the text contains four fifths of the word pairs that the licence's pattern
// requires, give or take three pairs. The tolerance covers the typos that licensecheck accepts.
const (
	missingPairCost = 4
	presentPairCost = -1
	maxCost         = 3 * missingPairCost
)

// builtinLicense is one of licensecheck's licences.
type builtinLicense struct {
	licensecheck.License
	required requirement
	// soloScanner compiles this licence alone. It is set only for the BSD licences, whose wildcards interact so
	// badly that compiling them together takes as long as compiling all other licences.
	soloScanner func() (*licensecheck.Scanner, error)
}

var builtinLicenses = sync.OnceValue(func() []builtinLicense {
	var all []builtinLicense
	for _, license := range licensecheck.BuiltinLicenses() {
		all = append(all, newBuiltinLicense(license))
	}
	return all
})

func newBuiltinLicense(license licensecheck.License) builtinLicense {
	alternatives, _ := parseGroup(license.LRE)
	builtin := builtinLicense{License: license, required: requirement{groups: [][]requirement{alternatives}}}
	if strings.HasPrefix(license.ID, "BSD-") && license.LRE != "" {
		builtin.soloScanner = sync.OnceValues(func() (*licensecheck.Scanner, error) {
			return licensecheck.NewScanner([]licensecheck.License{license})
		})
	}
	return builtin
}

// Warm parses the built-in licences ahead of time, which the first Scan would otherwise do.
func Warm() { builtinLicenses() }

// shortlist returns the sorted indexes of the built-in licences that a text may contain.
func shortlist(text []byte) []int {
	var pairs pairSet
	for _, pair := range appendWordPairs(nil, string(text)) {
		pairs.add(pair)
	}

	var licenses []int
	for i, license := range builtinLicenses() {
		// MIT is always included, because a scanner needs at least one pattern.
		// A licence that is recognized only by its URL requires no pairs, so it is always included too.
		if license.ID == "MIT" || license.required.cost(&pairs) <= maxCost {
			licenses = append(licenses, i)
		}
	}
	return licenses
}

// dropUnmatchedBSD removes the BSD licences that do not match the text when compiled alone.
func dropUnmatchedBSD(licenses []int, text []byte) []int {
	return slices.DeleteFunc(licenses, func(i int) bool {
		soloScanner := builtinLicenses()[i].soloScanner
		if soloScanner == nil {
			return false
		}
		scanner, err := soloScanner()
		return err == nil && len(scanner.Scan(text).Match) == 0
	})
}

// requirement is what a part of a licence's pattern needs in a text: all of the word pairs, and one alternative of
// each group.
type requirement struct {
	pairs  []uint32
	groups [][]requirement
}

// cost is lower for a text that has more of the required pairs.
func (r requirement) cost(text *pairSet) int {
	total := 0
	for _, pair := range r.pairs {
		if text.has(pair) {
			total += presentPairCost
		} else {
			total += missingPairCost
		}
	}

	for _, alternatives := range r.groups {
		lowest := alternatives[0].cost(text)
		for _, alternative := range alternatives[1:] {
			lowest = min(lowest, alternative.cost(text))
		}
		total += lowest
	}
	return total
}

// parseGroup reads a licensecheck pattern up to the end of the current group, and returns the group's alternatives.
// In a pattern, "(( a || b ))" is a group, "??" makes a group optional, "__5__" stands for up to five words, and
// "//** text **//" is a comment.
func parseGroup(pattern string) (alternatives []requirement, rest string) {
	var current requirement
	for {
		var text, operator string
		text, operator, pattern = cutAtOperator(pattern)
		current.pairs = appendWordPairs(current.pairs, text)

		switch operator {
		case "", "))":
			return append(alternatives, current), pattern
		case "||":
			alternatives = append(alternatives, current)
			current = requirement{}
		case "((":
			var group []requirement
			group, pattern = parseGroup(pattern)
			isOptional := strings.HasPrefix(strings.TrimLeft(pattern, " \t"), "??")
			if !isOptional {
				current.groups = append(current.groups, group)
			}
		case "//":
			if strings.HasPrefix(pattern, "**") {
				_, pattern, _ = strings.Cut(pattern, "**//")
			}
		}
	}
}

// cutAtOperator splits a pattern at its first "((", "))", "||", "__" or "//". operator is empty if there is none.
func cutAtOperator(pattern string) (before, operator, after string) {
	for i := 0; i+1 < len(pattern); i++ {
		if pattern[i] == pattern[i+1] && strings.IndexByte("()|_/", pattern[i]) >= 0 {
			return pattern[:i], pattern[i : i+2], pattern[i+2:]
		}
	}
	return pattern, "", ""
}
